// The review page: what is chosen, the areas being edited, and the picture and table that follow from them.

import { call } from "./api.js";
import { $, element, list, sentence, showPicture, write } from "./dom.js";
import { Player } from "./player.js";
import { Shapes } from "./shapes.js";

const EVERY_STIMULUS = "*";
const HINTS = {
  rectangle: "Drag on the picture to draw an area. Drag an edge to move it, or a corner to reshape it.",
  polygon: "Click each corner, and then the first again. Esc gives up.",
};
const CAPTIONS = {
  heat: "Time in fixations, blurred by each participant's radius",
  path: "Fixations in order; larger is longer",
  plain: "The circle holds the true gaze 95% of the time",
};

const problems = new Map(); // by what went wrong
let areas = []; // of all stimuli
let saved = { areas: "[]", revision: "", path: "" };
let shown = { trials: [], is_film: false };

const ask = async (name, body) => (await call(name, body)).json();
const picked = (name) => document.querySelector(`[name=${name}]:checked`).value;
const key = (stimulus) => stimulus.normalize("NFKC").trim().replaceAll("\\", "/").toLowerCase();
const boxes = () => [...$("participants").querySelectorAll("input")];
const choice = () => ({ stimulus: $("stimulus").value, participants: boxes().filter((box) => box.checked).map((box) => box.value) });
const unsaved = () => JSON.stringify(areas) !== saved.areas;
const made = (tag, properties, ...children) => Object.assign(element(tag, ...children), properties);

function report(topic, message) {
  if (message) problems.set(topic, message);
  else problems.delete(topic);
  list("notices", [...new Set(problems.values())].map((text) => element("li", text.includes(": ") ? text : sentence(text))));
}

// Runs `job` one at a time. Whatever is asked for meanwhile makes it run once more.
function latest(topic, busyId, job) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    $(busyId).ariaBusy = "true";
    while (wanted) {
      wanted = false;
      await job().then(() => report(topic), (error) => report(topic, error.message));
    }
    running = false;
    $(busyId).ariaBusy = "false";
  };
}

const updatePicture = latest("picture", "stage", async () => {
  const [kind, since_s] = [picked("view"), picked("view") === "plain" ? player.sinceS : 0];
  try {
    await showPicture($("picture"), await (await call("picture", { ...choice(), kind, since_s })).blob());
  } catch (error) {
    $("picture").width = 1; // an earlier picture must not stand for this choice
    throw error;
  }
});

const updateTable = latest("table", "table", async () => {
  const { columns, rows, more } = await ask("table", { ...choice(), areas: editor.areas() }).catch((error) => {
    $("table").replaceChildren();
    throw error;
  });
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const lines = rows.map((row) => Object.assign(line("td", columns.map((name) => row[name])), { className: row.too_small === "1" ? "too-small" : "" }));
  $("table").replaceChildren(...(rows.length ? [element("thead", line("th", columns)), element("tbody", ...lines)] : []));
  const notes = [
    rows.length ? "gazeedge aoi writes these rows from the saved areas." : "Draw an area, and choose a participant who saw this stimulus.",
    rows.some((row) => row.too_small === "1") && "Amber areas are too small for that person's accuracy.",
    more && `Only the first ${rows.length} are shown.`,
  ];
  write("table-note", notes.filter(Boolean).join(" "));
});

const updateStimulus = latest("stimulus", "stage-card", async () => {
  sessionStorage.setItem("stimulus", $("stimulus").value);
  $("previous").disabled = $("stimulus").selectedIndex === 0;
  $("next").disabled = $("stimulus").selectedIndex === $("stimulus").length - 1;
  editor.chosen = null;
  showAreas();
  shown = await ask("trials", choice());
  report("file", shown.problem);
  $("stage").style.setProperty("--shape", shown.screen_px[0] / shown.screen_px[1]);
  shapes.show(shown.screen_px);
  for (const box of boxes()) box.parentElement.className = shown.trials.some((trial) => trial.participant === box.value) ? "" : "absent";
  updateParticipants();
});

function updateParticipants() {
  const { participants } = choice();
  $("everyone").checked = participants.length === boxes().length;
  const trials = shown.trials.filter((trial) => participants.includes(trial.participant));
  const several = (trial) => trials.some((other) => other.participant === trial.participant && other.recording !== trial.recording);
  const label = (trial) => `${trial.participant}, trial ${trial.number}${several(trial) ? ` in ${trial.recording}` : ""}`;
  $("trial").replaceChildren(...trials.map((trial) => new Option(label(trial), trial.viewing)));
  updateView();
  updateTable();
}

function updateView() {
  const playing = picked("view") === "plain";
  $("player").hidden = !playing;
  write("caption", CAPTIONS[picked("view")]);
  player.show((playing && shown.trials.find((trial) => `${trial.viewing}` === $("trial").value)) || null);
  shapes.draw();
  updatePicture();
}

const editor = {
  chosen: null,
  tool: () => picked("tool"),
  areas: () => areas.filter((area) => [EVERY_STIMULUS, key($("stimulus").value)].includes(key(area.stimulus))),
  isActive: (area) => picked("view") !== "plain" || ((area.start_s ?? 0) <= player.sinceS && player.sinceS < (area.end_s ?? Infinity)),
  choose(area) {
    this.chosen = area;
    this.areas().forEach((one, index) => $("areas").children[index]?.classList.toggle("chosen", one === area));
    shapes.draw();
  },
  add(corners_px) {
    let number = this.areas().length + 1;
    while (this.areas().some((area) => area.name === `area ${number}`)) number += 1;
    this.chosen = { stimulus: $("stimulus").value || EVERY_STIMULUS, name: `area ${number}`, corners_px, start_s: null, end_s: null };
    areas.push(this.chosen);
    showAreas();
    this.changed();
    $("areas").lastChild.firstChild.select();
  },
  remove(area) {
    [areas, this.chosen] = [areas.filter((other) => other !== area), null];
    showAreas();
    this.changed();
  },
  changed() {
    shapes.draw();
    showSaved();
    updateTable();
  },
};

function showAreas() {
  const field = (area, name, label, properties) =>
    made("input", {
      value: area[name] ?? "",
      ariaLabel: label,
      title: label,
      onfocus: () => editor.choose(area),
      oninput({ target }) {
        area[name] = target.type === "text" ? target.value : target.value === "" ? null : target.valueAsNumber;
        editor.changed();
      },
      ...properties,
    });
  const seconds = { type: "number", min: 0, step: "any" };
  const row = (area) =>
    element(
      "li",
      field(area, "name", area.stimulus === EVERY_STIMULUS ? "Name, on every stimulus" : "Name", {}),
      field(area, "start_s", "From this many seconds into the trial", { ...seconds, placeholder: "from s" }),
      field(area, "end_s", "Until this many seconds into the trial", { ...seconds, placeholder: "to s" }),
      made("button", { className: "danger", ariaLabel: "Delete", title: "Delete", onclick: () => editor.remove(area) }, "×"),
    );
  $("areas").replaceChildren(...editor.areas().map(row));
  editor.choose(editor.chosen);
}

function showSaved() {
  $("save").disabled = !unsaved();
  $("saved").className = `pill ${unsaved() ? "waiting" : saved.revision === "" ? "" : "good"}`;
  write("saved", unsaved() ? "Not saved" : saved.revision === "" ? "No areas yet" : `Saved in ${saved.path}`);
}

async function save() {
  const sent = JSON.stringify(areas);
  $("save").disabled = true;
  try {
    const reply = await ask("save", { areas, revision: saved.revision });
    saved = reply.saved ? { ...saved, areas: sent, revision: reply.revision } : { ...saved, revision: null };
    report("save", !reply.saved && `${saved.path}: was changed by something else. Save again to replace it, or reload to see it.`);
  } catch (error) {
    report("save", `Not saved: ${error.message}`);
  }
  showSaved();
}

function step(by) {
  $("stimulus").selectedIndex += by;
  updateStimulus();
}

const shapes = new Shapes(editor);
const player = new Player(
  () => {
    if (editor.areas().some((area) => area.start_s || area.end_s)) shapes.draw();
    if (shown.is_film) updatePicture();
  },
  (error) => report("picture", error.message),
);

$("stimulus").onchange = updateStimulus;
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("views").onchange = $("trial").onchange = updateView;
$("participants").onchange = updateParticipants;
$("everyone").onchange = () => {
  for (const box of boxes()) box.checked = $("everyone").checked;
  updateParticipants();
};
$("tools").onchange = () => {
  write("hint", HINTS[picked("tool")]);
  shapes.cancel();
};
$("save").onclick = save;
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());

try {
  const overview = await ask("overview");
  areas = overview.areas;
  saved = { areas: JSON.stringify(areas), revision: overview.revision, path: overview.areas_path };
  const remembered = sessionStorage.getItem("stimulus");
  $("stimulus").append(...overview.stimuli.map((name) => new Option(name || "No stimulus", name, false, name === remembered)));
  $("participants").append(...overview.participants.map((value) => element("label", made("input", { type: "checkbox", checked: true, value }), value)));
  write("hint", HINTS[picked("tool")]);
  showSaved();
  updateStimulus();
} catch (error) {
  report("overview", error.message);
}
