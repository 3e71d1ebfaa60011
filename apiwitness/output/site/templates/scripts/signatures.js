// Signatures, and the difference between two. One comes as its opening, its parameters and its closing.

const LONGEST_LINE = 72;
const LONGEST_DIFF = 600;

const onOneLine = (parts) => (parts.length > 1 ? parts[0] + parts.slice(1, -1).join(", ") + parts.at(-1) : parts[0]);
const onLines = (parts) => parts.map((part, at) => (at > 0 && at < parts.length - 1 ? `    ${part},` : part));

// A long string ends in a hash, which only tells it from others that start alike.
const withoutHash = (line) => line.replace(/… #[0-9a-f]{8}/g, "…");
const hasHash = (lines) => lines.some((line) => line !== withoutHash(line));

function drawSignature(parts) {
  const lines = onOneLine(parts).length > LONGEST_LINE ? onLines(parts) : [onOneLine(parts)];
  return [
    element("pre", { className: "signature" }, lines.map((line) => element("span", {}, `${withoutHash(line)}\n`))),
    hasHash(lines) && quiet("A text that ends in … is cut short."),
  ];
}

// Each line with its tag, by the longest common subsequence.
function taggedLines(old, now) {
  if (Math.max(old.length, now.length) > LONGEST_DIFF) return [...old.map((line) => ["del", line]), ...now.map((line) => ["ins", line])];
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    if (old[i] === now[j]) lines.push(["span", old[i++], j++]);
    else if (j === now.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) lines.push(["del", old[i++]]);
    else lines.push(["ins", now[j++]]);
  }
  return lines;
}

// The lines that left and came between two definitions, with one line around each.
function drawDifference(old, now) {
  const lines = taggedLines(onLines(old.signature), onLines(now.signature));
  const isShown = (at) => at === 0 || at === lines.length - 1 || lines.slice(at - 1, at + 2).some(([tag]) => tag !== "span");
  const nodes = lines.map(([tag, text], at) => (isShown(at) ? element(tag, {}, `${withoutHash(text)}\n`) : isShown(at - 1) && element("span", {}, "    …\n")));
  return [
    old.kind !== now.kind && quiet(`Its kind went from ${old.kind} to ${now.kind}.`),
    element("pre", { className: "signature diff" }, nodes),
    hasHash(lines.filter(([tag]) => tag !== "span").map(([, text]) => text)) && quiet("A text that ends in … is cut short, and may differ further on."),
  ];
}
