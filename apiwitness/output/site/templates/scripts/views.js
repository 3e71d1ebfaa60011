// Showing the view that the address names. Whatever the reader does changes the address first.
//
// A view's function returns a `redirect`, or else a `title`, a `status` line and a way to `draw`.

const SLOW_SECONDS = 8;
const VIEWS = versions.length ? { compare: compareView, search: searchView, name: nameView } : {};
let turn = 0;
let isByKeys = false;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// A step `inPlace` only changes a choice in the view, so the reader stays where they are.
function go(target, { inPlace = false, keepsFocus = inPlace } = {}) {
  leavePlace();
  const { open, scroll } = place;
  if (target !== location.hash) history.pushState(null, "", target);
  enterPlace(inPlace ? open : {});
  place.scroll = inPlace ? scroll : undefined;
  show({ keepsFocus });
}

// The arrow keys pass through each release of a list. That is one step of the history, like typing.
function choose(select, parts) {
  if (isByKeys && place.chosenIn === select.id) return retype(parts);
  go(address(...parts), { inPlace: true });
  place.chosenIn = select.id;
}

// Typing is one step of the history, however many keys it takes.
function retype(parts) {
  leavePlace();
  history.replaceState(history.state, "", address(...parts));
  show({ keepsFocus: true });
}

async function show({ keepsFocus = false } = {}) {
  const mine = ++turn;
  const [route, ...parts] = location.hash.slice(1).split("/").map(decoded);
  const isDrawn = Object.hasOwn(VIEWS, route);
  const view = byId(isDrawn || route === "terms" ? route : "overview");
  const isAnother = view.hidden;
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  const tab = `#${{ name: "search", overview: route === "releases" && route }[view.id] || view.id}`;
  for (const a of document.querySelectorAll("nav a")) a.ariaCurrent = a.hash.split("/")[0] === tab ? "page" : null;
  const content = view.querySelector(".content");
  if (isDrawn) content.ariaBusy = "true";
  if (isDrawn && isAnother) for (const stale of [content, view.querySelector(".status")]) fill(stale);

  const drawn = isDrawn ? await prepare(view, () => VIEWS[route](parts), () => mine === turn) : {};
  if (mine !== turn) return;
  if (drawn.redirect) {
    history.replaceState(history.state, "", address(...drawn.redirect));
    return show({ keepsFocus });
  }
  document.title = [drawn.title ?? (route === "terms" && "Terms"), contents.name, "apiwitness"].filter(Boolean).join(" · ");
  if (isDrawn) {
    fill(view.querySelector(".status"), drawn.status);
    fill(content, drawn.draw?.()).ariaBusy = null;
  }
  if (route === "compare") document.querySelector("nav a[href^='#compare']").href = address("compare", ...parts.slice(0, 2));
  settle(view, route, parts, keepsFocus);
}

// Wait for a view's data, and say so while it is slow or if it fails.
async function prepare(view, work, isWanted) {
  const say = (text) => {
    if (!isWanted()) return;
    fill(view.querySelector(".status"), text);
    fill(view.querySelector(".content"));
  };
  const timers = [
    setTimeout(say, 150, "Loading…"),
    setTimeout(say, SLOW_SECONDS * 1000, "Still loading. The connection is slow, or the site does not answer."),
  ];
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof NotLoaded)) throw error;
    const cause = window.DecompressionStream ? "The connection failed, or the site has changed since this page was opened." : "This browser is too old to unpack it.";
    return {
      status: ["Could not load ", code(error.message), `. ${cause}`],
      draw: () => element("button", { type: "button", onclick: () => location.reload() }, "Try again"),
    };
  } finally {
    timers.forEach(clearTimeout);
  }
}

// Put the reader where they were, or else at the start of the view.
function settle(view, route, [version], keepsFocus) {
  if (view.id === "overview") {
    for (const details of view.querySelectorAll("details")) details.open = place.open[details.dataset.key] ?? details.matches(".few");
    markScrolling();
  }
  const section = ["over-time", "releases"].includes(route) && (byId(`${route}/${version}`) ?? byId(route));
  for (const row of view.querySelectorAll("tr[data-version]")) row.classList.toggle("chosen", route === "releases" && row.dataset.version === version);
  if (place.scroll !== undefined) scrollTo(0, place.scroll);
  else if (section) section.scrollIntoView();
  else scrollTo(0, 0);
  if (!keepsFocus && route) {
    const followed = view.querySelectorAll("a")[place.followed];
    const start = route === "search" && place.scroll === undefined ? byId("query") : (section || view).querySelector("h2") ?? section;
    (followed ?? start).focus({ preventScroll: true });
  }
  place.isDrawn = true;
}

// Say which tables are wider than the screen, and start each at the newest releases.
function markScrolling() {
  for (const box of document.querySelectorAll(".scroll")) {
    const hint = box.previousElementSibling;
    const isWide = box.scrollWidth > box.clientWidth;
    if (isWide && hint.hidden) box.scrollLeft = box.scrollWidth;
    hint.hidden = !isWide;
  }
}

// A browser does not know that the first column and the heading of a table cover what scrolls under them.
function uncover({ target }) {
  const [box, cell] = [target.closest(".scroll"), target.closest("td, th")];
  if (!box || !cell || !isByKeys) return;
  const [corner, own] = [box.querySelector("thead td"), cell].map((node) => node.getBoundingClientRect());
  if (cell.cellIndex > 0) box.scrollLeft += Math.min(own.left - corner.right, 0) || Math.max(own.right - box.getBoundingClientRect().right, 0);
  if (cell.closest("tbody")) box.scrollTop += Math.min(own.top - corner.bottom, 0);
}

document.addEventListener("click", (event) => {
  const a = event.target.closest("a[href^='#']");
  if (!a || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  place.followed = [...(a.closest(".view")?.querySelectorAll("a") ?? [])].indexOf(a);
  go(a.hash, { inPlace: a.id === "swap" });
});

addEventListener("popstate", () => {
  leavePlace();
  enterPlace();
  show();
});
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (isByKeys = type === "keydown"), true);
addEventListener("focusin", uncover);
addEventListener("pagehide", storePlaces);
addEventListener("resize", markScrolling);
byId("overview").addEventListener("toggle", markScrolling, true);

if (versions.length) {
  byId("from").onchange = byId("to").onchange = ({ target }) => choose(target, comparisonAddress());
  byId("filter").oninput = () => retype(comparisonAddress());
  byId("query").oninput = () => retype(["search", byId("query").value]);
  byId("search").onkeydown = stepThroughResults;
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (byId("search").hidden) go("#search", { keepsFocus: true });
    byId("query").focus();
    byId("query").select();
  });
}

history.scrollRestoration = "manual";
enterPlace();
show();
