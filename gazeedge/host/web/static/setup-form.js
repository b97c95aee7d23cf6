// Set-up's measurements. Every entry goes to the program as it is typed, which checks it and keeps it.

import { $, element, list } from "./dom.js";
import { act, button, enter, progress, refresh, tell, unsent } from "./setup-progress.js";

const TYPING_MS = 700; // half a number is not yet a mistake

const fields = [...document.querySelectorAll(".field [name]")];
let typedAt = 0;
let insisting = false;

export const problemsIn = (section) => fields.filter((field) => section.contains(field) && progress.form.problems[field.name]);

// Once Next has been refused, empty entries and the one being typed are marked too.
export function insist(on) {
  insisting = on;
  if (on) typedAt = 0;
}

export function showFields() {
  const { entries, form, changed_from } = progress;
  for (const field of fields) {
    const focused = field === document.activeElement;
    if (!focused && !(field.name in unsent)) field.value = entries[field.name];
    const typing = field.name in unsent || (focused && performance.now() - typedAt < TYPING_MS);
    const problem = (field.value || insisting) && !typing && form.problems[field.name];
    const was = changed_from[field.name] && `It was ${changed_from[field.name]}.`;
    field.closest(".field").classList.toggle("changed", Boolean(was));
    const note = field.closest(".field").querySelector("small");
    note.textContent = problem || [was, form.notes[field.name]].filter(Boolean).join(" ");
    note.className = problem ? "bad" : "";
    field.ariaInvalid = Boolean(problem);
  }
  const beyond = entries.mount === "above" ? "Above the picture's top edge" : "Below the picture's bottom edge";
  for (const words of document.querySelectorAll(".field em")) if (words.textContent !== beyond) words.textContent = beyond;
  document.body.classList.toggle("no-leds", entries.leds === "none");
  document.body.classList.toggle("above", entries.mount === "above");
  for (const line of document.querySelectorAll(".dim")) {
    line.classList.toggle("active", line.dataset.for === document.activeElement.name);
  }
}

// A ruler's measurement is better than a monitor's own word, so only empty or reported lengths are replaced.
async function useScreen({ name, entries, origin }) {
  const now = { ...progress.entries, ...unsent };
  const measured = ["width", "height"].filter((side) => now[side] && !progress.screens.some((each) => each.entries[side] === now[side]));
  enter(Object.fromEntries(Object.entries(entries).filter(([side]) => !measured.includes(side))));
  if (!(await act($("screens"), "track-screen", { body: { origin }, outcome: "tracked" }))) return;
  tell("tracked", `Clicks and pictures will come from ${name}.${measured.length ? " Your own measurements are kept." : ""}`);
}

export function showScreens() {
  const rows = progress.screens.map((screen) => {
    const { name, entries, doubt } = screen;
    const size = `${entries.width_px} × ${entries.height_px}${doubt ? "" : `, ${entries.width} × ${entries.height} mm`}`;
    return element("li", button(`Use ${name}: ${size}`, () => useScreen(screen)), doubt && `${doubt} Measure it.`);
  });
  list("screens", rows.length ? rows : [element("li", "This computer's monitors cannot be read, so enter all four.")]);
}

for (const field of fields) {
  if (field.tagName === "INPUT") Object.assign(field, { maxLength: 40, autocomplete: "off", spellcheck: false });
  field.closest(".field").append(element("small"));
  field.oninput = () => {
    typedAt = performance.now();
    enter({ [field.name]: field.value });
  };
  field.onfocus = refresh;
}
