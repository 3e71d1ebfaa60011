// The view at #search/WORDS.

const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);
// Matches of the whole name, or of its last parts, rank up to this.
const EXACT = 1;

// Lower is better, and null is no match.
function closeness(name, text, words) {
  const path = (name.lower ??= name.path.toLowerCase());
  if (words.every((word) => path.includes(word))) {
    if (`.${name.path}`.endsWith(`.${text}`)) return 0;
    if (`.${path}`.endsWith(`.${words.join(".")}`)) return EXACT;
    // What another package defines is listed only for those who ask for it by name.
    if (!name.forms.some((form) => form.definition)) return null;
    return words.every((word) => lastPart(path).includes(word)) ? 2 : 3;
  }
  if (!name.isOwn) return null;
  name.about ??= `${path} ${formAt(name, lastSeen(name)).definition?.summary.toLowerCase() ?? ""}`;
  return words.every((word) => name.about.includes(word)) ? 4 : null;
}

// Among equally close matches, living names come first, and then definitions before what inherits them.
function find(text) {
  const words = wordsOf(text);
  const found = [];
  for (const name of names.values()) {
    const rank = closeness(name, text.trim(), words);
    if (rank === null) continue;
    const at = lastSeen(name);
    const isElsewhere = formAt(name, at).definition?.path !== name.path;
    found.push({ name, rank, order: [rank, +(at < NEWEST), +isElsewhere, name.path.split(".").length, name.path.length] });
  }
  return found.sort((a, b) => a.order.reduce((sign, value, at) => sign || value - b.order[at], 0));
}

// A name in a list, as it is in that release.
function drawEntry(name, at, text, parts) {
  const { definition, presence } = formAt(name, at);
  return [
    link(parts, text),
    definition && pill(definition.kind, "none"),
    definition?.deprecated && pill("deprecated", "risky"),
    presence === "unknown" && pill("not checked", "unknown"),
  ];
}

function drawFound(name) {
  const at = lastSeen(name);
  const { definition } = formAt(name, at);
  return [
    drawEntry(name, at, dotted(name.path), ["name", name.path]),
    at < NEWEST && pill(`last seen in ${versions[at]}`, "removed"),
    relationOf(name, at) && pill(relationOf(name, at), "none"),
    definition?.summary && quiet(prose(definition.summary)),
  ];
}

async function searchView([text = ""]) {
  if (byId("query").value !== text) byId("query").value = text;
  await loadNames();
  if (!text.trim()) {
    const isModule = (name) => formAt(name, NEWEST).definition?.kind === "module";
    const modules = [...names.values()].filter((name) => name.isOwn && isModule(name) && !names.has(parentOf(parentOf(name.path))));
    return {
      title: "Search",
      status: `Search the public names of ${count(versions.length, "release")}, inherited ones too, or start from a module of ${versions[NEWEST]}.`,
      draw: () => list("modules", modules, drawFound),
    };
  }
  const found = find(text).map((match) => match.name);
  return {
    title: `Search for ${text}`,
    status: found.length ? `${count(found.length, "name")} found.` : "No public name matches, in any release. Private names are not listed here.",
    draw: () => list(`found ${text}`, found, drawFound),
  };
}

// The arrow keys lead from the search box through the results, and Escape leads back.
function stepThroughResults(event) {
  const query = byId("query");
  const stops = [query, ...byId("search").querySelectorAll("li > a")];
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === query ? 1 : 0 }[event.key];
  const next = step && stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (next || (event.key === "Escape" && event.target !== query)) {
    (next || query).focus();
    event.preventDefault();
  }
}
