// The steps of set-up. Every entry goes to the program as it is typed, which checks it and keeps it.

import { call, Unreachable } from "./api.js";
import { $, element, list, sleep, write } from "./dom.js";
import { lookForBoard, showEyeView } from "./setup-camera.js";
import { describePicture } from "./statuses.js";

const POLL_MS = 500;
const SILENCE_MS = 4000;
const TYPING_MS = 700; // half a number is not yet a mistake
const PICTURE_MS = 80;
const VIEWS_PER_EDGE = 3;
const EYES_FOUND = ["No eyes are found.", "One eye is found", "Both eyes are found"];

const steps = [...document.querySelectorAll("section[data-title]")];
const fields = [...document.querySelectorAll(".field [name]")];
const unsent = {};
let [typedAt, insisting] = [0, false]; // the latter once Next has been refused: empty entries are then marked too
let [progress, step, lost, failure, calibrating, lightsPassed, finished] = [null, null, null, null, false, false, false];

function button(text, onclick) {
  return Object.assign(element("button", text), { onclick });
}

function tell(id, text, good = true) {
  write(id, text);
  $(id).classList.toggle("bad", !good);
}

const problemsIn = (section) => fields.filter((field) => section.contains(field) && progress.form.problems[field.name]);

function complete(section) {
  if (section.id === "pair") return Boolean(progress.address) && !progress.trouble;
  if (section.id === "send") return progress.saved && (lightsPassed || progress.entries.leds === "none");
  return !problemsIn(section).length;
}

function go(section) {
  [step, calibrating, insisting] = [section, false, false];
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
  [insisting, typedAt] = [true, 0];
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

function showFields() {
  const { entries, form, changed_from } = progress;
  for (const field of fields) {
    const focused = field === document.activeElement;
    if (!focused && !(field.name in unsent)) field.value = entries[field.name];
    const typing = field.name in unsent || (focused && performance.now() - typedAt < TYPING_MS);
    const problem = (field.value || insisting) && !typing && form.problems[field.name];
    const was = changed_from[field.name] && `It was ${changed_from[field.name]}.`;
    field.closest(".field").classList.toggle("changed", Boolean(was));
    const note = field.closest(".field").querySelector("small");
    note.textContent = problem || [was, form.notes[field.name]].filter(Boolean).join(" ");
    note.className = problem ? "bad" : "";
    field.ariaInvalid = Boolean(problem);
  }
  const beyond = entries.mount === "above" ? "Above the picture's top edge" : "Below the picture's bottom edge";
  for (const words of document.querySelectorAll(".field em")) if (words.textContent !== beyond) words.textContent = beyond;
  document.body.classList.toggle("no-leds", entries.leds === "none");
  document.body.classList.toggle("above", entries.mount === "above");
  for (const line of document.querySelectorAll(".dim")) {
    line.classList.toggle("active", line.dataset.for === document.activeElement.name);
  }
}

// A ruler's measurement is better than a monitor's own word, so only empty or reported lengths are replaced.
async function useScreen({ name, entries, origin }) {
  const now = { ...progress.entries, ...unsent };
  const measured = ["width", "height"].filter((side) => now[side] && !progress.screens.some((each) => each.entries[side] === now[side]));
  enter(Object.fromEntries(Object.entries(entries).filter(([side]) => !measured.includes(side))));
  if (!(await act($("screens"), "track-screen", { body: { origin }, outcome: "tracked" }))) return;
  tell("tracked", `Clicks and pictures will come from ${name}.${measured.length ? " Your own measurements are kept." : ""}`);
}

function showScreens() {
  const rows = progress.screens.map((screen) => {
    const { name, entries, doubt } = screen;
    const size = `${entries.width_px} × ${entries.height_px}${doubt ? "" : `, ${entries.width} × ${entries.height} mm`}`;
    return element("li", button(`Use ${name}: ${size}`, () => useScreen(screen)), doubt && `${doubt} Measure it.`);
  });
  list("screens", rows.length ? rows : [element("li", "This computer's monitors cannot be read, so enter all four.")]);
}

function showLens() {
  const wanted = Object.entries(progress.views_wanted);
  const begun = wanted.some(([, count]) => count < VIEWS_PER_EDGE);
  const dots = (count) => element("b", "●".repeat(VIEWS_PER_EDGE - count) + "○".repeat(count));
  list("tally", calibrating || begun ? wanted.map(([edge, count]) => element("li", `${edge} edge`, dots(count))) : []);
  write("calibrate", calibrating ? "Stop" : begun ? "Go on" : "Start");
  $("calibrate").disabled = !progress.camera_px;
  $("forget-views").hidden = !begun;
  if (!calibrating) write("advice", "");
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

// One at a time, so that entries arrive in order and an old answer never replaces a newer one.
let turn = Promise.resolve();
function refresh() {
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

function enter(changes) {
  Object.assign(unsent, changes);
  refresh();
}

// Makes a call for a button, and shows how it went in the element `outcome`, or among the notices.
async function act(control, name, { body, outcome, waiting = "" } = {}) {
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

async function takeEyeView(canvas, caption) {
  try {
    await showEyeView($(canvas), progress.camera_px);
    const { view } = progress;
    const distance = view?.distance_mm ? `, about ${Math.round(view.distance_mm / 10)} cm from the screen.` : "";
    write(caption, view ? EYES_FOUND[view.eyes] + distance : "The close-ups show the middle until the rig is saved.");
  } catch (error) {
    $(canvas).getContext("2d").reset();
    write(caption, error.message);
    await sleep(POLL_MS);
  }
}

async function takeBoardView() {
  try {
    const { advice, setback, lens } = await lookForBoard($("board-view"), progress.camera_px);
    write("advice", advice);
    if (setback) tell("fit", setback, false);
    if (!lens) return;
    const [doubt, residual] = [(100 * lens.focal_doubt).toFixed(1), lens.residual_px.toFixed(2)];
    tell("fit", `Calibrated: ${lens.focal_px.toFixed(0)} px ± ${doubt}%. The corners fit to ${residual} px.`);
  } catch (error) {
    tell("fit", error.message, false);
  }
  calibrating = false;
  await refresh();
}

async function takePictures() {
  while (!finished) {
    if (!document.hidden && progress?.camera_px && !lost) {
      if (step?.id === "aim") await takeEyeView("eye-view", "view-note");
      else if (step?.id === "send") await takeEyeView("last-view", "last-view-note");
      else if (calibrating) await takeBoardView();
    }
    await sleep(PICTURE_MS);
  }
}

for (const field of fields) {
  if (field.tagName === "INPUT") Object.assign(field, { maxLength: 40, autocomplete: "off", spellcheck: false });
  field.closest(".field").append(element("small"));
  field.oninput = () => {
    typedAt = performance.now();
    enter({ [field.name]: field.value });
  };
  field.onfocus = refresh;
}
document.querySelector("nav").append(...steps.map((each, n) => button(`${n + 1}. ${each.dataset.title}`, () => go(each))));
$("back").onclick = () => go(steps[steps.indexOf(step) - 1]);
$("next").onclick = goOn;
$("resume").onclick = () => act($("resume"), "resume");
$("discard").onclick = () => confirm("Discard all that was entered since the rig was last saved?") && act($("discard"), "discard");
$("forget-views").onclick = () => act($("forget-views"), "forget-views");
$("calibrate").onclick = () => {
  calibrating = !calibrating;
  tell("fit", "");
  show();
};
$("pair-form").onsubmit = async (event) => {
  event.preventDefault();
  if ("busy" in $("code").dataset) return;
  const body = { code: $("code").value };
  if (!(await act($("code"), "pair", { body, outcome: "paired", waiting: "Looking for the device…" }))) return;
  $("code").value = "";
  tell("paired", "Paired.");
  go(steps[1]);
};
$("board").onclick = async () => {
  const pdf = await act($("board"), "board");
  if (pdf) Object.assign(element("a"), { href: URL.createObjectURL(await pdf.blob()), download: "gazeedge-board.pdf" }).click();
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
  finished = true;
  await call("finish").catch(() => {}); // the program may be gone before its answer
  for (const part of document.querySelectorAll("section, nav, footer, #status, #notices")) part.hidden = part.id !== "done";
};

// After a reload, the same step. In a new run, the first that is unfinished.
function firstStep() {
  const remembered = steps.find((each) => each.id === sessionStorage.getItem("step"));
  if (remembered || !progress.address) return remembered ?? steps[0];
  return progress.drafted ? (steps.slice(1).find((each) => problemsIn(each).length) ?? steps.at(-1)) : steps[1];
}

takePictures();
while (!finished) {
  await refresh();
  if (progress && !step) go(firstStep());
  await sleep(POLL_MS);
}
