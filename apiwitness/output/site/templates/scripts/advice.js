// What to write in place of a name that is gone.

// What is known of it in that release: `instead` with its `evidence`, or else the names that look `alike`.
function adviceOn(path, at, followed = []) {
  const name = names.get(path);
  const removal = name?.removals?.findLast((removal) => removal.at <= at && removal.at > lastPresent(name, at));
  if (!removal) {
    if (!isGone(parentOf(path), at)) return { alike: [] };
    const { instead, evidence, alike } = adviceOn(parentOf(path), at, followed);
    const within = (owners) => owners.map((owner) => `${owner}.${lastPart(path)}`).filter((member) => isPresent(member, at));
    const [member] = within(instead ? [instead] : []);
    return { instead: member, evidence: member && evidence, alike: within(alike) };
  }
  const { instead, evidence, alike = [] } = removal;
  if (!instead || !isGone(instead, at)) return { instead, evidence, alike: alike.filter((other) => !isGone(other, at)) };
  const later = followed.includes(instead) ? { alike: [] } : adviceOn(instead, at, [...followed, path]);
  return { ...later, evidence: `${evidence} \`${instead}\` is gone in turn. ${later.evidence ?? ""}` };
}

// `pair` is the release moved to, then the one left.
function drawAdvice({ instead, evidence, alike = [], parameter }, pair) {
  const of = parameter && [" for ", code(parameter)];
  const named = (path) => (parameter ? code(path) : nameLink(path, pair));
  return element(
    "p", { className: instead ? "advice" : "advice none" },
    element("strong", {}, instead ? ["Use ", named(instead), of, ". "] : ["No replacement is known", of, ". "]),
    evidence && [linkedProse(evidence, pair), " "],
    alike.length > 0 && ["Did you mean ", joined(alike.map(named), " or "), "? Only the name is alike."],
  );
}

const linkedProse = (text, pair) => prose(text, (part) => (part.includes(".") ? nameLink(part, pair) : code(part)));

// The advice on a name that an earlier release had and this one lacks, or else nothing.
function drawInstead(name, at) {
  const last = lastPresent(name, at);
  if (last < 0 || last === at) return null;
  const advice = adviceOn(name.path, at);
  return (advice.instead || isGone(name.path, at)) && drawAdvice(advice, [at, last]);
}
