// Acknowledge, mute, accept and forget.

import { request } from "./daemon.js";
import { byId, showAll, write, writeSentence } from "./dom.js";
import { plural } from "./format.js";

const MUTES = [["1 hour", "mute 1h"], ["8 hours", "mute 8h"], ["1 day", "mute 1d"], ["1 week", "mute 7d"]];
const QUESTIONS = {
  note: (label) => [`What was done about ${label}? It goes on record with this episode.`, [["Save", "ack"]], true],
  mute: (label) => [`Send no notifications about ${label} for how long? It is still watched.`, MUTES],
  accept: (label) => [`Take what ${label} does now as normal? Its alarm ends.`, [["Accept", "accept"]]],
  forget: (label) => [
    `Forget ${label}? All that it has learned is lost, and it starts afresh if it is heard again. Its history stays.`,
    [["Forget", "forget"]],
  ],
};
const DONE = { ack: "Acknowledged", note: "Added a note on", mute: "Muted", unmute: "Unmuted", accept: "Accepted", forget: "Forgot" };

const DOUBLE_TAP_SECONDS = 0.7;

let outcomeTimer, doubleTapTimer;

/** A tap may put another button under the finger, so for a moment after it no button acts. */
export function offer(button, action) {
  button.classList.add("acts");
  button.ariaDisabled = Boolean(doubleTapTimer);
  button.onclick = () => {
    if (doubleTapTimer) return;
    holdButtons(setTimeout(() => holdButtons(undefined), DOUBLE_TAP_SECONDS * 1000));
    action();
  };
}

function holdButtons(timer) {
  doubleTapTimer = timer;
  for (const button of document.querySelectorAll(".acts")) button.ariaDisabled = Boolean(timer);
}

export async function act(action, { label, name }) {
  const command = action in QUESTIONS ? await ask(...QUESTIONS[action](name)) : action;
  const note = action === "note" ? byId("note").value.trim() : "";
  if (command && (note || action !== "note")) await send([label], { command, note }, `${DONE[action]} ${name}.`);
}

export async function acknowledgeAll({ streams, monitors }) {
  const them = plural(streams, "stream");
  if (!await ask(`Acknowledge all ${them} in trouble? Their reminders stop.`, [["Acknowledge", "ack"]])) return;
  await send(monitors.map((name) => `${name}/**`), { command: "ack" }, `Acknowledged ${them}.`);
}

/** The command of the answer that is chosen, or "". */
function ask(question, answers, takesNote = false) {
  const dialog = byId("question");
  write(byId("question-text"), question);
  Object.assign(byId("note"), { hidden: !takesNote, value: "" });
  showAll(byId("answers"), [["Cancel", ""], ...answers], ([text]) => text, "answer", (button, [text, command]) => {
    write(button, text);
    offer(button, () => dialog.close(command));
  });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => { dialog.onclose = () => resolve(dialog.returnValue); });
}

async function send(labels, action, done) {
  let outcome = done;
  try {
    for (const stream of labels) {
      const response = await request("command", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ stream, ...action }),
      });
      const text = await response.text();
      if (text || !response.ok) outcome = response.ok ? text : `That was not done. ${text.slice(0, 200)}`;
    }
  } catch {
    outcome = "The daemon did not answer, so that may not have been done.";
  }
  writeSentence(byId("outcome"), outcome);
  clearTimeout(outcomeTimer);
  outcomeTimer = setTimeout(() => writeSentence(byId("outcome"), ""), outcome === done ? 3000 : 10000);
  dispatchEvent(new Event("acted"));
}
