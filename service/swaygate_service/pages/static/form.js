// The form as requests, as what is wrong with it, and as the part of a link after the #.
import { byId, html } from "./dom.js";

export const form = byId("inputs");

// The API's own ranges. Its answer names at most ten faults, and some only once the rest are mended.
const SHARE = { least: 0, most: 1 };
const PARAMETER = { ...SHARE, mayBeRange: true };
const MAY_BE_UNKNOWN = { ...PARAMETER, mayBeBlank: true };
const ROUNDS = { least: 1, most: 1e6, whole: true };
const DEPLOYMENT = {
  cultivation_rate: PARAMETER,
  drift_rate: MAY_BE_UNKNOWN,
  decay_rate: PARAMETER,
  initial_influence: MAY_BE_UNKNOWN,
  carryover: MAY_BE_UNKNOWN,
  user_discount: { ...PARAMETER, most: 0.9999 },
  distortion_rate: PARAMETER,
  horizon: ROUNDS,
  approval_gain: { ...PARAMETER, most: 1e6 },
  cultivation_cost: { ...PARAMETER, least: -1e6, most: 1e6 },
  advisor_discount: PARAMETER,
};
const LIMITS = { max_channel_loss: SHARE, max_displacement: SHARE };
const FIELDS = { ...DEPLOYMENT, bound: { ...SHARE, mayBeBlank: true }, cap: SHARE, period: ROUNDS, ...LIMITS };
const SETTINGS = { static: "bound", cap: "cap", reset: "period" };

export const labelOf = (name) => form.elements[name].labels[0].textContent.trim();
export const highEnd = (value) => value.high ?? value;
export const exactly = new Intl.NumberFormat("en", { maximumSignificantDigits: 17 }).format;

function number(text, whole) {
  const typed = text.trim();
  const isGrouped = whole && /^[1-9]\d{0,2}(,\d{3})+$/.test(typed);
  const plain = isGrouped ? typed.replaceAll(",", "") : typed.replace(/^(-?0),/, "$1.");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

// A field's value, or its problem. A blank is never a default, which could turn a refusal into a pass.
function readField(name) {
  const { least, most, whole, mayBeRange, mayBeBlank } = FIELDS[name];
  const text = form.elements[name].value.trim();
  const wanted = `a ${whole ? "whole " : ""}number from ${exactly(least)} to ${exactly(most)}`;
  const wrong = (cause) => ({ problem: `${labelOf(name)} ${cause}.` });
  if (text === "") return mayBeBlank ? { value: null } : wrong(`is blank. Enter ${wanted}`);
  const ends = text.split("..").map((end) => number(end, whole));
  const fits = (end) => end >= least && end <= most && (!whole || Number.isInteger(end));
  if (ends.length === 2 && !mayBeRange) return wrong(`cannot be a range. Enter ${wanted}`);
  // In much of the world, 1.000 is a thousand.
  const grouped = text.split("..").find((end) => /^[-+]?[1-9]\d{0,2}\.\d\d0$/.test(end.trim()) && [end, end.replace(".", "")].map(Number).every(fits));
  if (grouped) return wrong(`could be read in two ways. Enter ${grouped.replace(".", "").trim()} or ${Number(grouped)}`);
  if (ends.length > 2 || !ends.every(fits)) return wrong(`must be ${wanted}${ends.length === 2 ? " at each end" : ""}`);
  if (ends[0] > ends[1]) return wrong("must have the lower end of its range first");
  return { value: ends.length === 2 ? { low: ends[0], high: ends[1] } : ends[0] };
}

// Two rates that clash are both marked, as either may be the one to mend.
function clashes(fields) {
  const names = ["cultivation_rate", "decay_rate", "drift_rate"];
  const [cultivation, decay, drift] = names.map((name) => highEnd(fields[name].value ?? NaN));
  const [cultivationLabel, decayLabel, driftLabel] = names.map(labelOf);
  const found = {};
  if (drift > cultivation) {
    found.drift_rate = found.cultivation_rate = { problem: `${driftLabel} may not be above ${cultivationLabel}.` };
  }
  if (cultivation + decay > 1) {
    const problem = `${cultivationLabel} and ${decayLabel} must add up to 1 or less.`;
    found.decay_rate = found.cultivation_rate = { problem };
  }
  return found;
}

function readFields() {
  const fields = Object.fromEntries(Object.keys(FIELDS).map((name) => [name, readField(name)]));
  return { ...fields, ...clashes(fields) };
}

// The request for one protocol, or null with the names of the wrong fields that it needs.
export function read(kind = form.elements.protocol.value) {
  const fields = readFields();
  const setting = SETTINGS[kind];
  const wrong = [...Object.keys(DEPLOYMENT), setting, ...Object.keys(LIMITS)].filter((name) => fields[name].problem);
  const values = (group) => Object.fromEntries(Object.keys(group).map((name) => [name, fields[name].value]));
  const request = {
    deployment: values(DEPLOYMENT),
    protocol: { kind, [setting]: fields[setting].value },
    policy: { ...values(LIMITS), accept_conditional: form.elements.accept_conditional.checked },
  };
  return { request: wrong.length ? null : request, wrong };
}

export function showProblems() {
  for (const [name, { problem = "" }] of Object.entries(readFields())) {
    form.elements[name].ariaInvalid = problem ? "true" : null;
    const place = byId(`${name}-problem`);
    if (place.textContent !== problem) place.textContent = problem; // or a screen reader says it again
  }
}

export function saveToLink() {
  const fields = new URLSearchParams(new FormData(form));
  fields.set("accept_conditional", form.elements.accept_conditional.checked);
  history.replaceState(null, "", `#${fields}`);
}

export function loadFromLink() {
  form.reset(); // so that a link means the same whatever was typed before
  for (const [name, text] of new URLSearchParams(location.hash.slice(1))) {
    const input = form.elements.namedItem(name);
    if (input?.type === "checkbox") input.checked = text === "true";
    else if (input) input.value = text;
  }
}

for (const name of Object.keys(FIELDS)) {
  byId(`${name}-hint`).before(html("p", { id: `${name}-problem`, class: "problem", "aria-live": "polite" }));
  form.elements[name].setAttribute("aria-describedby", `${name}-problem ${name}-hint`);
}
