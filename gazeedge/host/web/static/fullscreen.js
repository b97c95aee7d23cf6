// What the full-screen pages share: getting the window accepted by the companion, and noticing when it no longer fits.

import { call, token } from "./api.js";
import { $, quoted, sleep } from "./dom.js";

const CHECK_MS = 750; // the companion needs two screenshots to see where the page is now
const REPAINT_MS = 200;
const NO_KEY = "This page has no key. Open the address that the command printed.";

export const isFull = () => Boolean(document.fullscreenElement) || matchMedia("(display-mode: fullscreen)").matches;
const measured = () => ({
  full_screen: isFull() && !document.hidden && visualViewport.scale === 1,
  page: [innerWidth, innerHeight],
  monitor: [screen.width, screen.height],
  pixel_ratio: devicePixelRatio,
});
// Two monitors may be alike in all but their place.
const placement = () => JSON.stringify([measured(), screenX, screenY]);

export function tell(error) {
  $("problem").textContent = quoted(error.message);
}

export const leaveFullScreen = () => document.fullscreenElement && document.exitFullscreen();

$("enter").addEventListener("click", () => document.documentElement.requestFullscreen().catch(tell));

// One check by the call `name`: its reply and a test that the window is unchanged since, or null if it was refused.
export async function check(name) {
  const before = placement();
  await sleep(CHECK_MS);
  $("enter").hidden = isFull();
  if (!token) return tell(new Error(NO_KEY)) ?? null;
  if (!isFull() || document.hidden || placement() !== before) return null;
  try {
    const reply = await (await call(name, measured())).json();
    $("problem").textContent = "";
    return { reply, holds: () => placement() === before };
  } catch (error) {
    return tell(error) ?? null;
  }
}

// Runs `work(signal)` with the body in `classes`, and aborts it when the accepted window changes or Esc is pressed.
export async function whileFitting({ holds }, classes, work) {
  const [stream, listeners] = [new AbortController(), new AbortController()];
  const leave = () => document.body.classList.remove(...classes);
  const stop = () => {
    leave();
    setTimeout(() => stream.abort(), REPAINT_MS); // the companion looks at the screen again as soon as it is told
  };
  const timer = setInterval(() => holds() || stop(), 100);
  addEventListener("keydown", (event) => event.key === "Escape" && stop(), { signal: listeners.signal });
  document.body.classList.add(...classes);
  try {
    await work(stream.signal);
  } catch (error) {
    if (!stream.signal.aborted) tell(error);
  } finally {
    clearInterval(timer);
    listeners.abort();
    leave();
  }
}
