// Elements are made from nodes and text, never from markup, so a place's name stays text.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace the children that differ, and keep the keyboard's place among them. */
export function update(parent, children) {
  const focused = [...parent.children].findIndex((child) => child.contains(document.activeElement));
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
  parent.children[focused]?.querySelector("button")?.focus({ preventScroll: true });
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
