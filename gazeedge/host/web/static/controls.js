// The live page's controls. A button says what the device has confirmed, or that an order is still on its way.

import { call, Unreachable } from "./api.js";
import { $, sentence, write } from "./dom.js";

const FAILURE_SHOWN_MS = 15_000;
const PENDING = { pause: "Pausing…", resume: "Resuming…", freeze: "Freezing…", unfreeze: "Unfreezing…", reset: "Resetting…" };

const unanswered = new Set(); // kinds of order that this page has sent
let [state, failure, failedAt] = [null, null, 0];

export const controlFailure = () => (performance.now() - failedAt < FAILURE_SHOWN_MS ? failure : null);

export async function act(doing, name, body) {
  failure = null;
  try {
    await call(name, body);
  } catch (error) {
    const unknown = `No answer came to the request to ${doing}. The page will show whether it happened.`;
    failure = error instanceof Unreachable ? unknown : `Could not ${doing}. ${sentence(error.message)}`;
    failedAt = performance.now();
  }
}

function pendingKind(kinds) {
  const given = state?.orders.filter((order) => order.state === "pending").map((order) => order.kind) ?? [];
  return [...given, ...unanswered].findLast((each) => kinds.includes(each));
}

function showButton(id, kinds, text, engaged) {
  const kind = pendingKind(kinds);
  if (state) write(id, PENDING[kind] ?? text);
  $(id).classList.toggle("engaged", Boolean(kind || engaged));
  $(id).disabled = !state || kinds.some((each) => unanswered.has(each));
}

// With null, while the companion is out of reach, they are disabled.
export function showControls(latest) {
  state = latest;
  showButton("pause", ["pause", "resume"], state?.paused ? "Resume" : "Pause", state?.paused);
  showButton("freeze", ["freeze", "unfreeze"], state?.freeze_standing ? "Resume learning" : "Freeze learning", state?.frozen);
  showButton("reset", ["reset"], "Reset", false);
  $("switch").disabled = !state;
  if (state) $("switch").hidden = !state.can_switch_to_study;
}

async function order(kind, doing, name, body) {
  unanswered.add(kind);
  showControls(state);
  await act(doing, name, body);
  unanswered.delete(kind);
}

// The second click of a double click would undo the first.
const once = (work) => (event) => event.detail < 2 && work();

$("pause").onclick = once(() => (state.paused ? order("resume", "resume", "pause", { on: false }) : order("pause", "pause", "pause", { on: true })));
$("freeze").onclick = once(() => {
  const on = !({ freeze: true, unfreeze: false }[pendingKind(["freeze", "unfreeze"])] ?? state.freeze_standing);
  order(on ? "freeze" : "unfreeze", on ? "freeze learning" : "resume learning", "freeze", { on });
});
$("reset").onclick = () => {
  $("reset-dialog").returnValue = "";
  $("reset-dialog").showModal();
};
$("reset-dialog").onclose = () => $("reset-dialog").returnValue && order("reset", "reset", "reset");

function tellSwitch(text, bad = false) {
  write("switch-outcome", text);
  $("switch-outcome").classList.toggle("bad", bad);
}

$("switch").onclick = () => {
  write("switch-question", state.can_switch_to_code ? "The next participant's code" : "The path of the next participant's study file");
  if (!$("switch-now").disabled) {
    $("next-participant").value = "";
    tellSwitch("");
  }
  $("switch-dialog").showModal();
};
$("switch-cancel").onclick = () => $("switch-dialog").close();
$("switch-form").onsubmit = async (event) => {
  event.preventDefault();
  $("switch-now").disabled = $("switch-cancel").disabled = true;
  tellSwitch("Switching…");
  try {
    await call("switch-participant", { participant: $("next-participant").value.trim() });
    $("switch-dialog").close();
  } catch (error) {
    tellSwitch(sentence(error.message), true);
    if (!$("switch-dialog").open) $("switch-dialog").showModal();
  }
  $("switch-now").disabled = $("switch-cancel").disabled = false;
};
