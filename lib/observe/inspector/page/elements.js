// Making elements. Every string from the program goes in as a text node or an attribute, never as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (name === 'style') for (const [key, text] of Object.entries(value)) element.style.setProperty(key, text);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Leaves a parent alone if nothing has changed, so that a selection survives a refresh, and otherwise keeps the focus
// on the element with the same data-key.
export function show(parent, children) {
  const fresh = children.filter(Boolean);
  if (fresh.length === parent.childNodes.length && fresh.every((child, i) => child.isEqualNode(parent.childNodes[i]))) return;
  const focused = parent.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  parent.replaceChildren(...fresh);
  if (focused !== undefined) [...parent.querySelectorAll('[data-key]')].find((one) => one.dataset.key === focused)?.focus();
}

export async function ask(path, method = 'GET') {
  // A request may have reached a loop just as that became blocked. The next one will go to another.
  const answer = await fetch(path, {method, cache: 'no-store', signal: AbortSignal.timeout(8000)});
  if (!answer.ok) throw new Error(`${answer.status} ${answer.statusText}`);
  return answer.status === 204 ? null : answer.json();
}

export const count = (number) => Math.round(number).toLocaleString('en');

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

export function span(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, 's'] : seconds >= 1e-3 ? [1e3, 'ms'] : [1e6, 'µs'];
  const value = seconds * scale;
  return `${value >= 10 ? count(value) : Number(value.toFixed(1))} ${unit}`;
}

export const fileAndLine = (place) => `${place.file.slice(place.file.lastIndexOf('/') + 1)}:${place.line}`;
