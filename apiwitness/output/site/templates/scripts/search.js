// The view at #search/WORDS.

// Matches of the whole name, or of its last parts, rank up to this.
const EXACT = 1;
const BY_PARAMETER = [3, 5];

// Lower is better, and null is no match.
function closeness(name, text, words) {
  const path = (name.lower ??= name.path.toLowerCase());
  const rest = words.filter((word) => !path.includes(word));
  if (!rest.length) {
    if (`.${name.path}`.endsWith(`.${text}`)) return 0;
    if (`.${path}`.endsWith(`.${words.join(".")}`)) return EXACT;
    // What another package defines is listed only for those who ask for it by name.
    if (!name.forms.some((form) => form.definition)) return null;
    return words.every((word) => lastPart(path).includes(word)) ? 2 : 4;
  }
  if (!name.isOwn) return null;
  const parameters = (name.lowerParameters ??= allParameters(name).map((parameter) => parameter.toLowerCase()));
  if (rest.every((word) => parameters.includes(word))) return BY_PARAMETER[0];
  if (rest.every((word) => parameters.some((parameter) => parameter.includes(word)))) return BY_PARAMETER[1];
  name.about ??= formAt(name, lastSeen(name)).definition?.summary.toLowerCase() ?? "";
  return rest.every((word) => name.about.includes(word)) ? 6 : null;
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
    found.push({ name, rank, words, order: [rank, +(at < NEWEST), +isElsewhere, name.path.split(".").length, name.path.length] });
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

function drawFound({ name, rank, words }) {
  const at = lastSeen(name);
  const { definition } = formAt(name, at);
  const isMeant = (parameter) => words.some((word) => (rank === BY_PARAMETER[0] ? parameter.toLowerCase() === word : parameter.toLowerCase().includes(word)));
  return [
    drawEntry(name, at, dotted(name.path), ["name", name.path]),
    at < NEWEST && pill(`last seen in ${versions[at]}`, "removed"),
    relationOf(name, at) && pill(relationOf(name, at), "none"),
    definition?.summary && quiet(prose(definition.summary)),
    drawInstead(name, NEWEST),
    BY_PARAMETER.includes(rank) && allParameters(name).filter(isMeant).map((parameter) => drawParameter(name, parameter)),
  ];
}

// The releases whose signature has a parameter, and what each upgrade did to it.
function drawParameter(name, parameter) {
  const has = (_, at) => parametersOf(formAt(name, at).definition).includes(parameter);
  const [first, last] = [versions.findIndex(has), versions.findLastIndex(has)];
  const isOwn = (change) => change.parameter === parameter && pathsOf(change).includes(name.path);
  return [
    element("p", {}, "Parameter ", code(parameter), first > 0 && `, first seen in ${versions[first]}`, last < NEWEST && `, last seen in ${versions[last]}`, "."),
    upgrades.map((changes, at) => changes.filter(isOwn).map((change) => drawEvent(change, at, `In ${versions[at]}`))),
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
      draw: () => list("modules", modules, (name) => drawFound({ name })),
    };
  }
  const unique = (matches) => [...new Map(matches.map((match) => [match.name, match])).values()];
  const results = queriesOf(text).map((query) => ({ query, matches: find(query) }));
  const missed = results.filter(({ matches }) => !matches.length).map(({ query }) => query);
  const near = missed.flatMap(spellingsOf).flatMap(find).filter(({ rank }) => rank <= EXACT || rank === BY_PARAMETER[0]);
  // Each name of an import line comes before the members of any.
  const found = unique(results.flatMap(({ matches }) => matches).sort((a, b) => a.rank - b.rank));
  const status = [
    found.length > 0 && `${count(found.length, "name")} found. `,
    missed.length > 0 && ["No public name matches ", joined(missed.map(code)), ", in any release. "],
    missed.length > 0 && (near.length ? `${found.length ? "The last ones" : "These"} are spelled like it.` : "Private names are not listed here."),
  ];
  return { title: `Search for ${text}`, status, draw: () => list(`found ${text}`, unique([...found, ...near]), drawFound) };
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
