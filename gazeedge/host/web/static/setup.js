// The steps of set-up. Every entry goes to the program as it is typed, which checks it and keeps it.

import { call } from "./api.js";
import { $, element, list, sleep, write } from "./dom.js";
import { lookForBoard, showEyeView } from "./setup-camera.js";

const POLL_MS = 500;
const PICTURE_MS = 80;
const VIEWS_PER_EDGE = 3;
const SIGHTS = ["No eyes are found.", "One eye is found", "Both eyes are found"];

const steps = [...document.querySelectorAll("section[data-title]")];
const fields = [...document.querySelectorAll(".field [name]")];
const unsent = {};
let [progress, step, lost, failure, calibrating, lightsPassed, finished] = [null, null, null, null, false, false, false];

function button(text, onclick) {
  return Object.assign(element("button", text), { onclick });
}

function tell(id, text, good = true) {
  write(id, text);
  $(id).classList.toggle("bad", !good);
}

const problemsIn = (section) => fields.filter((field) => section.contains(field) && progress.reading.problems[field.name]);

function complete(section) {
  if (section.id === "pair") return Boolean(progress.address) && !progress.trouble;
  if (section.id === "send") return progress.saved && (lightsPassed || progress.entries.leds === "none");
  return !problemsIn(section).length;
}

function go(section) {
  [step, calibrating] = [section, false];
  for (const each of steps) each.hidden = each !== step;
  show();
}

function show() {
  const { address, trouble, paused } = progress ?? {};
  const notices = lost ? [lost] : [failure, trouble && `${address}: ${trouble}.`, paused && `The camera is off: ${paused}.`];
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
  $("discard").hidden = !progress.drafted;
  $("back").disabled = step === steps[0];
  $("next").hidden = step === steps.at(-1);
  showFields();
  showScreens();
  showLens();
  showSaving();
}

function showFields() {
  const { entries, reading } = progress;
  for (const field of fields) {
    const typing = field === document.activeElement || field.name in unsent;
    if (!typing) field.value = entries[field.name];
    const problem = field.value && !typing && reading.problems[field.name];
    const note = field.closest(".field").querySelector("small");
    note.textContent = problem || reading.notes[field.name] || "";
    note.className = problem ? "bad" : "";
    field.ariaInvalid = Boolean(problem);
  }
  const beyond = entries.mount === "above" ? "Above the picture's top edge" : "Below the picture's bottom edge";
  for (const words of document.querySelectorAll(".field em")) if (words.textContent !== beyond) words.textContent = beyond;
  for (const part of document.querySelectorAll("fieldset.led, div.led")) part.hidden = entries.leds === "none";
  for (const line of document.querySelectorAll(".dim")) {
    line.classList.toggle("active", line.dataset.for === document.activeElement.name);
  }
}

async function useScreen({ name, entries, origin }) {
  enter(entries);
  if (await act($("screens"), "track-screen", { body: { origin }, outcome: "tracked" })) tell("tracked", `Clicks and pictures will come from ${name}.`);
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
  const { reading, saved, replaces, rig_path } = progress;
  write("rig-path", rig_path);
  const unfinished = steps.slice(0, -1).filter((section) => !complete(section));
  const rows = unfinished.map((section) => element("li", button(`Not finished: ${section.dataset.title}`, () => go(section))));
  list("missing", reading.problems.rig ? [element("li", reading.problems.rig)] : rows);
  $("replaces").hidden = !(replaces && reading.rig);
  $("save").disabled = saved || !reading.rig || "busy" in $("save").dataset;
  $("check-lights").disabled = !saved || "busy" in $("check-lights").dataset;
  $("finish").disabled = !saved;
  if (saved) tell("saved", "The device has this rig.");
  else if (!$("saved").classList.contains("bad")) write("saved", "");
}

// One at a time, so that entries arrive in order and an old answer never replaces a newer one.
let turn = Promise.resolve();
function refresh() {
  return (turn = turn.then(async () => {
    if (finished) return;
    try {
      const sending = { ...unsent };
      if (Object.keys(sending).length) await call("enter", sending);
      progress = await (await call("progress")).json();
      for (const name in sending) if (unsent[name] === sending[name]) delete unsent[name];
      lost = null;
    } catch (error) {
      lost = error instanceof TypeError ? "Set-up has stopped. Run “gazeedge setup” to go on from here." : error.message;
    }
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
    const { sight } = progress;
    const distance = sight?.distance_mm ? `, about ${Math.round(sight.distance_mm / 10)} cm from the screen.` : "";
    write(caption, sight ? SIGHTS[sight.eyes] + distance : "The close-ups show the middle until the rig is saved.");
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
      if (step?.id === "aim") await takeEyeView("eye-view", "sight");
      else if (step?.id === "send") await takeEyeView("last-view", "last-sight");
      else if (calibrating) await takeBoardView();
    }
    await sleep(PICTURE_MS);
  }
}

for (const field of fields) {
  if (field.tagName === "INPUT") Object.assign(field, { maxLength: 40, autocomplete: "off", spellcheck: false });
  field.closest(".field").append(element("small"));
  field.oninput = () => enter({ [field.name]: field.value });
  field.onfocus = refresh;
}
document.querySelector("nav").append(...steps.map((each, n) => button(`${n + 1}. ${each.dataset.title}`, () => go(each))));
$("back").onclick = () => go(steps[steps.indexOf(step) - 1]);
$("next").onclick = () => go(steps[steps.indexOf(step) + 1]);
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

takePictures();
while (!finished) {
  await refresh();
  if (progress && !step) go(steps[progress.address ? 1 : 0]);
  await sleep(POLL_MS);
}
