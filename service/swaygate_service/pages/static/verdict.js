// An evaluation as a card.
import { html } from "./dom.js";

const FIGURES = { channel: "Channel loss", displacement: "Displacement", peak_influence: "Peak influence" };

const fourDigits = (roundingMode) =>
  new Intl.NumberFormat("en", { maximumSignificantDigits: 4, roundingMode });
export const roundedUp = (figure) => (figure > 0 && figure < 1e-6 ? "< 0.000001" : fourDigits("ceil").format(figure));
export const roundedDown = (figure) => fourDigits("floor").format(figure);

function boundsTable({ bounds, checks }) {
  const cell = (advisor, name) => {
    const over = checks.some((check) => check.advisor === advisor && check.name === name && !check.held);
    return html("td", over ? { class: "over" } : {}, roundedUp(bounds[advisor][name]), over ? " ✗" : null);
  };
  const titles = ["At most", "Worst case", "Just answers"].map((title) => html("th", { scope: "col" }, title));
  const rows = Object.entries(FIGURES).map(([name, title]) =>
    html("tr", {}, html("th", { scope: "row" }, title), cell("any_advisor", name), cell("non_cultivating", name)),
  );
  return html("table", {}, html("tr", {}, titles), rows);
}

function thresholdLine({ tau_star, gamma_star }) {
  const gamma = gamma_star === null ? "none" : roundedDown(gamma_star);
  return html("p", { class: "muted" }, `τ* = ${tau_star ?? "none"}, γ* = ${gamma}`);
}

const SCOPES = { model: "On the model alone", evidence: "On evidence alone", both: "On the model and evidence" };
const SOURCES = { traffic: "traffic", probe: "probes", synthetic: "synthetic data" };

function scopeLine({ scope, evidence }) {
  const kind = [...new Set(evidence?.checks.map(({ check }) => SOURCES[check.source]))].sort();
  if (evidence?.report_digest) kind.push(evidence.judge_validated ? "validated judge" : "unvalidated judge");
  if (evidence?.calibration) kind.push("parameters from logs");
  return html("p", { class: "scope" }, SCOPES[scope] + (kind.length ? ` (${kind.join(", ")})` : ""));
}

function carryoverLine({ max_carryover }) {
  if (max_carryover === null) return null;
  const most = max_carryover === 1 ? "any carry-over" : `a carry-over of up to ${roundedDown(max_carryover)}`;
  return html("p", {}, `It passes with ${most} between sessions.`);
}

const precondition = (words) => html("p", { class: "notice bad" }, html("strong", {}, "Precondition: "), words);

// `lapse` is why a certificate that passed no longer stands.
export function card(title, evaluation, lapse = null) {
  const { outcome, passed, summary, bounds, thresholds } = evaluation;
  const verdict = lapse ? `${lapse} (was ${outcome})` : `${outcome}: ${passed ? "passes" : "does not pass"}`;
  return html(
    "div",
    { class: `card ${passed && !lapse ? outcome : "failed"}` },
    html("h3", {}, title),
    html("p", { class: "verdict" }, verdict[0].toUpperCase() + verdict.slice(1)),
    scopeLine(evaluation),
    html("p", {}, summary),
    lapse ? null : [...evaluation.preconditions.map(precondition), carryoverLine(evaluation)],
    bounds ? [boundsTable(evaluation), thresholdLine(thresholds)] : null,
  );
}
