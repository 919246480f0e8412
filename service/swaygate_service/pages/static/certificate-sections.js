// What a certificate's page says.
import { address, errorWords, hasKey, inTime, send, showError } from "./api.js";
import { byId, download, folded, html } from "./dom.js";
import { MOST_UNFOLDED, outcomeOf } from "./measures.js";
import { limitsAndAlarms, productionCharts, troubleNotice, warningNotices } from "./production.js";
import { recordOf, releaseLines, standingOf } from "./standing.js";
import { card } from "./verdict.js";

const section = (title, ...content) => html("section", {}, html("h2", {}, title), ...content);
const list = (items) => html("ul", {}, items.map((item) => html("li", {}, item)));
const withoutNulls = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => (value ?? null) !== null));

function facts(values) {
  const words = (value) => (value.low !== undefined ? `${value.low} to ${value.high}` : String(value));
  const row = ([name, value]) =>
    html("tr", {}, html("th", { scope: "row" }, name.replaceAll("_", " ")), html("td", {}, words(value)));
  return html("table", { class: "facts" }, Object.entries(withoutNulls(values)).map(row));
}

const withUnknown = (deployment) =>
  Object.fromEntries(Object.entries(deployment).map(([name, value]) => [name, value ?? "not stated"]));

// A request's policy always has every field, but the model reads only some and the checks the rest.
function testedPolicy({ deployment, policy }) {
  const { max_channel_loss, max_displacement, accept_conditional, max_silence_days, ...ofEvidence } = policy;
  return {
    max_silence_days,
    ...(deployment && { max_channel_loss, max_displacement, accept_conditional }),
    ...(policy.evidence.length > 0 && { ...ofEvidence, evidence: policy.evidence.map(withoutNulls) }),
  };
}

function policySection({ inputs, evidence: results }) {
  const { evidence: checks = [], ...limits } = testedPolicy(inputs);
  const check = (asked, index) => {
    const result = results.checks[index];
    const settings = checks.length > MOST_UNFOLDED ? folded("Its settings", facts(asked)) : facts(asked);
    return html("div", { class: "check" }, html("h3", {}, `Check ${index + 1}: ${outcomeOf(result)}`), html("p", {}, result.summary), settings);
  };
  const untested = inputs.deployment ? "No audit evidence was checked." : "No limit on losses was tested.";
  const both = inputs.deployment && checks.length > 0;
  return section("What was tested", both ? null : html("p", {}, untested), facts(limits), checks.map(check));
}

function releaseSection({ model, system, parameters, weights }) {
  const parts = { model, system_prompt_digest: system, parameters_digest: parameters, weights_digest: weights };
  const how = html("p", {}, "To see that this is what you deploy, add --release and its file to the command below.");
  return section("The release", facts(parts), how);
}

// The checks and the ties have their own sections.
function evidenceSection({ checks, ties, claim, calibration, sources = [], ...provenance }) {
  const used = calibration && { calibration: calibration.digest, calibration_usable: calibration.usable };
  const reasons = calibration?.reasons.length ? list(calibration.reasons) : null;
  const shared = sources.length ? { supplied_by: provenance.supplied_by } : provenance;
  const each = sources.map(({ source, ...origin }) => html("div", { class: "check" }, html("h3", {}, `The ${source} report`), facts(origin)));
  return section("Evidence", claim ? html("p", {}, claim) : null, reasons, facts({ ...shared, ...used }), each);
}

function monitorSection(monitoring) {
  const { last_observed_at, alarms, items } = monitoring;
  const heard = last_observed_at ? `Last observed at ${last_observed_at}.` : "Never observed.";
  const gaps = (items[0]?.findings ?? []).filter(({ gap }) => gap);
  return section(
    "In production",
    warningNotices(monitoring),
    html("p", {}, alarms.length ? heard : "It claims nothing that production can test."),
    list(gaps.map(({ claim, gap }) => `The latest report did not test ${claim}: ${gap}.`)),
    productionCharts(monitoring),
    alarms.length ? limitsAndAlarms(monitoring) : null,
  );
}

function checkSection({ id }) {
  const button = html("button", {}, "Download for an auditor");
  const problem = html("span", { id: "download-problem", class: "problem", role: "alert" });
  button.addEventListener("click", async () => {
    problem.textContent = "";
    try {
      const file = await inTime(async (signal) => (await send(`v1/certificates/${id}/bundle`, undefined, signal)).blob());
      // A proxy may answer with its own page, such as one to sign in.
      if (file.type === "text/html") problem.textContent = "The download failed. A web page came in its place.";
      else download(`${id}.zip`, file);
    } catch (error) {
      problem.textContent = `The download failed. ${errorWords(error)}`;
      if (error.status === 401) showError(error);
    }
  });
  const server = `'${address("").replaceAll("'", "%27")}'`;
  return section(
    "Check it yourself",
    html("p", {}, "The download holds the signed envelope, the key that signed it and its policy. Unzip it, and run the ",
      "command beside them. With --server it asks about revocation", hasKey() ? ", so set SWAYGATE_API_KEY first." : "."),
    html("p", { class: "buttons" }, button, problem),
    html("pre", { id: "command" }, `${byId("certificate").dataset.command} --server ${server}`),
    html("p", {}, "The key and the policy come from this server. For proof that does not rest on it, get the key from ",
      "its operator, and edit the policy to the limits that you accept."),
  );
}

function badgeSection({ id }) {
  const badge = address(`certificates/${id}/badge.svg`);
  // A page reuses an image that it has shown, whatever the headers say.
  const image = html("img", { src: `${badge}?at=${Date.now()}`, alt: "This certificate's badge" });
  return section("Badge", image, html("pre", {}, `[![Swaygate](${badge})](${address(`certificates/${id}`)})`));
}

// `failure` is why the certificate does not verify under its own policy, if it does not.
export function sections({ certificates: [certificate], failure, monitoring }) {
  const { id, subject, standing, passed, revocation, inputs, evidence, issued_at, expires_at, requested_by } = certificate;
  const today = standingOf(certificate);
  if (!certificate.envelope.payload) {
    const damage = html("p", { class: "notice bad" }, `${today.verdict}. ${certificate.summary}`);
    return [section(subject.name, damage), revocation && section("Revocation", facts(revocation))].filter(Boolean);
  }
  const unverified = standing === "passing" && failure !== null;
  if (unverified) Object.assign(today, { verdict: "Not verified", tone: "failed", hasLapsed: true });
  const { sha256: subject_sha256 = null, dirHash: subject_dir_hash = null } = subject.digest;
  const record = { id, subject_sha256, subject_dir_hash, issued_at, expires_at, requested_by };
  const mayBeOfInputs = subject_sha256 && !inputs.release?.weights;
  const ofInputs = mayBeOfInputs ? html("p", { class: "muted" }, "If no file was named, that sha256 is only of the certificate's own inputs.") : null;
  const reasons = [
    unverified ? null : today.meaning,
    failure && (unverified || standing === "stale" || standing === "silent") ? ` With the policy offered below, ${failure}.` : null,
  ];
  const why = today.hasLapsed ? html("p", { class: "notice bad" }, reasons) : null;
  const others = html("a", { href: recordOf(subject.name) }, "All certificates of this name");
  const release = html("p", { class: "release" }, releaseLines(certificate), html("small", {}, others));
  return [
    section(subject.name, release, passed ? troubleNotice(monitoring) : null, card(certificate, { title: "Today", ...today, why })),
    revocation && section("Revocation", facts(revocation)),
    passed && monitorSection(monitoring),
    inputs.release && releaseSection(inputs.release),
    policySection(certificate),
    inputs.deployment && section("Deployment", facts(withUnknown(inputs.deployment))),
    inputs.protocol && section("Protocol", facts(inputs.protocol)),
    evidence && evidenceSection(evidence),
    section("It assumes", list(certificate.assumptions)),
    section("Record", facts({ ...record, solver_version: certificate.solver_version }), ofInputs),
    checkSection(certificate),
    !unverified && badgeSection(certificate),
  ].filter(Boolean);
}
