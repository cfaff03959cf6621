// The notices that were dismissed in this browser. Where it may store nothing, they return with a new tab.

const KEY = "priorwatch.dismissed";
const REMEMBERED = 10;

let dismissed = [];
try {
  dismissed = [...JSON.parse(localStorage.getItem(KEY) ?? "[]")];
} catch {}

export const isDismissed = (text) => dismissed.includes(text);

export function dismiss(text) {
  dismissed = [...dismissed, text].slice(-REMEMBERED);
  try {
    localStorage.setItem(KEY, JSON.stringify(dismissed));
  } catch {}
}
