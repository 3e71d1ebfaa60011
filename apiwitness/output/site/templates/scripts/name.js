// The view at #name/PATH/RELEASE. Without a release, it is the newest that has the name.

const MOST_OF_MEMBERS = 8;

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
      const history = element("div", {}, element("h3", {}, "History"), drawHistory(name));
      return [at >= 0 && drawAnswer(name, at), element("div", { className: "columns" }, body && element("div", {}, body), history)];
    },
  };
}

// What a reader came for, above all else: whether the name goes, what to write then, and which upgrades break it.
function drawAnswer(name, at) {
  const last = lastPresent(name, at);
  const target = last >= 0 && last < at ? at : NEWEST;
  const instead = drawInstead(name, target);
  const end = lastPresent(name, target);
  const gone = versions.find((_, later) => later > end && later <= target && isGone(name.path, later));
  const arrival = isGone(name.path, at) && versions.find((_, later) => later > at && isPresent(name.path, later));
  const breaks = versions.flatMap((version, to) => {
    const found = to > 0 && !(instead && to === end + 1) ? ofSeverity(changesTo(name, to), "breaking") : [];
    return found.length ? [[link(["compare", versions[to - 1], version, name.path], version)]] : [];
  });
  const lines = [
    instead && [element("p", {}, `It is in ${versions[end]}, and ${gone ? `gone in ${gone}` : `not seen in ${versions[end + 1]}`}.`), instead],
    arrival && element("p", {}, last < 0 ? "It is first seen in " : "It is back in ", link(["name", name.path, arrival], arrival), "."),
    breaks.length > 0 && element("p", {}, pill("breaking"), " Code that uses it may break in ", joined(breaks), "."),
  ];
  return lines.some(Boolean) && element("div", { className: "answer" }, lines);
}

// The breaking and risky changes of one upgrade that reach a name: its own, its members', and the end of its owner.
function changesTo(name, at) {
  if (at === 0) return [];
  const homes = [name.path, isPresent(name.path, at) && relationOf(name, at - 1) === "alias" && formAt(name, at - 1).definition.path];
  const isWithin = (path) => homes.some((home) => home && `${path}.`.startsWith(`${home}.`));
  const isLost = isPresent(name.path, at - 1) && isGone(name.path, at);
  const isOwner = (path) => isLost && name.path.startsWith(`${path}.`) && isGone(path, at);
  return upgrades[at].filter((change) => pathsOf(change).some((path) => isWithin(path) || isOwner(path)));
}

// The listed name behind a constructor, a member that is reached through an alias, or the end of a path.
function meantPath(path, at) {
  const owner = names.get(parentOf(path));
  if (owner && lastPart(path) === "__init__") return owner.path;
  const home = owner && formAt(owner, at < 0 ? lastSeen(owner) : at).definition?.path;
  if (home && names.has(`${home}.${lastPart(path)}`)) return `${home}.${lastPart(path)}`;
  const [best] = path.trim() ? find(queriesOf(path)[0] ?? path) : [];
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
  byId("release").onchange = ({ target }) => choose(target, ["name", name.path, target.value]);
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
    const changes = changesTo(name, at);
    const memberOf = (change) => !pathsOf(change).includes(name.path) && pathsOf(change).find((path) => path.startsWith(`${name.path}.`));
    const [own, ofMembers] = [changes.filter((change) => !memberOf(change)), changes.filter(memberOf)];
    // The advice on a class or module is not that on a name in it.
    const drawOwn = (change) =>
      drawEvent(label === "removed" ? { ...change, advice: null } : change, at, change.path !== name.path && ["Through ", nameLink(change.path, [at, at - 1])]);
    const drawMember = (change) => drawEvent(change, at, nameLink(memberOf(change), [at, at - 1], dotted(memberOf(change).slice(name.path.length + 1))));
    const rest = ofMembers.slice(MOST_OF_MEMBERS);
    return (label || changes.length > 0) && [
      element("strong", {}, link(["name", name.path, version], version)),
      label && pill(label, label === "not checked" ? "unknown" : label),
      label === "changed" && drawDifference(old.definition, now.definition),
      own.map(drawOwn),
      label === "removed" && drawInstead(name, at),
      ofMembers.slice(0, MOST_OF_MEMBERS).map(drawMember),
      rest.length > 0 && fold(`members ${version}`, `${count(rest.length, "more change")} to its members`, () => rest.map(drawMember)),
    ];
  });
  return element("ol", { className: "items history" }, entries.reverse().map((entry) => entry && element("li", {}, entry)));
}
