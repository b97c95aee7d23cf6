// The set-up page's link to the program, and what it last heard. Every change calls the function given to `onChange`.

import { call, Unreachable } from "./api.js";
import { $, element, write } from "./dom.js";

export const POLL_MS = 500;
const SILENCE_MS = 4000;

export const unsent = {}; // entries that the program has not confirmed
export let progress = null;
export let lost = null; // why the program cannot be reached
export let failure = null; // of the last call that has no place of its own to show one
export let finished = false;
export let show = () => {};

export function onChange(draw) {
  show = draw;
}

export function button(text, onclick) {
  return Object.assign(element("button", text), { onclick });
}

export function tell(id, text, good = true) {
  write(id, text);
  $(id).classList.toggle("bad", !good);
}

// One at a time, so that entries arrive in order and an old answer never replaces a newer one.
let turn = Promise.resolve();
export function refresh() {
  return (turn = turn.then(async () => {
    if (finished) return;
    const silence = setTimeout(() => {
      lost = "Set-up does not answer. It may be suspended in its terminal.";
      show();
    }, SILENCE_MS);
    try {
      const sending = { ...unsent };
      if (Object.keys(sending).length) await call("enter", sending);
      progress = await (await call("progress")).json();
      for (const name in sending) if (unsent[name] === sending[name]) delete unsent[name];
      lost = null;
    } catch (error) {
      lost = error instanceof Unreachable ? "Set-up has stopped. Run “gazeedge setup” to go on from here." : error.message;
    }
    clearTimeout(silence);
    show();
  }));
}

export function enter(changes) {
  Object.assign(unsent, changes);
  refresh();
}

// Makes a call for a button, and shows how it went in the element `outcome`, or among the notices.
export async function act(control, name, { body, outcome, waiting = "" } = {}) {
  control.dataset.busy = "";
  failure = null;
  if (outcome) tell(outcome, waiting);
  await refresh();
  try {
    return await call(name, body);
  } catch (error) {
    if (outcome) tell(outcome, error.message, false);
    else failure = error.message;
    return null;
  } finally {
    delete control.dataset.busy;
    await refresh();
  }
}

export async function finish() {
  finished = true;
  await call("finish").catch(() => {}); // the program may be gone before its answer
}
