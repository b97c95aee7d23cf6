// The marker box and its list. Each marker is stamped when it is typed, and sent in order until it is answered.

import { call, Unreachable } from "./api.js";
import { $, element, list, sentence, sleep } from "./dom.js";

const MAX_CHARACTERS = 10_000;
const RETRY_MS = 1000;

let [stored, own] = [[], []]; // the companion's list, and those from this page that are not in it
let [hostAtZeroS, sending] = [null, Promise.resolve()];

// A late message makes the companion's clock seem behind, so the estimate rises at once and falls slowly.
export function setClock(hostS) {
  const seenS = hostS - performance.now() / 1000;
  hostAtZeroS = Math.max(seenS, (hostAtZeroS ?? seenS) - 0.001);
}

export function showMarkers(markers = stored) {
  stored = markers;
  own = own.filter((mine) => !stored.some(({ t_s, text }) => text === mine.text && Math.abs(t_s - mine.t_s) < 1e-4));
  const rows = [...stored, ...own].sort((a, b) => a.t_s - b.t_s).map(({ t_s, text, note, refused }) => {
    const time = new Date(1000 * t_s).toLocaleTimeString([], { hourCycle: "h23" });
    const row = element("li", element("time", time), text, ...(note ? [element("em", note)] : []));
    row.classList.toggle("refused", Boolean(refused));
    return row;
  });
  list("markers", rows.reverse());
}

async function send(marker) {
  const request = { text: marker.text, t_s: marker.t_s, key: crypto.randomUUID() };
  for (;;) {
    try {
      const { problem } = await (await call("mark", request)).json();
      if (problem) throw new Error(problem);
      own = own.filter((mine) => mine !== marker);
      break;
    } catch (error) {
      const refused = !(error instanceof Unreachable);
      Object.assign(marker, { refused, note: refused ? sentence(error.message) : "Waiting for the companion…" });
      if (refused) break;
      showMarkers();
      await sleep(RETRY_MS);
    }
  }
  showMarkers();
}

$("marker").oninput = () => {
  const count = [...$("marker").value].length;
  $("marker").setCustomValidity(count > MAX_CHARACTERS ? `A marker may have ${MAX_CHARACTERS} characters, and this has ${count}.` : "");
};

// The box is emptied at once, so a second click finds nothing, and what is typed next is not lost.
$("marker-form").onsubmit = (event) => {
  event.preventDefault();
  if (!$("marker").value.trim() || hostAtZeroS === null) return;
  const marker = { t_s: hostAtZeroS + performance.now() / 1000, text: $("marker").value, note: "Sending…" };
  $("marker").value = "";
  own.push(marker);
  showMarkers();
  sending = sending.then(() => send(marker));
};

addEventListener("beforeunload", (event) => own.some((mine) => !mine.refused) && event.preventDefault());
