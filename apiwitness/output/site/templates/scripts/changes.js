// Changes between two releases, as `apiwitness diff` gave them. `pair` is the release moved to, then the one left.

const MOST_REACHED = 4;

function drawMessage(change, pair) {
  const linked = (text) => prose(text, (part) => (part.includes(".") ? nameLink(part, pair) : code(part)));
  return [element("p", { className: "message" }, linked(change.message)), change.advice && element("p", { className: "advice" }, linked(change.advice))];
}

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
