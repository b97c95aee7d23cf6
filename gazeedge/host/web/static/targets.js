// The validation's targets. Each starts large, and shrinks to draw the eyes to its centre.

import { $ } from "./dom.js";

const CHIMES_HZ = [[523, 659, 784], [784, 659, 880], [587, 784, 988], [880, 698, 523]];
const NOTE_S = 0.16;

let [shown, audio] = [0, null];

function chime(notes) {
  audio ??= new AudioContext();
  notes.forEach((frequency, index) => {
    const [tone, loudness] = [new OscillatorNode(audio, { type: "triangle", frequency }), new GainNode(audio)];
    const start = audio.currentTime + index * NOTE_S;
    loudness.gain.setValueAtTime(0.2, start).exponentialRampToValueAtTime(0.001, start + 3 * NOTE_S);
    tone.connect(loudness).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 3 * NOTE_S);
  });
}

// It goes on turning about its centre once it is small, which holds a child's gaze without moving it.
function showGetter(settleMs) {
  const figures = [...$("getter").children];
  figures.forEach((figure, index) => figure.classList.toggle("shown", index === shown % figures.length));
  $("getter").classList.add("shown");
  for (const animation of $("getter").getAnimations()) animation.cancel();
  $("getter").animate({ scale: [1, 4, 2.8, 4, 1] }, { duration: 0.85 * settleMs, easing: "ease-in-out" });
  $("getter").animate({ rotate: ["0turn", `${shown % 2 ? 1 : -1}turn`] }, { duration: 1400, iterations: Infinity });
  chime(CHIMES_HZ[shown++ % CHIMES_HZ.length]);
}

export function showTarget({ across, down, diameter, settle_s, animated }) {
  const target = $(animated ? "getter" : "dot");
  Object.assign(target.style, { left: `${100 * across}%`, top: `${100 * down}%`, width: `${100 * diameter}%` });
  if (animated) return showGetter(1000 * settle_s);
  target.hidden = false;
  target.animate({ scale: [4, 1] }, { duration: 700 * settle_s, easing: "ease-out" });
}
