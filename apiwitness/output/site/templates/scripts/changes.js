// Changes between two releases, as `apiwitness diff` gave them. `pair` is the release moved to, then the one left.

const MOST_REACHED = 4;

function drawMessage({ message, advice, path, parameter }, pair) {
  const isUpgrade = pair[0] > pair[1];
  const alike = advice && !advice.instead && !parameter ? adviceOn(path, pair[0]).alike : [];
  return [element("p", { className: "message" }, linkedProse(message, pair)), advice && isUpgrade && drawAdvice({ ...advice, alike, parameter }, pair)];
}

// A change that the upgrade to a release made, under a line that says where or when.
const drawEvent = (change, at, heading) =>
  element("div", { className: "event" }, pill(change.severity), element("div", {},
    heading && element("p", { className: "also" }, heading), drawMessage(change, [at, at - 1])));

const pathsOf = (change) => [change.path, ...(change.also ?? [])];

// The subclasses and aliases that some changes to one name reach too.
function drawReach(key, changes, pair) {
  const paths = [...new Set(changes.flatMap((change) => change.also ?? []))];
  const links = () => joined(paths.map((path) => nameLink(path, pair)));
  if (paths.length > MOST_REACHED) return fold(`${key} reaches`, `Also affects ${count(paths.length, "name")}`, () => element("p", { className: "also" }, links()));
  return paths.length > 0 && element("p", { className: "also" }, "Also affects ", links());
}

function byPath(changes) {
  const groups = new Map();
  for (const change of changes) {
    if (!groups.has(change.path)) groups.set(change.path, []);
    groups.get(change.path).push(change);
  }
  return [...groups];
}

// All that happened to one name.
function drawChanges(path, changes, pair) {
  const key = `${changes[0].severity} ${path}`;
  const [now, old] = names.has(path) ? pair.map((at) => formAt(names.get(path), at)) : [];
  return [
    element("p", { className: "subject" }, nameLink(path, pair)),
    changes.map((change) => drawMessage(change, pair)),
    drawReach(key, changes, pair),
    old && difference(old, now) === "changed" && fold(key, "Signature, before and after", () => drawDifference(old.definition, now.definition)),
  ];
}
