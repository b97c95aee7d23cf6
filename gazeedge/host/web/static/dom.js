// What the pages share. Text from outside is only ever set as text.

export const $ = (id) => document.getElementById(id);

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// Messages that also go to a terminal have their commands in backticks.
export const quoted = (text) => text.replace(/`([^`]*)`/g, "“$1”");

export const sentence = (text) => text.charAt(0).toUpperCase() + quoted(text.slice(1)) + (/[.!?…]$/.test(text) ? "" : ".");

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Leaves a list alone while it says the same, so that a selection or a click in it survives.
export function list(id, rows) {
  if (rows.map((row) => row.textContent).join("") !== $(id).textContent) $(id).replaceChildren(...rows);
}

// Shows a JPEG at its own size, and gives the pen to draw over it.
export async function showPicture(canvas, blob) {
  const picture = await createImageBitmap(blob);
  [canvas.width, canvas.height] = [picture.width, picture.height];
  const pen = canvas.getContext("2d");
  pen.drawImage(picture, 0, 0);
  picture.close();
  return pen;
}
