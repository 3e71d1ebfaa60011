// The view at #name/PATH/RELEASE. Without a release, it is the newest that has the name.

async function nameView([path = "", version]) {
  fill(byId("name-title"), dotted(path));
  await loadNames();
  const name = names.get(path);
  if (!name) {
    const meant = meantPath(path, versions.indexOf(version));
    return { redirect: meant ? ["name", meant, version] : ["search", path] };
  }
  const at = version ? versions.indexOf(version) : lastSeen(name);
  const { presence, definition, why } = at < 0 ? {} : formAt(name, at);
  const docs = await Promise.all([definition?.doc, definition?.constructor_doc].map(loadDoc));
  const status = {
    present: !version && at < NEWEST && `${versions[at]} is the last release in which it was seen.`,
    absent: [`It is not in ${versions[at]}`, why && [": ", prose(why)], "."],
    unknown: [`It could not be checked in ${versions[at]}`, why && [": ", prose(why)], "."],
  };
  return {
    title: at < 0 ? path : `${path} in ${versions[at]}`,
    status: at < 0 ? noRelease(version) : status[presence],
    draw() {
      drawHeading(name, at);
      const body = definition ? drawDefinition(name, at, docs) : presence === "present" && drawUndescribed(name, at);
      return element("div", { className: "columns" }, body && element("div", {}, body), element("div", {}, element("h3", {}, "History"), drawHistory(name)));
    },
  };
}

// The listed name behind a constructor, a member that is reached through an alias, or the end of a path.
function meantPath(path, at) {
  const owner = names.get(parentOf(path));
  if (owner && lastPart(path) === "__init__") return owner.path;
  const home = owner && formAt(owner, at < 0 ? lastSeen(owner) : at).definition?.path;
  if (home && names.has(`${home}.${lastPart(path)}`)) return `${home}.${lastPart(path)}`;
  const [best] = path.trim() ? find(path) : [];
  return best?.rank <= EXACT ? best.name.path : null;
}

function drawHeading(name, at) {
  const parts = name.path.split(".");
  const crumbs = parts.map((part, end) => (end < parts.length - 1 ? nameLink(parts.slice(0, end + 1).join("."), [Math.max(at, 0)], part) : part));
  fill(byId("name-title"), code(crumbs.map((crumb, end) => [end > 0 && [element("wbr", {}), "."], crumb])));
  for (const option of byId("release").options) {
    const { presence } = formAt(name, versions.indexOf(option.value));
    option.text = option.value + { present: "", absent: " (absent)", unknown: " (not checked)" }[presence];
  }
  byId("release").value = versions[at] ?? "";
  byId("release").onchange = () => go(address("name", name.path, byId("release").value), { inPlace: true });
}

const drawUndescribed = (name, at) =>
  element("p", {}, `It is in ${versions[at]}, but is not described here. It ${ownerOf(name, at)?.kind === "class" ? "is inherited from another package" : "is only imported into its module"}.`);

function drawDoc(blocks) {
  const drawLine = (line) => element("p", { style: `margin-left: ${Math.min(line.search(/\S|$/), 16) / 4}em` }, prose(line.trim()));
  const draw = ([isCode, text]) => (isCode ? element("pre", {}, text) : element("div", {}, text.split("\n").map(drawLine)));
  return blocks.length > 0 && element("div", { className: "doc" }, blocks.map(draw));
}

function drawDefinition(name, at, [doc, constructorDoc]) {
  const { definition } = formAt(name, at);
  const relation = relationOf(name, at);
  const isAlias = (other) => formAt(other, at).definition?.path === name.path && relationOf(other, at) === "alias";
  const aliases = [...names.values()].filter(isAlias);
  const facts = [
    ["Kind", definition.kind],
    ["Deprecated", definition.deprecated && prose(definition.deprecated)],
    ...(definition.deprecated_parameters ?? []).map(([parameter, said]) => ["Deprecated", [code(parameter), ": ", prose(said)]]),
    ["Always raises", definition.raises],
    ["Inherited from", relation === "inherited" && nameLink(parentOf(definition.path), [at])],
    ["Another path to", relation === "alias" && nameLink(definition.path, [at])],
    ["Also at", aliases.length > 0 && joined(aliases.map((alias) => nameLink(alias.path, [at])))],
    ["Bases", definition.bases && joined(definition.bases.map((base) => nameLink(base, [at])))],
    ["How it is known", [link(["terms"], pill(definition.status)), " ", prose(definition.how_known)]],
  ];
  return [
    drawSignature(definition.signature),
    group("Overloads", definition.overloads ?? [], drawSignature),
    element("dl", { className: "about" }, facts.map(([term, value]) => value && [element("dt", {}, term), element("dd", {}, value)])),
    drawDoc(doc),
    constructorDoc.length > 0 && [element("h3", {}, "Constructor"), drawDoc(constructorDoc)],
    drawMembers(definition, at),
  ];
}

function drawMembers(owner, at) {
  const members = { own: [], inherited: [], foreign: [] };
  for (const name of names.values()) {
    if (!name.path.startsWith(owner.path) || parentOf(name.path) !== owner.path) continue;
    const { presence, definition } = formAt(name, at);
    const isOwn = owner.kind === "module" || definition?.path === name.path;
    if (definition) members[isOwn ? "own" : "inherited"].push(name);
    else if (presence === "present" && owner.kind === "class") members.foreign.push(name);
  }
  const draw = (name) => {
    const summary = formAt(name, at).definition?.summary;
    return [drawEntry(name, at, code(lastPart(name.path)), ["name", name.path, versions[at]]), summary && quiet(prose(summary))];
  };
  const sorted = (found) => found.sort((a, b) => (a.path < b.path ? -1 : 1));
  return [
    group("Members", sorted(members.own), draw, { isOpen: true }),
    group("Inherited members", sorted(members.inherited), draw, { isOpen: true }),
    group("Members from other packages", sorted(members.foreign), draw),
  ];
}

// What each upgrade did to a name, the newest first.
function drawHistory(name) {
  const entries = versions.map((version, at) => {
    const [old, now] = [at ? formAt(name, at - 1) : null, formAt(name, at)];
    let label = old && difference(old, now);
    if (!old || label === "unknown") {
      const isNews = (old?.presence ?? "absent") !== now.presence;
      label = isNews && { present: "present", absent: "absent", unknown: "not checked" }[now.presence];
    }
    // A name that goes with its module or class is not spoken of by itself.
    const concerns = (path) => path === name.path || (label === "removed" && name.path.startsWith(`${path}.`) && isGone(path, at));
    const changes = upgrades[at].filter((change) => [change.path, ...(change.also ?? [])].some(concerns));
    const drawChange = (change) =>
      element("div", { className: "event" }, pill(change.severity), element("div", {},
        change.path !== name.path && element("p", { className: "also" }, "Through ", nameLink(change.path, [at, at - 1])),
        drawMessage(change, [at, at - 1])));
    return (label || changes.length > 0) && [
      element("strong", {}, link(["name", name.path, version], version)),
      label && pill(label, label === "not checked" ? "unknown" : label),
      label === "changed" && drawDifference(old.definition, now.definition),
      changes.map(drawChange),
    ];
  });
  return element("ol", { className: "items history" }, entries.reverse().map((entry) => entry && element("li", {}, entry)));
}

const isGone = (path, at) => names.has(path) && formAt(names.get(path), at).presence === "absent";
