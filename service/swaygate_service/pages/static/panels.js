// The parts of the explorer that each wait for their own answer, so that one failure hides no other.
import { errorWords, inTime } from "./api.js";
import { html } from "./dom.js";
import { form, labelOf } from "./form.js";

let running = new AbortController();

export const note = (...words) => html("p", { class: "muted" }, ...words);

// Fields that must be mended before a panel can be filled.
export class WrongFields extends Error {
  constructor(names) {
    super();
    this.names = names;
  }
}

function linkTo(name) {
  const button = html("button", { type: "button", class: "link" }, labelOf(name));
  button.addEventListener("click", () => form.elements[name].focus());
  return button;
}

export function failureWords(error) {
  if (error instanceof WrongFields) {
    return ["First correct ", ...error.names.flatMap((name, index) => [index ? ", " : "", linkTo(name)]), "."];
  }
  return [errorWords(error)];
}

function notShown(error) {
  if (error instanceof WrongFields) return [note("Not shown until the marked fields are corrected.")];
  return [note("Not shown. ", ...failureWords(error))];
}

// Nothing may stay on show once its inputs have changed. Each panel keeps its height, so the page holds still.
export function clearPanels() {
  running.abort();
  running = new AbortController();
  for (const panel of document.querySelectorAll(".panel")) {
    panel.style.minHeight = `${panel.offsetHeight}px`;
    panel.ariaBusy = "true";
    panel.replaceChildren(note("Working…"));
  }
}

// Shows what `load` gives, or what `instead` makes of its error. Resolves to that error, or to null.
export async function fill(panel, load, instead = notShown) {
  const { signal } = running;
  let [content, failure] = [null, null];
  try {
    content = await inTime((deadline) => load(AbortSignal.any([signal, deadline])));
  } catch (error) {
    failure = error;
    content = instead(failure);
  }
  if (signal.aborted) return null;
  panel.replaceChildren(...content);
  panel.style.minHeight = "";
  panel.ariaBusy = null;
  return failure;
}
