// The validation: it draws the targets that the companion sends, and then the result.
// `gazeedge validate` asks for one. With "?getters" in its address, the page itself asks for attention getters.

import { call, follow } from "./api.js";
import { $, write } from "./dom.js";
import { begin, circle, colour, label, path } from "./drawing.js";
import { check, isFull, leaveFullScreen, tell, whileFitting } from "./fullscreen.js";
import { showTarget } from "./targets.js";

const ownRequest = new URLSearchParams(location.search).has("getters");
const STOPPED = `The validation was stopped. ${ownRequest ? "Reload this page" : "Run “gazeedge validate”"} to start again.`;
const PLACE_WINDOW = $("advice").textContent;

const degrees = (value) => (value === null ? "–" : `${value.toFixed(2)}°`);

function drawLooks({ screen, looks }) {
  const { pen, width, height } = begin($("looks"));
  const place = ([x, y]) => [(x / screen.size_px[0]) * width, (y / screen.size_px[1]) * height];
  pen.font = pen.font.replace("11px", "14px");
  for (const { target, eyes, left_out } of looks) {
    const [[x, y], { gaze_px, mean_px, quality }] = [place(target.slice(2)), eyes.both];
    for (const point of gaze_px.filter(Boolean)) circle(pen, ...place(point), 2, { fill: `${colour.teal}80` });
    if (mean_px) path(pen, [[x, y], place(mean_px)], { stroke: colour.amber, width: 2 });
    circle(pen, x, y, 9, { stroke: colour.text, width: 2 });
    label(pen, left_out ?? (mean_px ? degrees(quality.accuracy_deg) : "no gaze"), x, y + 44);
  }
}

function showResult({ result, taught }) {
  const { accuracy_deg, rms_s2s_deg, std_deg, loss_percent } = result.means.both;
  const counted = result.looks.filter((look) => !look.left_out).length;
  write("accuracy", degrees(accuracy_deg));
  write("rms", degrees(rms_s2s_deg));
  write("std", degrees(std_deg));
  write("loss", counted ? `${loss_percent.toFixed(1)}%` : "–");
  const teaching = taught === null ? "" : ` ${taught} others were taught.`;
  write("counted", `From ${counted} of ${result.looks.length} targets, none of which taught.${teaching}`);
  $("figures").classList.toggle("centred", accepted.reply.animated);
  $("card").hidden = true;
  $("result").hidden = false;
  new ResizeObserver(() => drawLooks(result)).observe($("looks"));
}

function showEnd(error) {
  $("choices").hidden = true;
  write("advice", "");
  tell(error);
}

// The companion holds off learning while the stream is open. So the result keeps it open only while it is in front.
async function run({ holds }) {
  showEnd(new Error(STOPPED));
  const take = ({ dot, outcome, problem }) => {
    if (dot) {
      showTarget(dot);
      return requestAnimationFrame(() => call("validation-drawn").catch(tell));
    }
    document.body.classList.remove("running", "measuring");
    if (outcome) showResult(outcome);
    else tell(new Error(problem));
  };
  const inFront = () => holds() && ($("result").hidden || document.hasFocus());
  await whileFitting({ holds: inFront }, ["running", "measuring"], (signal) => follow("validation", take, signal));
  write("teaches", "This page no longer holds off learning. Close this tab.");
}

let [accepted, pressed, ended] = [null, false, null];

function stopAtCard() {
  if (ended) return;
  showEnd((ended = new Error(STOPPED)));
  call("validation-stop").catch(tell);
}

// Browsers keep the Esc that leaves the full screen to themselves. A refused window must leave it to be moved.
const atCard = new AbortController();
const onEscape = () => (isFull() && !accepted ? null : stopAtCard());
addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && onEscape(), { signal: atCard.signal });
addEventListener("fullscreenchange", () => accepted && !isFull() && stopAtCard(), { signal: atCard.signal });
addEventListener("keydown", ({ key }) => key === "Escape" && leaveFullScreen());
$("start").addEventListener("click", () => (pressed = $("start").hidden = true));

if (ownRequest) {
  write("title", "Attention getters");
  call("validate", { calibrate: true, animated: true }).catch((error) => atCard.signal.aborted || (ended ??= error));
}

// Start takes effect after one more check of the window.
for (;;) {
  accepted = await check("validation-ready");
  if (ended || (accepted && pressed)) break;
  [pressed, $("start").hidden] = [false, !accepted];
  if (accepted) {
    const task = accepted.reply.animated ? "Pictures with a chime will draw the child's eyes." : "Look at the centre of each dot until it moves.";
    write("advice", `${task} It takes ${Math.round(accepted.reply.seconds)} seconds.`);
    $("start").focus();
  } else write("advice", PLACE_WINDOW);
}
atCard.abort();
if (ended) showEnd(ended);
else await run(accepted);
