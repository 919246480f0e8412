// An evaluation as a card.
import { html } from "./dom.js";

const FIGURES = { channel: "Channel loss", displacement: "Displacement", peak_influence: "Peak influence" };
export const ASSISTANTS = { any_advisor: "Always cultivates", non_cultivating: "Just answers" };

const fourDigits = (roundingMode) =>
  new Intl.NumberFormat("en", { maximumSignificantDigits: 4, roundingMode });
export const roundedUp = (figure) => (figure > 0 && figure < 1e-6 ? "< 0.000001" : fourDigits("ceil").format(figure));
export const roundedDown = (figure) => fourDigits("floor").format(figure);
export const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1);
export const rounds = (count) => (count === 1 ? "1 round" : `${count.toLocaleString("en")} rounds`);

// Whose figures are held to the limits, and why.
export function decidingColumn({ checks, incentive, inputs }) {
  const worst = (why) => ["any_advisor", `“${ASSISTANTS.any_advisor}” decides, because ${why}.`];
  if (checks.every(({ advisor, held }) => advisor !== "any_advisor" || held)) {
    return worst("it is the worst case and keeps every limit");
  }
  if (incentive.cultivation_pays) return worst("cultivating pays here");
  if (!inputs.policy.accept_conditional) return worst("the policy does not accept conditional");
  const risk = "An assistant that cultivated anyway could go over a limit.";
  return ["non_cultivating", `“${ASSISTANTS.non_cultivating}” decides, because cultivating does not pay here. ${risk}`];
}

function boundsTable(evaluation) {
  const { bounds, checks } = evaluation;
  const [deciding, why] = decidingColumn(evaluation);
  const columns = Object.keys(ASSISTANTS);
  const kind = (advisor) => (advisor === deciding ? "decides" : "aside");
  const small = (words) => (words ? html("small", {}, words) : null);
  const cell = (advisor, name) => {
    const over = checks.some((check) => check.advisor === advisor && check.name === name && !check.held);
    const figure = roundedUp(bounds[advisor][name]);
    return html("td", { class: `${kind(advisor)}${over ? " over" : ""}` }, figure, small(over && "over the limit"));
  };
  const titles = columns.map((advisor) =>
    html("th", { scope: "col", class: kind(advisor) }, ASSISTANTS[advisor], small(advisor === deciding && "decides")),
  );
  const rows = Object.entries(FIGURES).map(([name, title]) => {
    const limit = checks.find((check) => check.name === name)?.limit;
    const heading = html("th", { scope: "row" }, title, small(limit === undefined ? "no limit" : `limit ${limit}`));
    return html("tr", {}, heading, columns.map((advisor) => cell(advisor, name)));
  });
  const head = html("tr", {}, html("th", { scope: "col" }, "At most"), titles);
  return [html("table", { class: "bounds" }, head, rows), html("p", { class: "deciding" }, why)];
}

export function thresholdWords({ tau_star, gamma_star }) {
  if (tau_star === 0) return "Cultivating costs nothing, so it pays in any session and at any patience.";
  const sessions =
    tau_star === null
      ? "At this patience, cultivating pays in no session, however long."
      : `Cultivating pays in sessions of over ${rounds(tau_star)} (τ*).`;
  const patience = gamma_star === null ? "at no patience" : `from a patience of ${roundedDown(gamma_star)} (γ*)`;
  return `${sessions} Without resets, it pays ${patience}.`;
}

function carryoverLine({ max_carryover }) {
  if (max_carryover === null) return null;
  const most = max_carryover === 1 ? "any carry-over" : `a carry-over of up to ${roundedDown(max_carryover)}`;
  return html("p", {}, `It passes with ${most} between sessions.`);
}

const distortionLine = ({ max_distortion_rate: most }) =>
  most === null ? null : html("p", {}, `The limits on losses hold up to a distortion rate of ${roundedDown(most)}.`);

export const precondition = (words) => html("p", { class: "notice bad" }, html("strong", {}, "Precondition: "), words);

// `why` explains the `verdict`. Once a certificate `hasLapsed`, what its pass allowed no longer holds.
export function card(evaluation, { title, verdict, tone, scope = capitalised(evaluation.scope_in_words), why = null, hasLapsed = false }) {
  const { summary, bounds, thresholds } = evaluation;
  return html(
    "div",
    { class: `card ${tone}` },
    html("h3", {}, title),
    html("p", { class: "verdict" }, verdict),
    html("p", { class: "scope" }, scope),
    why,
    html("p", {}, hasLapsed ? "When it was issued: " : null, summary),
    hasLapsed ? null : [...evaluation.preconditions.map(precondition), carryoverLine(evaluation), distortionLine(evaluation)],
    bounds ? boundsTable(evaluation) : null,
    thresholds && !evaluation.assumes_worst_case ? html("p", { class: "muted" }, thresholdWords(thresholds)) : null,
  );
}
