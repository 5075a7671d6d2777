// Elements are only ever built from nodes and text, so nothing in a flow can become markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value || value === 0 || value === "")
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** `h("p.muted", {title: "..."}, "text", child)`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return build(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace what `element` holds. Children that are false, null or empty are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const muted = (...text) => h("p.muted", ...text);
export const button = (text, onclick, kind = "") =>
  h(`button${kind}`, { type: "button", onclick }, text);
export const field = (title, control) => h("label.field", h("span", title), control);
export const panel = (title, ...content) => h("section.panel", title && h("h2", title), content);
export const heading = (title, about) => h("header.heading", h("h1", title), muted(about));
export const stat = (title, value, detail) =>
  h("div.stat", h("span.muted", title), h("strong", value), h("span.muted", detail));

export function form(onsubmit, ...content) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit(event);
  };
  return h("form", { onsubmit: submit }, content);
}

/** `options` are pairs of value and text. */
export function select(options, chosen, attributes = {}) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, items);
}

export function table(titles, rows) {
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        titles.map((title) => h("th", { scope: "col" }, title || h("span.unseen", "Actions"))),
      ),
    ),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );
}
