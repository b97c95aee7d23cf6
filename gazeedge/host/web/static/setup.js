// The steps of set-up, from pairing to saving the rig.

import { $, element, list, sleep, write } from "./dom.js";
import { showLens, stopCalibrating, takePictures } from "./setup-camera.js";
import { insist, problemsIn, showFields, showScreens } from "./setup-form.js";
import { act, button, failure, finish, finished, lost, onChange, POLL_MS, progress, refresh, tell } from "./setup-progress.js";
import { describePicture } from "./statuses.js";

const steps = [...document.querySelectorAll("section[data-title]")];
let step = null;
let lightsPassed = false;

function complete(section) {
  if (section.id === "pair") return Boolean(progress.address) && !progress.trouble;
  if (section.id === "send") return progress.saved && (lightsPassed || progress.entries.leds === "none");
  return !problemsIn(section).length;
}

function go(section) {
  step = section;
  stopCalibrating();
  insist(false);
  sessionStorage.setItem("step", step.id);
  for (const each of steps) each.hidden = each !== step;
  show();
}

async function goOn() {
  const from = step;
  await refresh();
  if (step !== from) return;
  const [wrong] = problemsIn(step);
  if (!wrong) return go(steps[steps.indexOf(step) + 1]);
  insist(true);
  wrong.focus();
  show();
}

function show() {
  const { address, trouble, paused, picture, rig_fault } = progress ?? {};
  const others = ["aim", "send"].includes(step?.id) ? [describePicture(picture)[1], progress.saved && rig_fault] : [];
  if (progress?.undoing) others.push("Saving was cancelled. Keep set-up running until the device confirms that it has its old rig.");
  const notices = lost ? [lost] : [failure, trouble && `${address}: ${trouble}.`, paused && `The camera is off: ${paused}.`, ...others];
  list("notices", notices.filter(Boolean).map((text) => element("li", text)));
  write("status", lost ? "Stopped" : !address ? "Not paired" : trouble ? "No device" : address);
  $("status").className = `pill ${lost || trouble ? "bad" : address ? "good" : ""}`;
  if (!progress) return;
  steps.forEach((section, index) => {
    const tab = document.querySelector("nav").children[index];
    tab.ariaCurrent = section === step;
    tab.classList.toggle("complete", complete(section));
  });
  $("resume").hidden = !paused;
  $("discard").hidden = !(progress.drafted || progress.saving);
  $("back").disabled = step === steps[0];
  $("next").hidden = step === steps.at(-1);
  showFields();
  showScreens();
  showLens();
  showSaving();
}

function showSaving() {
  const { form, saved, replaces, rig_path } = progress;
  const saving = progress.saving || "busy" in $("save").dataset;
  write("rig-path", rig_path);
  const unfinished = steps.slice(0, -1).filter((section) => !complete(section));
  const rows = unfinished.map((section) => element("li", button(`Not finished: ${section.dataset.title}`, () => go(section))));
  list("missing", form.problems.rig ? [element("li", form.problems.rig)] : rows);
  $("replaces").hidden = !(replaces && form.rig);
  $("save").disabled = saved || !form.rig || saving;
  write("save", saving ? "Saving…" : "Save and send");
  $("check-lights").disabled = !saved || "busy" in $("check-lights").dataset;
  $("finish").disabled = !saved;
  if (saving) tell("saved", "Waiting for the device to confirm. “Discard unsaved changes” cancels this.");
  else if (saved && !progress.undoing) tell("saved", "The device has this rig.");
  else if (!$("saved").classList.contains("bad")) write("saved", "");
}

document.querySelector("nav").append(...steps.map((each, n) => button(`${n + 1}. ${each.dataset.title}`, () => go(each))));
$("back").onclick = () => go(steps[steps.indexOf(step) - 1]);
$("next").onclick = goOn;
$("resume").onclick = () => act($("resume"), "resume");
$("discard").onclick = () => confirm("Discard all that was entered since the rig was last saved?") && act($("discard"), "discard");
$("pair-form").onsubmit = async (event) => {
  event.preventDefault();
  if ("busy" in $("code").dataset) return;
  const body = { code: $("code").value };
  if (!(await act($("code"), "pair", { body, outcome: "paired", waiting: "Looking for the device…" }))) return;
  $("code").value = "";
  tell("paired", "Paired.");
  go(steps[1]);
};
$("save").onclick = async () => {
  lightsPassed = false;
  tell("lights", "");
  await act($("save"), "save", { outcome: "saved" });
};
$("check-lights").onclick = async () => {
  const verdict = await act($("check-lights"), "check-lights", { outcome: "lights", waiting: "Look at the screen…" });
  lightsPassed = Boolean(verdict);
  if (verdict) tell("lights", (await verdict.json()).text);
};
$("finish").onclick = async () => {
  if (!complete(steps.at(-1)) && !confirm("The LEDs have not passed their test. Finish anyway?")) return;
  await finish();
  for (const part of document.querySelectorAll("section, nav, footer, #status, #notices")) part.hidden = part.id !== "done";
};

// After a reload, the same step. In a new run, the first that is unfinished.
function firstStep() {
  const remembered = steps.find((each) => each.id === sessionStorage.getItem("step"));
  if (remembered || !progress.address) return remembered ?? steps[0];
  return progress.drafted ? (steps.slice(1).find((each) => problemsIn(each).length) ?? steps.at(-1)) : steps[1];
}

onChange(show);
takePictures(() => step?.id);
while (!finished) {
  await refresh();
  if (progress && !step) go(firstStep());
  await sleep(POLL_MS);
}
