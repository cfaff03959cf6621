// Everything reaches the document as text or as an attribute, never as markup.

/** Text that has not changed is left alone, so that a selection lasts and a screen reader says it once. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Make `parent` hold one element for each item, in order, reusing those that it had under the same key. */
export function showAll(parent, items, keyOf, templateId, fill) {
  const before = new Map([...parent.children].map((element) => [element.dataset.key, element]));
  const template = document.getElementById(templateId).content.firstElementChild;
  const elements = items.map((item) => before.get(keyOf(item)) ?? template.cloneNode(true));
  if (elements.length !== before.size || elements.some((element, i) => element !== parent.children[i])) {
    parent.replaceChildren(...elements);
  }
  items.forEach((item, i) => {
    elements[i].dataset.key = keyOf(item);
    fill(elements[i], item);
  });
}

export function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}
