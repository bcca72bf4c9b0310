// Every value reaches the page as a text node or an attribute, never as markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "line", "text", "title"]);

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

// Redrawing only on a change keeps selections, focus and half-made clicks.
const drawn = new WeakMap();
export function draw(node, data, render) {
  const text = JSON.stringify(data);
  if (drawn.get(node) === text) return;
  drawn.set(node, text);
  node.replaceChildren(...[render(data)].flat().filter(Boolean));
}

// A column is [heading, row => content, class].
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (tag, content) => columns.map((column) => element(tag, { class: column[2] }, content(column) ?? "–"));
  return element("table", {},
    element("thead", {}, element("tr", {}, columns.map(([heading, , kind]) =>
      element("th", { class: kind === "number" ? kind : null }, heading)))),
    element("tbody", {}, rows.map((row) => element("tr", {}, cells("td", ([, content]) => content(row))))));
}

export const empty = (text) => element("p", { class: "empty" }, text);
export const badge = (kind, text = kind) => element("span", { class: `badge ${kind}` }, text);
export const card = (title, ...content) => element("div", { class: "card" }, element("h3", {}, title), ...content);

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const unlessNull = (format) => (value) => (value == null ? null : format(value));

export const count = unlessNull((value) => whole.format(value));
export const amount = unlessNull((value) => (typeof value === "number" ? short.format(value) : value));
export const percent = unlessNull((value) => `${short.format(100 * value)}%`);
export const moment = unlessNull((seconds) => new Date(1000 * seconds).toISOString().slice(0, 19).replace("T", " "));
export const bytes = unlessNull((value) => {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 4);
  return `${short.format(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
});

export function endpoint(address, port) {
  if (address == null || port == null) return address;
  return address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`;
}
