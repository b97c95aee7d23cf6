// Talking to the companion. The token comes in the address's fragment, which browsers never send, and is kept for
// this tab alone: a cookie would also go to every other server on this machine.

if (location.hash) {
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
}
addEventListener("hashchange", () => location.reload());

export const token = sessionStorage.getItem("token");

export async function call(name, body = {}) {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Calls `onMessage` with each line of a stream, until the stream ends or `signal` aborts it.
export async function follow(name, onMessage, signal) {
  const response = await fetch(`/api/${name}`, { headers: { Authorization: `Bearer ${token}` }, signal });
  if (!response.ok) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line) onMessage(JSON.parse(line));
  }
}
