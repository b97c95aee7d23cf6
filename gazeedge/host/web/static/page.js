// Keeps the page in step with the companion. Text from outside is only ever set as text.

import { call, follow, token } from "./api.js";
import { facesIn, showCamera } from "./camera.js";
import { controlFailure, showControls } from "./controls.js";
import { $, element, list, quoted, showPicture, sleep, write } from "./dom.js";
import { setClock, showMarkers } from "./markers.js";
import { drawErrors, drawHead, drawKappa, drawPoses } from "./plots.js";
import { ScreenView } from "./screen.js";
import { describe } from "./statuses.js";

const RETRY_MS = 1000;
const SILENCE_MS = 3000; // the companion sends its state four times a second
const EYE_VIEW_INTERVAL_MS = 80;
const STALE_S = 1;
const KAPPA_TRAIL = 120;
const SOURCES = { simulator: "Simulated person", capture: "Playing a capture" };
const REOPEN = "Run “gazeedge page” to open the page of the companion that is running now.";
const SILENT = "The companion does not answer, so nothing here is current. It may be suspended. “gazeedge pause” still turns the camera off.";

let view = new ScreenView();
let [state, recent, gaze, head, lost, silence] = [null, null, null, null, null, 0];
let kappaMeans = [];

// The pill's text and tone, and what they mean.
function headline() {
  if (lost) return ["No companion", "bad", ""];
  if (state.orders.some((order) => order.kind === "pause" && order.state === "pending")) {
    return ["Pausing…", "waiting", "Nothing is recorded. The device has not yet confirmed that its camera is off."];
  }
  if (state.paused) return ["Paused", "waiting", "The camera is off, and nothing is recorded."];
  if (state.off_hours) return ["Outside hours", "", "The study records nothing at this time."];
  if (!state.connected) return ["No device", "bad", ""];
  if (!state.hello?.rig) return ["Not set up", "bad", ""];
  if (state.excluded) return ["Not recording", "", "A program that the study excludes is in front."];
  if (state.outage) return ["Not recording", "bad", ""];
  if (!gaze) return ["No frames", "waiting", ""];
  const holder = state.freeze_leases ? "A script has frozen learning" : "Learning is frozen";
  if (state.frozen && gaze.status === "learning") return ["Frozen, coarse", "waiting", `${holder}, so gaze stays coarse.`];
  if (state.frozen && gaze.status === "tracking") return ["Tracking, frozen", "good", `${holder}. Gaze goes on as it was learnt.`];
  return describe(gaze.status);
}

function showNotices() {
  const texts = [lost, controlFailure(), ...(lost ? [] : state.notices)].filter(Boolean);
  list("notices", texts.map((text) => element("li", quoted(text))));
}

function radiusText({ size_px, size_mm }) {
  if (!gaze?.radius95_px) return "–";
  const pixels = `${Math.round(gaze.radius95_px)} px`;
  if (!gaze.eye_mm) return pixels;
  const radians = Math.atan2((gaze.radius95_px * size_mm[0]) / size_px[0], gaze.eye_mm[2]);
  return `${((180 * radians) / Math.PI).toFixed(1)}°, ${pixels}`;
}

function showGaze() {
  const [text, tone, meaning] = headline();
  write("meaning", meaning);
  write("status", text);
  $("status").className = `pill ${tone}`;
  write("company", gaze?.visitor ? "Not the enrolled participant." : gaze?.second_face ? "A second face is in view." : "");
  write("distance", head ? `${Math.round(head.distance_mm / 10)} cm` : "–");
  const rig = state?.hello?.rig;
  if (!rig) return;
  write("radius", radiusText(rig.screen));
  view.drawGaze($("screen"), rig.screen.size_px, text);
  drawHead($("head"), head, rig.camera, lost ? [] : facesIn(state));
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
  showControls(state);
  showCamera(state);
  showLearning(device?.diagnostics);
  if (hello?.rig) view.drawMaps($("maps"), hello.rig.screen.size_px, $("show-heat").checked, $("show-saliency").checked);
}

function showLearning(learnt) {
  const kappa = learnt?.kappa;
  if (learnt && !learnt.fixations_learnt && !learnt.clicks_learnt) kappaMeans = [];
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

// Nothing that was true a while ago is shown as true now.
function showLost(reason) {
  lost = reason;
  write("link", "Unknown");
  for (const id of ["rate", "temperature", "recording"]) write(id, "–");
  showControls(null);
  showCamera(null);
  loseGaze();
  showNotices();
  redrawSoon();
}

function onUpdate(update) {
  clearTimeout(silence);
  silence = setTimeout(showLost, SILENCE_MS, SILENT);
  if (update.state && state && update.state.participant !== state.participant) {
    view = view.withoutGaze();
    kappaMeans = [];
    loseGaze();
  }
  if (update.saliency) view.setSaliency(update.saliency);
  if (update.markers) showMarkers(update.markers);
  if (update.state) {
    ({ state, recent } = update);
    lost = null;
    setClock(state.host_s);
    showState();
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

$("open-eyes").onclick = showEyes;
$("open-gaze").onclick = () => open("/static/show.html"); // the new tab inherits the token
$("open-getters").onclick = () => open("/static/validate.html?getters");

// A browser allows six connections to one server. So hidden tabs give theirs up to a new one, or its controls would hang.
const tabs = new BroadcastChannel("live");
let stream = new AbortController();
tabs.onmessage = () => document.hidden && stream.abort();
tabs.postMessage("opened");

for (;;) {
  if (token) await follow("updates", onUpdate, stream.signal).catch((error) => console.warn(error));
  clearTimeout(silence);
  if (stream.signal.aborted) {
    while (document.hidden) await sleep(RETRY_MS);
    stream = new AbortController();
    continue;
  }
  showLost(`${state ? "The companion has stopped." : "This address does not have the companion's key."} ${REOPEN}`);
  await sleep(RETRY_MS);
}
