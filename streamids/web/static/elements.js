// Every value reaches the page as a text node or an attribute, never as markup.

export const byId = (id) => document.getElementById(id);
export const present = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[`on${name}`] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

// A column is [heading, row => content, class].
export function table(columns, rows, { key, whenEmpty } = {}) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (row) => columns.map(([heading, content, kind]) =>
    element("td", { class: kind, "data-heading": heading }, element("div", {}, content(row) ?? "–")));
  return element("table", {},
    element("thead", {}, element("tr", {}, columns.map(([heading, , kind]) =>
      element("th", { class: kind === "number" ? kind : null }, heading)))),
    element("tbody", {}, rows.map((row) => element("tr", { "data-key": key?.(row) }, cells(row)))));
}

export const empty = (text) => element("p", { class: "empty" }, text);
export const badge = (kind, text = kind) => element("span", { class: `badge ${kind}` }, text);
export const facts = (...items) => element("div", { class: "facts" }, present(items).map((item) => element("span", {}, item)));
export const card = (title, ...content) =>
  element("div", { class: "card", "data-key": title }, element("h3", {}, title), content);
export const choice = (text, total, pressed, click, kind) =>
  element("button", { class: kind, "aria-pressed": pressed, click }, `${text} `, element("b", {}, total));

// The console draws these itself, and escapes their text.
export const drawing = (svg) => new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
export const figure = ({ title, svg }) => card(title, drawing(svg));
