// The reader's place in a view: how far it is scrolled, what is unfolded, and which link was
// followed. Each entry of the browser's history has its own, which a reload keeps too.

const PAGE = 50;
const PLACES_KEY = "apiwitness places";
const MOST_PLACES = 100;
let place = { open: {}, shown: {} };

// A browser may refuse storage to a page. Then only a reload loses the place.
const places = new Map();
try {
  for (const [id, stored] of JSON.parse(sessionStorage.getItem(PLACES_KEY)) ?? []) places.set(id, stored);
} catch {}

function storePlaces() {
  leavePlace();
  try {
    sessionStorage.setItem(PLACES_KEY, JSON.stringify([...places].slice(-MOST_PLACES)));
  } catch {}
}

function leavePlace() {
  if (!place.isDrawn) return;
  place.scroll = scrollY;
  for (const details of document.querySelectorAll(".view:not([hidden]) details[data-key]")) place.open[details.dataset.key] = details.open;
}

// Turn to the place of the history's present entry. `unfolded` is for an entry that is new.
function enterPlace(unfolded = {}) {
  if (!history.state?.place) history.replaceState({ place: Math.random() }, "");
  const id = history.state.place;
  if (!places.has(id)) places.set(id, { open: { ...unfolded }, shown: {} });
  place = Object.assign(places.get(id), { isDrawn: false });
}

// Something that unfolds. Its body is drawn only then.
function fold(key, title, drawBody, isOpen = false) {
  const details = element("details", { open: place.open[key] ?? isOpen }, element("summary", {}, title));
  details.dataset.key = key;
  details.ontoggle = () => details.open && details.children.length === 1 && details.append(element("div", {}, drawBody()));
  details.ontoggle();
  return details;
}

// A long list, drawn a part at a time.
function list(key, items, draw) {
  const ul = element("ul", { className: "items" });
  const more = element("button", { type: "button" });
  const drawTo = (end) => {
    for (const item of items.slice(ul.children.length, end)) ul.append(element("li", {}, draw(item)));
    more.textContent = `Show more (${number(items.length - ul.children.length)} left)`;
    more.hidden = ul.children.length === items.length;
  };
  more.onclick = () => {
    const start = ul.children.length;
    drawTo((place.shown[key] = 2 * start + PAGE));
    ul.children[start].querySelector("a")?.focus();
  };
  drawTo(place.shown[key] ?? PAGE);
  return [ul, more];
}

// A list under a title that unfolds it, or nothing if it is empty.
function group(title, items, draw, { kind = "none", isOpen = false, total = items.length } = {}) {
  if (!items.length) return null;
  const details = fold(title, [title, pill(number(total), kind)], () => list(title, items, draw), isOpen);
  return Object.assign(details, { className: "group" });
}
