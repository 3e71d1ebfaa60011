// Comparing and searching. Text from a package only ever becomes a text node.
"use strict";

(() => {
  const PAGE = 40;
  const LONGEST_LINE = 100;
  const LONGEST_DIFF = 600;
  const { name: packageName, releases } = window.APIWITNESS;
  const versions = releases.map((release) => release.version);
  const names = window.APIWITNESS.names.map(([path, aliases, summary, forms]) => ({
    path,
    aliases,
    summary,
    paths: [path, ...aliases].map((text) => text.toLowerCase()),
    forms: forms.map(([since, presence, kind, signature, status]) => ({ since, presence, kind, signature, status })),
  }));
  const known = new Set(names.map((name) => name.path));
  const [from, to, query] = ["from", "to", "query"].map((id) => document.getElementById(id));

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.flat().filter(Boolean));
    return node;
  }
  const pill = (text, kind = text) => element("span", { className: `pill ${kind}` }, text);
  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));

  function nameLink(path) {
    const text = element("code", {}, path);
    return known.has(path) ? element("a", { href: `#name/${encodeURIComponent(path)}` }, text) : text;
  }

  // A long list is drawn a page at a time.
  function appendPages(parent, items, draw) {
    const drawFrom = (start) => {
      const nodes = items.slice(start, start + PAGE).map(draw);
      parent.append(...nodes);
      if (start + PAGE < items.length) {
        const button = element("button", { type: "button" }, `Show more (${items.length - start - PAGE} left)`);
        button.onclick = () => {
          button.remove();
          drawFrom(start + PAGE)[0].querySelector("a, summary")?.focus();
        };
        parent.after(button);
      }
      return nodes;
    };
    drawFrom(0);
  }

  const formAt = (name, at) => name.forms.findLast((form) => form.since <= at);

  // As reconcile.history.movement, which makes the picture's counts.
  function movement(old, now) {
    if (old.presence === "unknown" || now.presence === "unknown") return "unknown";
    if (old.presence !== now.presence) return now.presence === "present" ? "added" : "removed";
    const isDescribed = now.presence === "present" && old.signature && now.signature;
    return isDescribed && (old.kind !== now.kind || old.signature !== now.signature) ? "changed" : null;
  }

  // A line for the name, one for each parameter, and one for the result. A value stays whole.
  function signatureLines(text) {
    const head = text.match(/^(async )?[^\s(:]+\(/)?.[0];
    if (!head) return [text];
    const lines = [head];
    let [depth, start] = [1, head.length];
    for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[()[\]{},]/g)) {
      if (index < head.length) continue;
      depth += "([{".includes(token) - ")]}".includes(token);
      if (depth === 0 || (depth === 1 && token === ",")) {
        if (index > start) lines.push(`    ${text.slice(start, index).trim()},`);
        start = index + 1;
      }
      if (depth === 0) return [...lines, text.slice(index)];
    }
    return [text];
  }

  const signature = (text) => element("pre", {}, text.length > LONGEST_LINE ? signatureLines(text).join("\n") : text);

  // The lines that left and came, by the longest common subsequence, with one line around each.
  function signatureDiff(before, after) {
    const [old, now] = [before, after].map(signatureLines);
    if (Math.max(old.length, now.length) > LONGEST_DIFF) return element("pre", { className: "diff" }, element("del", {}, before), element("ins", {}, after));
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
    const isShown = (at) => at === 0 || at === lines.length - 1 || lines.slice(at - 1, at + 2).some(([tag]) => tag !== "span");
    const nodes = lines.map(([tag, text], at) => (isShown(at) ? element(tag, {}, text) : isShown(at - 1) && element("span", {}, "    …")));
    return element("pre", { className: "diff" }, nodes);
  }

  function group(title, kind, items, draw, open = false) {
    if (!items.length) return null;
    const list = element("ul", { className: "items" });
    const details = element("details", { open }, element("summary", {}, title, pill(items.length.toLocaleString("en"), kind)), list);
    appendPages(list, items, (item) => element("li", {}, draw(item)));
    return details;
  }

  function drawComparison() {
    const [a, b] = [from.selectedIndex, to.selectedIndex];
    const moved = { added: [], removed: [], changed: [], unknown: [] };
    for (const name of a === b ? [] : names) {
      const [old, now] = [formAt(name, a), formAt(name, b)];
      moved[movement(old, now)]?.push({ name, old, now });
    }
    // The rules judged each upgrade. Their findings do not hold in reverse.
    const steps = releases.slice(a + 1, Math.max(a, b) + 1);
    const judged = (severity) =>
      steps.flatMap(({ version, changes }) =>
        changes.filter((change) => change[0] === severity).map(([, path, message]) => ({ version, path, message })));
    const drawChange = ({ version, path, message }) =>
      [steps.length > 1 && pill(version, "none"), nameLink(path), element("p", {}, prose(message))];
    const drawName = (side) => (item) => [nameLink(item.name.path), item[side].signature && signature(item[side].signature)];
    const drawChanged = ({ name, old, now }) =>
      [nameLink(name.path), old.kind !== now.kind && ` was ${old.kind}, is ${now.kind}`, signatureDiff(old.signature, now.signature)];
    const drawUnknown = ({ name, old, now }) =>
      [nameLink(name.path), ` in ${[old.presence === "unknown" && versions[a], now.presence === "unknown" && versions[b]].filter(Boolean).join(" and ")}`];
    const way = steps.length > 1 ? " on the way" : "";
    const gaps = [...new Set(steps.flatMap((step) => step.notChecked))];
    const groups = [
      group(`Breaks${way}`, "breaking", judged("breaking"), drawChange, true),
      group(`Risky changes${way}`, "risky", judged("risky"), drawChange),
      group("Removed", "removed", moved.removed, drawName("old")),
      group("Changed", "changed", moved.changed, drawChanged),
      group("Added", "added", moved.added, drawName("now")),
      group("Names not checked", "none", moved.unknown, drawUnknown),
      group("Modules not checked", "none", gaps, prose),
    ];
    document.getElementById("comparison").replaceChildren(...groups.filter(Boolean));
    const tally = `${versions[a]} → ${versions[b]}: ${count(moved.added.length, "name")} added, ${moved.changed.length} changed and ${moved.removed.length} removed.`;
    const exact = ` Breaks are judged for each upgrade in turn. For this pair as one step: \`apiwitness diff ${packageName}==${versions[a]} ${versions[b]}\``;
    document.getElementById("tally").replaceChildren(...prose(a === b ? "Choose two different releases." : tally + (b - a === 1 ? "" : exact)));
  }

  function drawHistory(name) {
    const entries = releases.flatMap(({ version, changes }, at) => {
      const [old, now] = [at ? formAt(name, at - 1) : null, formAt(name, at)];
      const said = changes.filter(([, path, , also]) => path === name.path || also.includes(name.path));
      let label = old && movement(old, now);
      if (!old || label === "unknown") {
        const isNews = old ? old.presence !== now.presence : now.presence !== "absent";
        label = isNews ? { present: "present", absent: "absent", unknown: "not checked" }[now.presence] : null;
      }
      if (!label && !said.length) return [];
      return element(
        "li", {},
        element("strong", {}, `${version} `),
        label && pill(label),
        label === "changed" && signatureDiff(old.signature, now.signature),
        said.filter(([severity]) => severity !== "safe" || !label).map(([severity, , message]) => element("p", {}, pill(severity), prose(message))),
      );
    });
    return element("ol", { className: "items", ariaLabel: "History" }, entries.reverse());
  }

  function drawResult(name, open) {
    const last = name.forms.findLast((form) => form.presence === "present") ?? name.forms.findLast((form) => form.signature);
    const next = name.forms[name.forms.indexOf(last) + 1];
    const now = name.forms.at(-1);
    const state = { present: now.status && pill(now.status), absent: pill(`not in ${versions.at(-1)}`, "removed"), unknown: pill("not checked", "unknown") };
    const heading = element(
      "summary", {},
      element("code", {}, name.path),
      last?.kind && pill(last.kind, "none"),
      state[now.presence],
      name.summary && element("span", { className: "quiet" }, name.summary),
    );
    const also = name.aliases.length ? ` Also ${name.aliases.map((alias) => `\`${alias}\``).join(", ")}.` : "";
    const body = element(
      "div", {},
      last?.signature && signature(last.signature),
      last?.signature && element("p", { className: "quiet" }, prose(`As in ${versions[(next?.since ?? versions.length) - 1]}.${also}`)),
      drawHistory(name),
    );
    return element("details", { className: "result", open }, heading, body);
  }

  // Lower is better, and null is no match.
  function rank(name, words) {
    const text = words.join(" ");
    if (name.path === query.value.trim()) return 0;
    if (name.paths.some((path) => path === text || path.endsWith(`.${text}`))) return 1;
    if (name.paths.some((path) => words.every((word) => path.slice(path.lastIndexOf(".")).includes(word)))) return 2;
    if (name.paths.some((path) => words.every((word) => path.includes(word)))) return 3;
    const all = `${name.paths[0]} ${name.summary.toLowerCase()}`;
    return words.every((word) => all.includes(word)) ? 4 : null;
  }

  function drawResults() {
    const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
    const depth = (name) => name.path.split(".").length * 1000 + name.path.length;
    const found = (words.length ? names : [])
      .map((name) => ({ name, rank: rank(name, words) }))
      .filter((match) => match.rank !== null)
      .sort((a, b) => a.rank - b.rank || depth(a.name) - depth(b.name));
    const list = element("div", {});
    document.getElementById("results").replaceChildren(list);
    appendPages(list, found, (match) => drawResult(match.name, match === found[0] && (match.rank <= 1 || found.length === 1)));
    document.getElementById("found").textContent = words.length
      ? `${count(found.length, "name")} found.`
      : `${count(names.length, "public name")} in ${count(versions.length, "release")}, each with its signature and history.`;
  }

  function decoded(text) {
    try {
      return decodeURIComponent(text);
    } catch {
      return text;
    }
  }

  function followAddress() {
    const [route, first, second] = location.hash.slice(1).split("/").map(decoded);
    if (route === "compare" && versions.includes(first) && versions.includes(second)) {
      [from.value, to.value] = [first, second];
      drawComparison();
      document.getElementById("compare-title").focus({ preventScroll: true });
      document.getElementById("compare").scrollIntoView();
    } else if (route === "name" && first) {
      query.value = first;
      drawResults();
      (document.querySelector("#results summary") ?? query).focus({ preventScroll: true });
      document.getElementById("search").scrollIntoView();
    }
  }

  from.onchange = to.onchange = () => {
    history.replaceState(null, "", `#compare/${from.value}/${to.value}`);
    drawComparison();
  };
  query.oninput = drawResults;
  document.getElementById("search").onkeydown = (event) => {
    const stops = [query, ...document.querySelectorAll("#results summary")];
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === query ? 1 : 0 }[event.key];
    const next = step && stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
    if (next || event.key === "Escape") {
      (next || query).focus();
      event.preventDefault();
    }
  };
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== query && !event.ctrlKey && !event.metaKey) {
      query.focus();
      query.select();
      event.preventDefault();
    }
  });
  // A link to the address that is already shown fires no event.
  document.addEventListener("click", (event) => event.target.closest("a")?.href === location.href && followAddress());
  window.addEventListener("hashchange", followAddress);

  [from.selectedIndex, to.selectedIndex] = [Math.max(versions.length - 2, 0), versions.length - 1];
  for (const box of document.querySelectorAll(".scroll")) box.scrollLeft = box.scrollWidth; // the newest releases
  drawComparison();
  drawResults();
  followAddress();
})();
