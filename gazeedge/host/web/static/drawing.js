// What the plots share.

const style = getComputedStyle(document.documentElement);
export const colour = Object.fromEntries(
  ["well", "line", "text", "muted", "teal", "amber", "violet"].map((name) => [
    name,
    style.getPropertyValue(`--${name}`).trim(),
  ]),
);

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

// A cleared context that draws in CSS pixels, and its size.
export function begin(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  pen.lineJoin = pen.lineCap = "round";
  return { pen, width, height };
}

// The largest box of that shape in the middle of an area.
export function fit(aspect, width, height) {
  const w = Math.min(width, height * aspect);
  return { x: (width - w) / 2, y: (height - w / aspect) / 2, w, h: w / aspect };
}

// Paints a dark panel, and clips to it while `draw` runs.
export function panel(pen, box, draw) {
  pen.save();
  pen.beginPath();
  pen.roundRect(box.x + 0.5, box.y + 0.5, box.w - 1, box.h - 1, 8);
  paint(pen, { fill: colour.well, stroke: colour.line });
  pen.clip();
  draw();
  pen.restore();
}

function paint(pen, { fill, stroke, width = 1 }) {
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  if (stroke) {
    pen.strokeStyle = stroke;
    pen.lineWidth = width;
    pen.stroke();
  }
}

export function circle(pen, x, y, radius, look) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  paint(pen, look);
}

export function path(pen, points, look) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  paint(pen, look);
}

export function label(pen, text, x, y, align = "center") {
  pen.fillStyle = colour.muted;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

// A small canvas of row-major `values`, each coloured along `ramp`, a list of [r, g, b, a], from zero to `peak`.
export function raster(values, columns, peak, ramp) {
  const image = new ImageData(columns, values.length / columns);
  values.forEach((value, index) => {
    const place = Math.min(value / peak, 1) * (ramp.length - 1);
    const step = Math.min(Math.floor(place), ramp.length - 2);
    for (let channel = 0; channel < 4; channel++) {
      const [low, high] = [ramp[step][channel], ramp[step + 1][channel]];
      image.data[4 * index + channel] = low + (high - low) * (place - step);
    }
  });
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
