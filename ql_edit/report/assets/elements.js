// Making elements. Strings become text nodes, so nothing from the store is ever parsed as markup.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const present = (children) => children.flat(Infinity).filter(Boolean);
const replace = (element, ...children) => element.replaceChildren(...present(children));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === false) continue;
    if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  replace(element, children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const whole = (number) => number.toLocaleString("en");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function notify(message) {
  for (const notice of all(".notice")) Object.assign(notice, { textContent: message, hidden: !message });
}
