// Talking to the companion. The token comes in the address's fragment, which browsers never send, and is kept for
// this tab alone: a cookie would also go to every other server on this machine.

if (location.hash) {
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
}
addEventListener("hashchange", () => location.reload());

export const token = sessionStorage.getItem("token");

// No answer came, so the request may or may not have arrived.
export class Unreachable extends Error {
  constructor() {
    super("gazeedge does not answer. It may have been stopped.");
  }
}

// Browsers report every network failure as a TypeError, in words such as "Failed to fetch".
function inWords(error) {
  throw error instanceof TypeError ? new Unreachable() : error;
}

async function request(name, options) {
  const response = await fetch(`/api/${name}`, { headers: { Authorization: `Bearer ${token}` }, ...options }).catch(inWords);
  if (response.ok) return response;
  const reason = await response.text().catch(inWords);
  throw new Error(response.status < 500 ? reason : "gazeedge met a fault of its own. Its terminal or log has the details.");
}

// Gives the whole reply, as a Response. It has no time limit: a program that is only held up will still act on it.
export async function call(name, body = {}) {
  const response = await request(name, { method: "POST", body: JSON.stringify(body) });
  return new Response(await response.blob().catch(inWords));
}

// Calls `onMessage` with each line of a stream, until the stream ends or `signal` aborts it.
export async function follow(name, onMessage, signal) {
  const reader = (await request(name, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch(inWords);
  let rest = "";
  for (let part = await read(); !part.done; part = await read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line) onMessage(JSON.parse(line));
  }
}
