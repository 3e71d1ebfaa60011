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
  const matches = matcherOf(filter, [b, a]);
  const apart = namesApart(a, b, matches);
  const chosen = comparison && chosenChanges(comparison.changes, apart.removed, b, matches);
  return {
    title,
    status: `${title}: ${comparison ? tally(comparison) : "the breaks were not worked out for this pair."}`,
    draw: () => [
      filter.trim() ? drawFiltering(filter, chosen, apart, [b, a], matches) : drawVerdict(to),
      drawCaveats(a, b),
      !comparison && drawElsewhere(a, b),
      drawProbes(a, b),
      comparison && drawComparison(chosen, comparison.notChecked, [b, a]),
      drawNamesApart(apart, a, b),
    ],
  };
}

// Whether a path and some texts, such as its parameters, have between them all the words of a query.
// A change is filed under one path, so an alias in the query stands for that path too.
function matcherOf(filter, pair) {
  if (!filter.trim()) return () => true;
  const asked = queriesOf(filter);
  const queries = asked.map(wordsOf);
  const hasWords = (text) => queries.some((words) => words.every((word) => text.includes(word)));
  const homes = new Set();
  for (const name of names.values()) {
    const rests = asked.filter((query) => query.startsWith(`${name.path}.`)).map((query) => query.slice(name.path.length));
    if (hasWords(name.path.toLowerCase())) rests.push("");
    for (const at of rests.length ? pair : []) {
      if (relationOf(name, at) === "alias") for (const rest of rests) homes.add(formAt(name, at).definition.path + rest);
    }
  }
  const isAtHome = (path) => path !== "" && (homes.has(path) || isAtHome(parentOf(path)));
  return (path, ...texts) => hasWords([path, ...texts].join(" ").toLowerCase()) || isAtHome(path);
}

// A member that went with its class or module has no change of its own.
function chosenChanges(changes, removed, at, matches) {
  const owners = new Set();
  for (let { path } of removed) while (isGone((path = parentOf(path)), at)) owners.add(path);
  const quoted = (change) => [change.parameter, change.advice?.instead, ...(change.message.match(/`[^`]+`/g) ?? [])];
  return changes.filter((change) => pathsOf(change).some((path) => owners.has(path) || matches(path, ...quoted(change))));
}

// An empty list must not pass for good news when the filter is only misspelt, or its name was not checked.
function drawFiltering(filter, chosen, apart, pair, matches) {
  const say = (...children) => Object.assign(notice(children), { role: "status", id: "filtering" });
  if (chosen?.length) {
    return say(`${count(chosen.length, "change")} for `, code(filter), `, ${number(ofSeverity(chosen, "breaking").length)} breaking. The rest are hidden.`);
  }
  if (Object.values(apart).some((found) => found.length)) return say("What is known of ", code(filter), " is under “Name by name”.");
  const sides = [...names.values()].map((name) => [name.path, pair.map((at) => formAt(name, at))])
    .filter(([path, forms]) => matches(path, ...forms.flatMap((form) => parametersOf(form.definition))))
    .map(([, forms]) => forms.map((form) => form.presence))
    .filter((presences) => presences.includes("present"));
  if (sides.flat().includes("unknown")) return say("No change is listed for ", code(filter), ", but it could not be checked in both releases.");
  if (sides.length) return say(chosen ? "No change is listed for " : "No signature differs for ", code(filter), ". What it does may still have changed.");
  const others = queriesOf(filter).flatMap(spellingsOf).filter((other) => other !== filter).slice(0, 3);
  const offers = others.map((other) => link(["compare", versions[pair[1]], versions[pair[0]], other], code(other)));
  return say(
    "Neither release was seen to have a name or parameter like ", code(filter), ". ",
    offers.length ? ["Did you mean ", joined(offers, " or "), "?"] : link(["search", filter], "Search all releases."),
  );
}

// Whether the publisher could move to a release, and why not. The table of releases already has the words.
function drawVerdict(version) {
  const rows = [...document.querySelectorAll(".releases tr[data-version]")].filter((row) => row.dataset.version === version);
  return rows.filter((row) => !row.querySelector(".verdict .pill").matches(".none")).map((row) => {
    const copies = (selector) => [...row.querySelectorAll(selector)].map((node) => node.cloneNode(true));
    const cell = (label) => row.querySelector(`[data-label="${label}"]`)?.textContent.replace("–", "");
    const [python, score] = [cell("Python"), cell("Tests passed")];
    const why = copies(".reason, .failures");
    for (const quoted of why.flatMap((node) => [...node.querySelectorAll(".reason > code")])) {
      const [best] = quoted.textContent.includes(".") ? find(quoted.textContent) : [];
      if (best?.rank === 0) quoted.replaceWith(link(["name", best.name.path, version], code(quoted.textContent)));
    }
    return element(
      "div", { className: "answer" },
      element("p", {}, element("strong", {}, `${version} `), joined(copies(".verdict .pill"), " "), contents.asked && " for the publisher",
        rows.length > 1 && python && ` on Python ${python}`, contents.asked ? "." : " Only whether it installs and imports was checked.",
        score && ` Tests passed: ${score}.`),
      why,
    );
  });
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

function drawComparison(chosen, notChecked, pair) {
  const groups = Object.entries(SEVERITIES).map(([kind, title]) => {
    const found = ofSeverity(chosen, kind);
    const isOpen = kind === chosen[0]?.severity;
    return group(title, byPath(found), ([path, same]) => drawChanges(path, same, pair), { kind, isOpen, total: found.length });
  });
  return [groups, group("Modules not checked", notChecked, (line) => prose(line), { kind: "unknown" })];
}

function namesApart(a, b, matches) {
  const apart = { removed: [], changed: [], added: [], unknown: [] };
  for (const name of names.values()) {
    if (!name.isOwn) continue;
    const [old, now] = [formAt(name, a), formAt(name, b)];
    const found = apart[difference(old, now)];
    if (found && matches(name.path, ...parametersOf(old.definition), ...parametersOf(now.definition))) found.push({ path: name.path, old, now });
  }
  return apart;
}

function drawNamesApart(apart, a, b) {
  const drawSide = (side) => (item) => [nameLink(item.path, [b, a]), item[side].definition && drawSignature(item[side].definition.signature)];
  const drawRemoved = (item) => [drawSide("old")(item), a < b && drawInstead(names.get(item.path), b)];
  const drawChanged = ({ path, old, now }) => [nameLink(path, [b]), drawDifference(old.definition, now.definition)];
  const drawUnknown = ({ path, old, now }) =>
    [nameLink(path, [b, a]), [[old, a], [now, b]].map(([form, at]) => form.presence === "unknown" && quiet(`In ${versions[at]}, `, prose(form.why ?? "it could not be checked"), "."))];
  const groups = [
    group("Removed", apart.removed, drawRemoved, { kind: "removed" }),
    group("Changed", apart.changed, drawChanged, { kind: "changed" }),
    group("Added", apart.added, drawSide("now"), { kind: "added" }),
    group("Names not checked", apart.unknown, drawUnknown),
  ];
  return groups.some(Boolean) && [element("h3", {}, "Name by name"), quiet("Every signature that differs, whether or not it breaks anything."), groups];
}

const comparisonAddress = () => ["compare", byId("from").value || versions[0], byId("to").value || versions[NEWEST], byId("filter").value];
