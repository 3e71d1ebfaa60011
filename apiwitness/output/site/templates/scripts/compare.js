// The view at #compare/FROM/TO/FILTER.

const SEVERITIES = { breaking: "Breaks", risky: "Risky changes", safe: "Safe changes" };

async function compareView([from, to, filter = ""]) {
  if (!to) {
    const newer = Math.max(versions.indexOf(from), 0) || NEWEST;
    const isChosen = !from || versions.includes(from);
    return { redirect: ["compare", isChosen ? versions[Math.max(newer - 1, 0)] : from, versions[newer]] };
  }
  [byId("from").value, byId("to").value] = [from, to];
  if (byId("filter").value !== filter) byId("filter").value = filter;
  byId("swap").href = address("compare", to, from, filter);
  const [a, b] = [from, to].map((version) => versions.indexOf(version));
  const title = `${from} → ${to}`;
  if (a < 0 || b < 0) return { title, status: `${noRelease(a < 0 ? from : to)} Choose another above.` };
  if (a === b) return { title, status: "Choose two different releases." };

  const [comparison] = await Promise.all([loadComparison(a, b), loadNames()]);
  const words = wordsOf(filter);
  const matches = (path) => words.every((word) => path.toLowerCase().includes(word));
  return {
    title,
    status: `${title}: ${comparison ? tally(comparison) : "the breaks were not worked out for this pair."}`,
    draw: () => [
      drawCaveats(a, b),
      words.length > 0 && notice("Only the names that contain ", code(filter), " are listed."),
      !comparison && drawElsewhere(a, b),
      drawProbes(a, b),
      comparison && drawComparison(comparison, [b, a], matches),
      drawNamesApart(a, b, matches),
    ],
  };
}

// Null for a pair that publishing left out.
async function loadComparison(a, b) {
  const newer = releases[Math.max(a, b)];
  if (Math.min(a, b) < newer.compared_from) return null;
  const { changes, pairs } = await load(newer.comparisons);
  const pair = pairs[`${versions[a]}/${versions[b]}`];
  return { changes: pair.changes.map((at) => changes[at]), notChecked: pair.not_checked };
}

const ofSeverity = (changes, severity) => changes.filter((change) => change.severity === severity);

function tally({ changes, notChecked }) {
  if (!changes.length) return `no change to the public API${notChecked.length ? ", as far as it could be checked" : ""}.`;
  const [breaking, risky, safe] = Object.keys(SEVERITIES).map((severity) => `${number(ofSeverity(changes, severity).length)} ${severity}`);
  return `${breaking}, ${risky} and ${safe} changes.${notChecked.length ? " Some modules could not be checked." : ""}`;
}

function drawCaveats(a, b) {
  const [old, now] = [releases[a], releases[b]];
  return [
    a > b && notice(`This is a downgrade: it shows what breaks when code that was written for ${old.version} runs on ${now.version}.`),
    old.python !== now.python && notice(`${old.version} was seen on Python ${old.python} and ${now.version} on ${now.python}, which may cause some differences.`),
    [old, now].map(({ version, error }) => error && notice(`${version} no longer imports (${error}). Its API was taken with the dependencies of its day.`)),
  ];
}

function drawElsewhere(a, b) {
  const site = new URL(byId("contents").dataset.root || ".", location.href).href;
  const older = Math.min(a, b);
  const nearest = releases.findIndex((release, at) => at > Math.max(a, b) && release.compared_from <= older);
  const pair = a < b ? [versions[a], versions[nearest]] : [versions[nearest], versions[b]];
  return element(
    "div", { className: "notice" },
    element("p", {}, "In a history this long, a release is compared only with those near it and with the newest, as in ",
      link(["compare", ...pair], pair.join(" → ")), ". This command gives the breaks of your pair, and installs neither release:"),
    element("pre", {}, `apiwitness diff '${contents.name}==${versions[a]}' '${versions[b]}' --store '${site.replaceAll("'", "%27")}'`),
  );
}

function drawProbes(a, b) {
  const results = Object.keys(releases[a].probes).map((probe) => [probe, releases[a].probes[probe], releases[b].probes[probe]]);
  const drawResult = (text, at) => [text === null ? "no result" : code(text), ` in ${versions[at]}`];
  const draw = ([probe, old, now]) => [element("p", { className: "subject" }, probe), element("p", {}, drawResult(old, a), ", ", drawResult(now, b))];
  const isChecked = (result) => !result.includes(null);
  return [
    group("Probes that differ", results.filter((result) => isChecked(result) && result[1] !== result[2]), draw, { kind: "risky", isOpen: true }),
    group("Probes not checked", results.filter((result) => !isChecked(result)), draw),
  ];
}

function drawComparison({ changes, notChecked }, pair, matches) {
  const chosen = changes.filter((change) => [change.path, ...(change.also ?? [])].some(matches));
  const groups = Object.entries(SEVERITIES).map(([kind, title]) => {
    const found = ofSeverity(chosen, kind);
    const isOpen = kind === chosen[0]?.severity;
    return group(title, byPath(found), ([path, same]) => drawChanges(path, same, pair), { kind, isOpen, total: found.length });
  });
  return [groups, group("Modules not checked", notChecked, (line) => prose(line), { kind: "unknown" })];
}

function drawNamesApart(a, b, matches) {
  const apart = { removed: [], changed: [], added: [], unknown: [] };
  for (const name of names.values()) {
    if (!name.isOwn || !matches(name.path)) continue;
    const [old, now] = [formAt(name, a), formAt(name, b)];
    apart[difference(old, now)]?.push({ path: name.path, old, now });
  }
  const drawSide = (side) => (item) => [nameLink(item.path, [b, a]), item[side].definition && drawSignature(item[side].definition.signature)];
  const drawChanged = ({ path, old, now }) => [nameLink(path, [b]), drawDifference(old.definition, now.definition)];
  const drawUnknown = ({ path, old, now }) =>
    [nameLink(path, [b, a]), [[old, a], [now, b]].map(([form, at]) => form.presence === "unknown" && quiet(`In ${versions[at]}, `, prose(form.why ?? "it could not be checked"), "."))];
  const groups = [
    group("Removed", apart.removed, drawSide("old"), { kind: "removed" }),
    group("Changed", apart.changed, drawChanged, { kind: "changed" }),
    group("Added", apart.added, drawSide("now"), { kind: "added" }),
    group("Names not checked", apart.unknown, drawUnknown),
  ];
  return groups.some(Boolean) && [element("h3", {}, "Name by name"), quiet("Every signature that differs, whether or not it breaks anything."), groups];
}

const comparisonAddress = () => ["compare", byId("from").value || versions[0], byId("to").value || versions[NEWEST], byId("filter").value];
