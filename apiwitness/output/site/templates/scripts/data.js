// The package's data, in the shapes that pages.py gives it. Each file is loaded when a view needs it.

const contents = JSON.parse(byId("contents").textContent);
const { releases } = contents;
const versions = releases.map((release) => release.version);
const NEWEST = versions.length - 1;

class NotLoaded extends Error {}

function runScript(path) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src: byId("contents").dataset.root + path.split("/").map(encodeURIComponent).join("/") });
    script.onload = () => resolve(script.packed);
    script.onerror = reject;
    document.head.append(script);
  });
}

async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const loading = new Map();

function load(path) {
  const forget = () => {
    loading.delete(path);
    throw new NotLoaded(path);
  };
  if (!loading.has(path)) loading.set(path, runScript(path).then(unpack).catch(forget));
  return loading.get(path);
}

const loadDoc = async (at) =>
  at === undefined ? [] : (await load(contents.docs[Math.floor(at / contents.docs_per_file)]))[at % contents.docs_per_file];

// By path: every public name of any release, with the forms that it has had.
const names = new Map();
// For each release, the breaking and risky changes since the one before.
let upgrades = [];

async function loadNames() {
  const data = await load(contents.names);
  if (names.size) return;
  for (const definition of data.definitions) {
    definition.summary = data.summaries[definition.doc] ?? "";
    definition.spelled = `${definition.kind} ${definition.signature.join("\n")}`;
  }
  const timelines = data.timelines.map((forms) =>
    forms.map(([since, presence, at, why]) => ({ since, presence, definition: data.definitions[at], why })));
  for (const table of [data.names, data.other_names]) {
    for (const path in table) names.set(path, { path, isOwn: table === data.names, forms: timelines[table[path]] });
  }
  for (const removal of data.removals) (names.get(removal.path).removals ??= []).push(removal);
  upgrades = data.upgrades;
}

const formAt = (name, at) => name.forms.findLast((form) => form.since <= at);
const parentOf = (path) => path.slice(0, Math.max(path.lastIndexOf("."), 0));
const lastPart = (path) => path.slice(path.lastIndexOf(".") + 1);
const isPresent = (path, at) => names.has(path) && formAt(names.get(path), at).presence === "present";
const isGone = (path, at) => names.has(path) && formAt(names.get(path), at).presence === "absent";
// The last release up to this one that was seen to have a name, or -1.
const lastPresent = (name, at) => versions.findLastIndex((_, other) => other <= at && formAt(name, other).presence === "present");

const ownerOf = (name, at) => (names.has(parentOf(name.path)) ? formAt(names.get(parentOf(name.path)), at).definition : undefined);

// How a name stands to a definition that is filed under another path.
function relationOf(name, at) {
  const path = formAt(name, at).definition?.path;
  if (!path || path === name.path) return null;
  const owner = ownerOf(name, at);
  return owner?.kind === "class" && owner.path !== parentOf(path) ? "inherited" : "alias";
}

// The newest release that has a name, if only in its source.
function lastSeen(name) {
  const at = name.forms.findLastIndex((form) => form.presence === "present" || form.definition);
  return at < 0 ? NEWEST : (name.forms[at + 1]?.since ?? versions.length) - 1;
}

// How two forms of a name differ to the eye. Whether that breaks anything is not judged here.
function difference(old, now) {
  if (old.presence === "unknown" || now.presence === "unknown") return old === now ? null : "unknown";
  if (old.presence !== now.presence) return now.presence === "present" ? "added" : "removed";
  return old.definition && now.definition && old.definition.spelled !== now.definition.spelled ? "changed" : null;
}

// A link to a name in the first of these releases that has it, or only its text if it has no page.
function nameLink(path, candidates = [], text = dotted(path)) {
  const name = names.get(path);
  if (!name) return text;
  const at = candidates.find((at) => formAt(name, at).presence === "present") ?? candidates[0];
  return link(["name", path, versions[at]], text);
}

// Why a release that an address names cannot be shown.
function noRelease(version) {
  if (contents.without_api.includes(version)) return `${contents.name} ${version} did not install or import, so its API is not known.`;
  return `This site has no release ${version} of ${contents.name}. It has ${versions[0]} to ${versions[NEWEST]}.`;
}
