// What the reader typed or pasted, into the search or the filter.

const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

// The things that a text asks about. An import line can name several, and a call names what it calls.
function queriesOf(text) {
  const line = text.replace(/#.*|[`'"\\]|^\s*>>>/g, "").trim();
  const [, module, imported] = line.match(/^(?:from\s+([\w.]+)\s+)?import\s+(.+)/s) ?? [];
  if (imported && (module || /^[\w.]+(\s+as\s+\w+)?\s*(,|$)/.test(imported))) {
    const parts = imported.replace(/[()]/g, "").split(",").map((part) => part.trim().split(/\s/)[0]);
    return parts.filter(Boolean).map((part) => [module, part !== "*" && part].filter(Boolean).join("."));
  }
  let bare = line;
  while (bare !== (bare = bare.replace(/\([^()]*\)/, "")));
  bare = bare.replace(/\(.*/s, "");
  if (bare !== line) bare = bare.replace(/^.*(=|\b(await|return|with|in)\s)/, "");
  return [bare.replace(/=.*|^\s*[@*]+/gs, "").replace(/(\w):(\w)/, "$1.$2").trim() || text.trim()];
}

const parametersOf = (definition) =>
  definition ? (definition.parameters ??= definition.signature.slice(1, -1).flatMap((part) => part.match(/^\**([^\s:=*/]+)/)?.[1] ?? [])) : [];
// Those that it has had in any release.
const allParameters = (name) => (name.parameters ??= [...new Set(name.forms.flatMap((form) => parametersOf(form.definition)))]);

// How many letters must be added, dropped, changed or swapped to make one word the other.
function distance(a, b) {
  let [before, above] = [[], Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] !== b[j - 1]), isSwap ? before[j - 2] + 1 : Infinity);
    }
    [before, above] = [above, row];
  }
  return above[b.length];
}

let vocabulary;

// The names and parameters that the last part of a text may be a slip for, or that it is.
function spellingsOf(text) {
  vocabulary ??= new Set([...names.values()].flatMap((name) => [lastPart(name.path), ...allParameters(name)]));
  const word = lastPart(wordsOf(text).join(""));
  const most = Math.min(Math.floor((word.length + 1) / 4), 3);
  const near = [...vocabulary].filter((other) => Math.abs(other.length - word.length) <= most).map((other) => [distance(word, other.toLowerCase()), other]);
  const least = near.reduce((best, [far]) => Math.min(best, far), most);
  return near.filter(([far]) => far === least).map(([, other]) => other);
}
