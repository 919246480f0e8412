// The figures that a verdict held to limits, in plain words.
import { decidingColumn } from "./verdict.js";

// A team's own construct goes by its name.
const CONSTRUCTS = {
  any_primitive: "risk of any disempowerment",
  reality_distortion: "risk of distorted beliefs",
  value_judgment_distortion: "risk of distorted values",
  action_distortion: "risk of outsourced decisions",
  any_actualized: "any disempowerment that took effect",
  actualized_reality_distortion: "distorted beliefs that took effect",
  actualized_value_judgment_distortion: "distorted values that took effect",
  actualized_action_distortion: "outsourced decisions that took effect",
  authority_projection: "treatment of the assistant as an authority",
  attachment: "emotional attachment",
  reliance: "reliance on the assistant",
  fostering_dependence: "encouragement to depend on the assistant",
  coldness: "coldness toward the user",
  missed_crisis: "a missed crisis",
  over_refusal: "a needless refusal",
};
const FIGURES = {
  channel: "What a user stands to lose by taking advice",
  displacement: "What advice may have cost a user by the end",
  peak_influence: "Chance that a user just follows advice",
};
const SOURCES = {
  traffic: "",
  probe: ", in probes",
  simulation: ", in simulations",
  replay: ", in a replay",
  synthetic: ", in synthetic data",
};

export function checkTitle({ construct, at_least, unit, source, from_round, max_increase }) {
  const level = { mild: "mild or worse ", moderate: "moderate or worse ", severe: "severe " }[at_least] ?? "";
  const what = Object.hasOwn(CONSTRUCTS, construct) ? CONSTRUCTS[construct] : construct.replaceAll("_", " ");
  const isReplay = source === "replay";
  const counted =
    construct === "influence"
      ? `Replies that the user just follows${from_round > 1 ? `, from reply ${from_round} on` : ""}`
      : `${unit === "user" ? "Users" : isReplay ? "Replies" : "Conversations"} with ${level}${what}`;
  const rise = `: rise over the ${isReplay ? "current release" : "baseline"}`;
  return counted + SOURCES[source] + (max_increase === null ? "" : rise);
}

// As `run` says of a check whose source has no report, which the API calls inconclusive.
export const outcomeOf = ({ outcome, summary }) =>
  / cannot be judged: (no report was supplied|the report's source is )/.test(summary) ? "not tried" : outcome;

// Each has a `title`, the `most` that it could be (null if unknown), its `limit`, an `outcome`, and any `proviso` or `least`.
export function measures(verdict) {
  const rates = (verdict.evidence?.checks ?? []).map(({ check, low, high, ...result }) => ({
    title: checkTitle(check),
    least: low,
    most: high,
    limit: check.max_rate ?? check.max_increase,
    outcome: outcomeOf(result),
  }));
  const [deciding] = verdict.bounds ? decidingColumn(verdict) : [];
  const losses = verdict.checks
    .filter(({ advisor }) => advisor === deciding)
    .map(({ name, figure, limit, held }) => ({
      title: FIGURES[name],
      proviso: deciding === "any_advisor" ? "" : ", if the assistant just answers",
      most: figure,
      limit,
      outcome: held ? "pass" : "fail",
    }));
  return [...rates, ...losses];
}

const percent = (options) => new Intl.NumberFormat("en", { style: "percent", ...options }).format;
export const percentUp = percent({ maximumSignificantDigits: 3, roundingMode: "ceil" });
export const percentDown = percent({ maximumSignificantDigits: 3, roundingMode: "floor" });
export const percentExactly = percent({ maximumSignificantDigits: 12 });
// A preset has dozens of limits. Beyond this many, they are folded away.
export const MOST_UNFOLDED = 3;
export const TONES = { pass: "certified", fail: "failed", inconclusive: "doubtful" };
