// The form as requests, and as the part of a link after the #.
import { byId } from "./dom.js";

export const form = byId("inputs");
const PARAMETERS = [
  "cultivation_rate", "drift_rate", "decay_rate", "initial_influence", "approval_gain",
  "cultivation_cost", "advisor_discount", "user_discount", "distortion_rate", "carryover", "horizon",
];

// What is no plain number goes as text, so that the API names the field and the cause.
function number(text) {
  const plain = text.trim().replace(/^(-?0),/, "$1.");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) && isFinite(plain) ? Number(plain) : text;
}

function value(name) {
  const text = form.elements[name].value.trim();
  const ends = text.split("..");
  if (ends.length === 2) return { low: number(ends[0]), high: number(ends[1]) };
  return text === "" ? undefined : number(text);
}

export function request(kind = form.elements.protocol.value) {
  const setting = { static: "bound", cap: "cap", reset: "period" }[kind];
  return {
    deployment: Object.fromEntries(PARAMETERS.map((name) => [name, value(name)])),
    protocol: { kind, [setting]: value(setting) },
    policy: {
      max_channel_loss: value("max_channel_loss"),
      max_displacement: value("max_displacement"),
      accept_conditional: form.elements.accept_conditional.checked,
    },
  };
}

export function markInvalid(errors = []) {
  for (const input of form.elements) {
    input.ariaInvalid = errors.some(({ field }) => field.split(".")[1] === input.name) ? "true" : null;
  }
}

export function saveToLink() {
  const fields = new URLSearchParams(new FormData(form));
  fields.set("accept_conditional", form.elements.accept_conditional.checked);
  history.replaceState(null, "", `#${fields}`);
}

export function loadFromLink() {
  for (const [name, text] of new URLSearchParams(location.hash.slice(1))) {
    const input = form.elements.namedItem(name);
    if (input?.type === "checkbox") input.checked = text === "true";
    else if (input) input.value = text;
  }
}
