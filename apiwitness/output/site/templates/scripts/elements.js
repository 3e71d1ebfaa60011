// Building elements. Text from a package only ever becomes a text node.

const byId = (id) => document.getElementById(id);

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const element = (tag, properties, ...children) => fill(Object.assign(document.createElement(tag), properties), children);
const code = (text) => element("code", {}, text);
const quiet = (...children) => element("p", { className: "quiet" }, children);
const notice = (...children) => element("p", { className: "notice" }, children);
const pill = (text, kind = text) => element("span", { className: `pill ${kind}` }, text);
const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const joined = (items, separator = ", ") => items.map((item, at) => [at > 0 && separator, item]);

// Backticks mark code, and nothing else is markup. A package's own messages may mark it as reST does.
const withoutRest = (text) => text.replace(/``([^`]+)``|(?::[a-z]{1,20}){1,2}:`~?([^`]+)`/g, "`$1$2`");
const prose = (text, drawCode = code) => withoutRest(text).split(/`([^`]+)`/).map((part, at) => (at % 2 ? drawCode(part) : part));

// A dotted path that a narrow screen breaks at its dots.
const dotted = (path) => code(path.split(".").map((part, at) => [at > 0 && [element("wbr", {}), "."], part]));

const address = (...parts) => `#${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;
const link = (parts, ...children) => element("a", { href: address(...parts) }, children);
