// Acknowledge, mute, accept and forget.

import { urlOf } from "./address.js";
import { byId, showAll, write } from "./dom.js";
import { plural } from "./format.js";

const MUTES = [["1 hour", "mute 1h"], ["8 hours", "mute 8h"], ["1 day", "mute 1d"], ["1 week", "mute 7d"]];
const QUESTIONS = {
  mute: (label) => [`Send no notifications about ${label} for how long? It is still watched.`, MUTES],
  accept: (label) => [`Take what ${label} does now as normal? Its alarm ends.`, [["Accept", "accept"]]],
  forget: (label) => [
    `Forget ${label}? All that it has learned is lost, and it starts afresh if it is heard again. Its history stays.`,
    [["Forget", "forget"]],
  ],
};
const DONE = { ack: "Acknowledged", mute: "Muted", unmute: "Unmuted", accept: "Accepted", forget: "Forgot" };

let fading;

export async function act(action, label) {
  const command = action in QUESTIONS ? await ask(...QUESTIONS[action](label)) : action;
  if (command) await send([label], command, `${DONE[action]} ${label}.`);
}

export async function acknowledgeAll({ streams, monitors }) {
  const them = plural(streams, "stream");
  if (!await ask(`Acknowledge all ${them} in trouble? Their reminders stop.`, [["Acknowledge", "ack"]])) return;
  await send(monitors.map((name) => `${name}/*`), "ack", `Acknowledged ${them}.`);
}

/** The command of the answer that is chosen, or "". */
function ask(question, answers) {
  const dialog = byId("question");
  write(byId("question-text"), question);
  showAll(byId("answers"), [["Cancel", ""], ...answers], ([text]) => text, "answer", (button, [text, command]) => {
    write(button, text);
    button.onclick = () => dialog.close(command);
  });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => { dialog.onclose = () => resolve(dialog.returnValue); });
}

async function send(labels, command, done) {
  let outcome = done;
  try {
    for (const stream of labels) {
      const response = await fetch(urlOf("command"), {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ stream, command }),
        signal: AbortSignal.timeout(8000),
      });
      const text = await response.text();
      if (text || !response.ok) outcome = response.ok ? text : `That failed: ${text.slice(0, 200)}`;
    }
  } catch {
    outcome = "The daemon did not answer, so that may not have been done.";
  }
  write(byId("outcome"), outcome);
  clearTimeout(fading);
  fading = setTimeout(() => write(byId("outcome"), ""), outcome === done ? 3000 : 10000);
  dispatchEvent(new Event("acted"));
}
