// The four small plots. Records that the core sends as arrays are unpacked in the order of their fields.

import { begin, bytesOf, circle, colour, fit, label, panel, path, raster } from "./drawing.js";

const KAPPA = [[15, 118, 110, 0], [20, 150, 140, 170], [45, 212, 191, 240], [225, 255, 250, 255]];
const ERROR_TOPS_DEG = [2, 4, 8, 16];
const POSE_EXTENT_DEG = 30;
const DISTANCE_MM = { near: 350, far: 950 };
const EYE_GAP_MM = 63;

// Rings every `step` degrees around the middle of a box; gives the function that places a point in it.
function dial(pen, box, extent, step) {
  const scale = Math.min(box.w, box.h) / 2 / extent;
  const [x, y] = [box.x + box.w / 2, box.y + box.h / 2];
  path(pen, [[box.x, y], [box.x + box.w, y]], { stroke: colour.line });
  path(pen, [[x, box.y], [x, box.y + box.h]], { stroke: colour.line });
  for (let degrees = step; degrees < extent; degrees += step) {
    circle(pen, x, y, degrees * scale, { stroke: colour.line });
    label(pen, `${degrees}°`, x - 4, y + degrees * scale - 8, "right");
  }
  return (right, up) => [x + right * scale, y - up * scale];
}

export function drawKappa(canvas, kappa, means) {
  const { pen, width, height } = begin(canvas);
  const box = { x: 0, y: 0, w: width, h: height };
  panel(pen, box, () => {
    if (!kappa) return label(pen, "Nothing yet", width / 2, height / 2);
    const reach = Math.max(...kappa.mean_deg.map((mean, axis) => Math.abs(mean) + 3 * kappa.sd_deg[axis]));
    const step = Math.min(3, Math.ceil(reach / 3));
    const place = dial(pen, box, 3.4 * step, step);
    const [left, top] = place(-kappa.extent_deg, kappa.extent_deg);
    const side = width - 2 * left;
    path(pen, means.map((mean) => place(...mean)), { stroke: `${colour.violet}aa`, width: 1.2 });
    pen.drawImage(raster(bytesOf(kappa.cells), kappa.side, 255, KAPPA), left, top, side, side);
  });
}

export function drawErrors(canvas, { click_errors: clicks, true_errors: truth }, now) {
  const { pen, width, height } = begin(canvas);
  const box = { x: 26, y: 6, w: width - 30, h: height - 26 };
  const all = [...clicks, ...truth];
  const span = Math.max(20, ...all.map(({ host_s }) => now - host_s));
  const usual = clicks.map(({ error_deg }) => error_deg).sort((a, b) => a - b)[clicks.length >> 1] ?? 0;
  const highest = Math.max(2 * usual, ...truth.map(({ error_deg }) => error_deg));
  const top = ERROR_TOPS_DEG.find((degrees) => degrees >= highest) ?? ERROR_TOPS_DEG.at(-1);
  const level = (degrees) => box.y + box.h * (1 - Math.min(degrees / top, 1));
  const place = ({ host_s, error_deg }) => [box.x + box.w * (1 - (now - host_s) / span), level(error_deg)];
  for (const degrees of [0, top / 2, top]) {
    path(pen, [[box.x, level(degrees)], [box.x + box.w, level(degrees)]], { stroke: colour.line });
    label(pen, `${degrees}°`, box.x - 6, level(degrees), "right");
  }
  label(pen, span < 120 ? `${Math.round(span)} s ago` : `${Math.round(span / 60)} min ago`, box.x, height - 7, "left");
  label(pen, "now", box.x + box.w, height - 7, "right");
  if (!all.length) label(pen, "No clicks yet", box.x + box.w / 2, level(top / 4));
  if (truth.length) {
    const line = truth.map(place);
    path(pen, [[line[0][0], level(0)], ...line, [line.at(-1)[0], level(0)]], { fill: `${colour.teal}1f` });
    path(pen, line, { stroke: colour.teal, width: 2 });
  }
  for (const click of clicks) {
    circle(pen, ...place(click), 3, click.error_deg > top ? { stroke: colour.amber } : { fill: colour.amber });
  }
}

// `faces` are boxes in the camera's image, drawn with their numbers.
export function drawHead(canvas, head, camera, faces) {
  const { pen, width, height } = begin(canvas);
  const box = { x: 0, y: 0, w: width, h: faces.length ? height : height - 36 };
  const view = fit(camera.size_px[0] / camera.size_px[1], box.w, box.h);
  panel(pen, view, () => {
    pen.setLineDash([3, 5]);
    pen.beginPath();
    pen.roundRect(view.x + 0.15 * view.w, view.y + 0.15 * view.h, 0.7 * view.w, 0.7 * view.h, 10);
    pen.stroke();
    pen.setLineDash([]);
    faces.forEach((face, index) => drawFaceBox(pen, view, camera, face, index + 1));
    if (faces.length) return;
    if (!head) return label(pen, "No face", width / 2, box.h / 2);
    const gap = ((EYE_GAP_MM * camera.focal_px) / head.distance_mm / camera.size_px[0]) * view.w;
    const inside = Math.max(Math.abs(head.across - 0.5), Math.abs(head.down - 0.5)) < 0.35;
    drawFace(pen, view.x + (1 - head.across) * view.w, view.y + head.down * view.h, gap, head.roll_deg ?? 0, inside);
  });
  if (faces.length) return; // their buttons take the room of the distance scale
  const along = (mm) => 6 + (width - 12) * Math.min(1, Math.max(0, (mm - DISTANCE_MM.near) / (DISTANCE_MM.far - DISTANCE_MM.near)));
  path(pen, [[6, height - 22], [width - 6, height - 22]], { stroke: colour.line, width: 4 });
  for (const mm of [450, 650, 850]) label(pen, `${mm / 10} cm`, along(mm), height - 7);
  if (head) circle(pen, along(head.distance_mm), height - 22, 5, { fill: colour.teal });
}

function drawFaceBox(pen, view, camera, { x, y, width, height, followed }, number) {
  const scale = view.w / camera.size_px[0];
  const [left, top] = [view.x + view.w - (x + width) * scale, view.y + y * scale];
  pen.strokeStyle = pen.fillStyle = followed ? colour.teal : colour.muted;
  pen.strokeRect(left, top, width * scale, height * scale);
  pen.textAlign = "left";
  pen.fillText(number, Math.max(left, view.x) + 4, Math.max(top, view.y) + 9);
}

function drawFace(pen, x, y, gap, rollDeg, inside) {
  const tone = inside ? colour.teal : colour.amber;
  pen.translate(x, y);
  pen.rotate((-rollDeg * Math.PI) / 180);
  pen.beginPath();
  pen.ellipse(0, 0.1 * gap, 1.15 * gap, 1.55 * gap, 0, 0, 2 * Math.PI);
  pen.fillStyle = `${tone}1a`;
  pen.strokeStyle = `${tone}88`;
  pen.fill();
  pen.stroke();
  for (const side of [-0.5, 0.5]) circle(pen, side * gap, 0, 0.14 * gap, { fill: tone });
}

export function drawPoses(canvas, clusters, head) {
  const { pen, width, height } = begin(canvas);
  const box = { x: 0, y: 0, w: width, h: height };
  panel(pen, box, () => {
    const place = dial(pen, box, POSE_EXTENT_DEG, 10);
    for (const { pose: [, yaw, pitch], samples } of clusters) {
      const look = { fill: `${colour.violet}40`, stroke: colour.violet };
      circle(pen, ...place(-yaw, -pitch), Math.min(22, 4 + 1.5 * Math.sqrt(samples)), look);
    }
    if (head && head.yaw_deg !== null) {
      circle(pen, ...place(-head.yaw_deg, -head.pitch_deg), 4.5, { fill: "#fff", stroke: colour.well, width: 2 });
    }
  });
}
