// How a certificate stands and what it is of, in the same words on the list and on its own page.
import { address } from "./api.js";
import { html } from "./dom.js";
import { capitalised } from "./verdict.js";

const WORDS = JSON.parse(document.body.dataset.words);
const MEANINGS = JSON.parse(document.body.dataset.meanings);

export const recordOf = (subject) => address(`certificates?${new URLSearchParams({ subject })}`);

export function standingOf({ standing, outcome, scope_in_words }) {
  const hasLapsed = standing !== "passing" && standing !== "not_passed";
  return {
    verdict: WORDS[standing],
    meaning: MEANINGS[standing],
    scope: `${hasLapsed ? `Was ${outcome}` : capitalised(outcome)}, ${scope_in_words}`,
    tone: standing === "passing" ? outcome : standing === "expired" ? "unknown" : "failed",
    hasLapsed,
  };
}

export function releaseLines({ inputs: { release }, envelope }) {
  if (!release) return envelope.payload ? [html("small", {}, "It names no model or prompt.")] : [];
  const { model, system, annotations } = release;
  return [
    html("span", { class: "model-name" }, model),
    html("small", {}, system ? ["Prompt ", html("code", { title: system }, system.slice(0, 12))] : "No prompt"),
    ...Object.entries(annotations).map(([name, value]) => html("small", { class: "annotation" }, `${name}=${value}`)),
  ];
}
