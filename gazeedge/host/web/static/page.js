// Keeps the page in step with the companion. Text from outside is only ever set as text.

import { call, follow, token } from "./api.js";
import { $, element, list, showPicture, sleep, write } from "./dom.js";
import { drawErrors, drawHead, drawKappa, drawPoses } from "./plots.js";
import { ScreenView } from "./screen.js";

const RETRY_MS = 1000;
const FAILURE_SHOWN_MS = 8000;
const EYE_VIEW_INTERVAL_MS = 80;
const STALE_S = 1;
const KAPPA_TRAIL = 120;
const STATUSES = {
  tracking: ["Tracking", "good"],
  learning: ["Learning", "waiting"],
  no_face: ["Nobody in view", ""],
  no_pupil: ["Eyes hidden", ""],
  no_glints: ["No glints", "waiting"],
  untaught: ["Too little learnt", "waiting"],
  off_screen: ["Looking away", ""],
};
const SOURCES = { simulator: "Simulated person", capture: "Playing a capture" };

const view = new ScreenView();
let [state, recent, gaze, head, lost, failure] = [null, null, null, null, null, null];
let kappaMeans = [];

function headline() {
  if (lost) return ["No companion", "bad"];
  if (state.paused) return ["Paused", "waiting"];
  if (state.off_hours) return ["Outside hours", ""];
  if (!state.connected) return ["No device", "bad"];
  if (!state.hello?.rig) return ["Not set up", "bad"];
  return gaze ? STATUSES[gaze.status] : ["No frames", "waiting"];
}

function showNotices() {
  const texts = [lost, failure, ...(lost ? [] : (state?.notices ?? []))].filter(Boolean);
  list("notices", texts.map((text) => element("li", text)));
}

function radiusText({ size_px, size_mm }) {
  if (!gaze?.radius95_px) return "–";
  const pixels = `${Math.round(gaze.radius95_px)} px`;
  if (!gaze.eye_mm) return pixels;
  const radians = Math.atan2((gaze.radius95_px * size_mm[0]) / size_px[0], gaze.eye_mm[2]);
  return `${((180 * radians) / Math.PI).toFixed(1)}°, ${pixels}`;
}

function showGaze() {
  const [text, tone] = headline();
  write("status", text);
  $("status").className = `pill ${tone}`;
  write("company", gaze?.visitor ? "Not the enrolled participant." : gaze?.second_face ? "A second face is in view." : "");
  write("distance", head ? `${Math.round(head.distance_mm / 10)} cm` : "–");
  const rig = state?.hello?.rig;
  if (!rig) return;
  write("radius", radiusText(rig.screen));
  view.drawGaze($("screen"), rig.screen.size_px, text);
  drawHead($("head"), head, rig.camera);
}

function showState() {
  const { device, hello, recording } = state;
  write("link", state.connected ? "Connected" : "Down");
  write("rate", device ? `${device.frame_rate_hz.toFixed(0)} Hz` : "–");
  $("rate").title = device ? `${device.dropped_frames} frames dropped` : "";
  write("temperature", device?.temperature_c == null ? "–" : `${device.temperature_c.toFixed(0)} °C`);
  write("participant", state.participant ?? "Guest");
  write("recording", recording?.split(/[\\/]/).at(-1) ?? "Off");
  $("recording").title = recording ?? "";
  write("source", SOURCES[hello?.source] ?? "");
  $("source").hidden = !$("source").textContent;
  write("evidence", `Saliency and clicks: ${state.evidence.source || "not being sampled"}`);
  write("pause", state.paused ? "Resume" : "Pause");
  write("freeze", state.frozen ? "Resume learning" : "Freeze learning");
  $("pause").classList.toggle("engaged", Boolean(state.paused));
  $("freeze").classList.toggle("engaged", state.frozen);
  showLearning(device?.diagnostics);
  if (hello?.rig) view.drawMaps($("maps"), hello.rig.screen.size_px, $("show-heat").checked, $("show-saliency").checked);
}

function showLearning(learnt) {
  const kappa = learnt?.kappa;
  if (kappa && String(kappa.mean_deg) !== String(kappaMeans.at(-1))) {
    kappaMeans = [...kappaMeans.slice(-KAPPA_TRAIL), kappa.mean_deg];
  }
  drawKappa($("kappa"), kappa, kappaMeans);
  write("kappa-spread", kappa ? `± ${Math.hypot(...kappa.sd_deg).toFixed(2)}°` : "–");
  if (learnt) write("kappa-foot", `From ${learnt.fixations_learnt} fixations, ${learnt.clicks_learnt} clicks`);
  drawPoses($("poses"), learnt?.clusters ?? [], head);
  write("cluster-count", learnt ? String(learnt.clusters.length) : "–");
  const error = recent.true_errors.at(-1)?.error_deg ?? learnt?.click_error_deg;
  write("error-now", error == null ? "–" : `${error.toFixed(2)}°`);
  $("truth-key").hidden = !recent.true_errors.length;
  drawErrors($("error"), recent, state.host_s);
}

function showMarkers() {
  const time = (seconds) => new Date(1000 * seconds).toLocaleTimeString([], { hourCycle: "h23" });
  const rows = recent.markers.map(({ t_s, text }) => element("li", element("time", time(t_s)), text)).reverse();
  list("markers", rows);
}

function onUpdate(update) {
  lost = null;
  if (update.saliency) view.setSaliency(update.saliency);
  if (update.state) {
    ({ state, recent } = update);
    showState();
    showMarkers();
    showNotices();
  }
  if (update.gaze && state.hello?.rig) {
    for (gaze of update.gaze) view.add(gaze, state.hello.rig.screen.size_px);
    head = update.head ?? null;
  } else if (gaze && state.host_s - gaze.t_s > STALE_S) {
    loseGaze();
  }
  redrawSoon();
}

function loseGaze() {
  gaze = head = null;
  view.lose();
}

let frame = 0;
function redrawSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(showGaze);
}

async function act(name, body) {
  try {
    await call(name, body);
    return true;
  } catch (error) {
    failure = `Could not ${name}: ${error.message}`;
    showNotices();
    setTimeout(() => (failure = null), FAILURE_SHOWN_MS);
    return false;
  }
}

async function showEyes() {
  const canvas = $("eyes");
  $("eye-dialog").showModal();
  while ($("eye-dialog").open) {
    try {
      if (!document.hidden) {
        await showPicture(canvas, await (await call("eye-view")).blob());
        write("eye-note", "Live. Turn the lens until the glints are smallest.");
      }
    } catch (error) {
      canvas.getContext("2d").reset();
      write("eye-note", error.message);
      await sleep(RETRY_MS);
    }
    await sleep(EYE_VIEW_INTERVAL_MS);
  }
  canvas.getContext("2d").reset();
}

$("pause").onclick = () => act("pause", { on: !state.paused });
$("freeze").onclick = () => act("freeze", { on: !state.frozen });
$("reset").onclick = () => {
  $("reset-dialog").returnValue = "";
  $("reset-dialog").showModal();
};
$("reset-dialog").onclose = async () => {
  if ($("reset-dialog").returnValue && (await act("reset"))) kappaMeans = [];
};
$("open-eyes").onclick = showEyes;
$("open-gaze").onclick = () => open("/static/show.html"); // the new tab inherits the token
$("marker-form").onsubmit = async (event) => {
  event.preventDefault();
  if (await act("mark", { text: $("marker").value })) $("marker").value = "";
};

// A browser allows six connections to one server. So hidden tabs give theirs up to a new one, or its controls would hang.
const tabs = new BroadcastChannel("live");
let stream = new AbortController();
tabs.onmessage = () => document.hidden && stream.abort();
tabs.postMessage("opened");

for (;;) {
  const reopen = "Run “gazeedge page” to open the page of the companion that is running now.";
  if (token) await follow("updates", onUpdate, stream.signal).catch((error) => console.warn(error));
  if (stream.signal.aborted) {
    while (document.hidden) await sleep(RETRY_MS);
    stream = new AbortController();
    continue;
  }
  lost = `${state ? "The companion has stopped." : "This address does not have the companion's key."} ${reopen}`;
  loseGaze();
  showNotices();
  redrawSoon();
  await sleep(RETRY_MS);
}
