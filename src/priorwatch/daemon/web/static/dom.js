// Everything reaches the document as text or as an attribute, never as markup.

export const byId = (id) => document.getElementById(id);

/** Text that has not changed is left alone, so that a selection lasts and a screen reader says it once. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A sentence of the daemon's, with a capital and a full stop. What is between backticks is shown as code. */
export function writeSentence(element, text) {
  if (element.dataset.text === text) return;
  element.dataset.text = text;
  const sentence = text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/[^.…?]$/, "$&.");
  const code = (part) => Object.assign(document.createElement("code"), { textContent: part });
  element.replaceChildren(...sentence.split("`").map((part, i) => (i % 2 ? code(part) : part)).filter(Boolean));
}

/** Make `parent` hold one element for each item, in order, reusing those that it had under the same key. */
export function showAll(parent, items, keyOf, templateId, fill) {
  const before = new Map([...parent.children].map((element) => [element.dataset.key, element]));
  const template = byId(templateId).content.firstElementChild;
  const elements = items.map((item, i) => before.get(keyOf(item, i)) ?? template.cloneNode(true));
  if (elements.length !== before.size || elements.some((element, i) => element !== parent.children[i])) {
    const focused = document.activeElement;
    parent.replaceChildren(...elements);
    if (parent.contains(focused)) focused.focus({ preventScroll: true });
    for (const element of before.values()) if (!element.isConnected) element.dispose?.();
  }
  items.forEach((item, i) => {
    elements[i].dataset.key = keyOf(item, i);
    fill(elements[i], item);
  });
}
