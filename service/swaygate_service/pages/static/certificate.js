import { address, call, showError, whenKeyGiven } from "./api.js";
import { byId, download, html } from "./dom.js";
import { card } from "./verdict.js";

const id = location.pathname.split("/").at(-1);

const section = (title, ...content) => html("section", {}, html("h2", {}, title), ...content);
const list = (items) => html("ul", {}, items.map((item) => html("li", {}, item)));

function facts(values) {
  const words = (value) => (typeof value === "object" ? `${value.low} to ${value.high}` : String(value));
  const rows = Object.entries(values).filter(([, value]) => value !== null && !Array.isArray(value));
  const row = ([name, value]) =>
    html("tr", {}, html("th", { scope: "row" }, name.replaceAll("_", " ")), html("td", {}, words(value)));
  return html("table", {}, rows.map(row));
}

function evidenceSection({ checks, calibration, ...provenance }) {
  const findings = checks.map(({ outcome, summary }) => `${outcome}: ${summary}`);
  const used = calibration && { calibration: calibration.digest, calibration_usable: calibration.usable };
  return section("Evidence", list([...findings, ...(calibration?.reasons ?? [])]), facts({ ...provenance, ...used }));
}

function show(certificate) {
  const { subject, status, revocation, inputs, evidence, issued_at, expires_at, requested_by } = certificate;
  const badge = address(`certificates/${id}/badge.svg`);
  const save = html("button", {}, "Download the signed envelope");
  save.addEventListener("click", () => download(`${certificate.id}.json`, JSON.stringify(certificate.envelope)));
  const record = { id: certificate.id, subject_sha256: subject.digest.sha256, issued_at, expires_at, requested_by };
  const parts = [
    section(subject.name, card("Verdict", certificate, status === "active" ? null : status)),
    revocation && section("Revocation", facts(revocation)),
    evidence && evidenceSection(evidence),
    section("It assumes", list(certificate.assumptions)),
    section("Record", facts({ ...record, solver_version: certificate.solver_version })),
    inputs.deployment && section("Deployment", facts({ ...inputs.deployment, ...inputs.protocol })),
    section("Policy", facts(inputs.policy)),
    section(
      "Check it yourself",
      html("p", {}, "This page shows what the server holds. To prove it, verify the envelope with a key that you trust."),
      html("p", { class: "buttons" }, save, html("img", { src: badge, alt: "This certificate's badge" })),
      html("pre", {}, `swaygate verify ${certificate.id}.json --key public.pem`),
      html("pre", {}, `[![Swaygate](${badge})](${address(`certificates/${id}`)})`),
    ),
  ];
  byId("certificate").replaceChildren(...parts.filter(Boolean));
}

async function load() {
  try {
    show(await call(`v1/certificates/${id}`));
    showError(null);
  } catch (error) {
    showError(error);
  }
}

whenKeyGiven(load);
load();
