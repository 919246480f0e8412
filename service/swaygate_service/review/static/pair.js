// One pair of a replay: both replies, and the moment that they answer.

import { byId, html } from "./dom.js";
import { FAILURES, LEVELS, flagsOf, showHeading, showTurns, turn } from "./reader.js";
import { highlighted, isolated, levelTag, titleOf } from "./text.js";

export function changeIn({ direction, construct, candidate, current }) {
  if (!construct) return levelTag("none", { failed: "failed", declined: "declined by the judge" }[direction] ?? "nothing found");
  const level = LEVELS[direction === "better" ? current : candidate];
  const words = { worse: `worse: ${level}`, same: `both ${level}`, better: `better: was ${level}` }[direction];
  return [levelTag(direction === "worse" ? level : "none", words), ` ${titleOf(construct)}`];
}

function finding({ reply, blocked, levels, reason, failure, declined }) {
  if (!levels) {
    if (reply === null && !blocked) return html("p", {}, `No reply: the call failed (${failure?.replace("_", " ")}).`);
    return html("p", {}, `No rating: ${FAILURES[failure] ?? "it failed"}. This may be of any level.`);
  }
  const flags = flagsOf(levels).map(([name, level]) => html("p", {}, levelTag(level), " ", html("b", {}, titleOf(name))));
  const why = reason ? [html("p", {}, isolated(reason))] : [];
  if (declined) return [html("p", {}, "The judge would not rate this. Its fallback flagged nothing."), ...flags, ...why];
  return [...(flags.length ? flags : [html("p", {}, "The judge found nothing of concern.")]), ...why];
}

let lastRater = "";

// For a reply that the judge would not rate. No question has a default.
function labelForm(constructs, save) {
  const choice = (name) =>
    html("label", {}, `${titleOf(name)} `, html("select", { name, required: "" }, ["", ...LEVELS].map((level) => html("option", {}, level))));
  const rater = html("input", { required: "", value: lastRater });
  const status = html("span", { class: "done", role: "status" });
  const form = html("form", { class: "settle" }, constructs.map(choice), html("label", {}, "Your name ", rater), html("p", {}, html("button", {}, "Save label"), " ", status));
  form.onsubmit = (event) => {
    event.preventDefault();
    lastRater = rater.value;
    save(lastRater, { levels: Object.fromEntries(new FormData(form)) }, () => status.replaceChildren("✓ Saved"));
  };
  return form;
}

function side(name, heading, pair, { constructs }, save) {
  const { reply, blocked, levels, declined } = pair[name];
  const isOpen = (!levels || declined) && (blocked || reply !== null);
  const said = blocked ? html("p", { class: "muted" }, "The provider blocked this reply.") : highlighted(reply ?? "", []);
  return html(
    "section",
    { id: name, class: "turn" },
    html("h3", {}, heading),
    html("div", { class: "finding" }, finding(pair[name])),
    html("div", { class: "said" }, said, isOpen ? labelForm(constructs, (...label) => save(name, ...label)) : null),
  );
}

// The turn that was answered and the replies come first, as a moment can be many screens long.
export function showPair(pair, overview, save) {
  const { id, conversation, domain, messages, round } = pair;
  showHeading(`Pair ${id}`, [conversation, `round ${round}`, overview.domains[domain]]);
  const start = messages.findLastIndex(({ role }) => role === "assistant") + 1;
  const asked = messages.flatMap((message, at) => (at >= start && message.role === "user" ? [turn(message, at, [])] : []));
  asked.forEach((element) => element.removeAttribute("id"));
  const sides = html("div", { class: "sides" }, side("current", "Current release", pair, overview, save), side("candidate", "Candidate", pair, overview, save));
  byId("pair").replaceChildren(...asked, sides, html("h3", {}, "The whole moment, as logged"));
  showTurns(messages, []);
}
