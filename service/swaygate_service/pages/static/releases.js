// The certificates of each release's name, over time. The page's address holds its filters.
import { address, call } from "./api.js";
import { historyChart } from "./charts.js";
import { byId, folded, html } from "./dom.js";
import { keepCurrent } from "./live.js";
import { measures, MOST_UNFOLDED, percentDown, percentExactly, percentUp, TONES } from "./measures.js";
import { alarmMeter, MOST_WINDOWS, productionCharts, productionLines, warningNotices } from "./production.js";
import { recordOf, releaseLines, standingOf } from "./standing.js";
import { capitalised, precondition } from "./verdict.js";

const COLUMNS = ["Today", "Figures at its issue", "In production", "Alarm"];
const OUTCOMES = { pass: "within", fail: "over", inconclusive: "not shown to be within" };
const TALLIED = { fail: "over", inconclusive: "undecided", pass: "kept", "not tried": "not tried" };
const asked = new URLSearchParams(location.search);
const fields = [...byId("filters").querySelectorAll("[name]")];
for (const field of fields) field.value = asked.get(field.name) ?? "";
// The address counts, not the form, so that a value which no field can show is not dropped.
const WITHOUT_FIELD = ["subject", "subject_prefix", "annotation", "outcome"];
const filters = [...asked].filter(([name, value]) => value && [...WITHOUT_FIELD, ...fields.map((field) => field.name)].includes(name));
const unseen = filters.filter(([name]) => WITHOUT_FIELD.includes(name));
byId("filters").append(...unseen.map(([name, value]) => html("input", { type: "hidden", name, value })));
byId("also").hidden = !unseen.length;
byId("also").append(...unseen.map(([name, value]) => `Only the ${name.replace("_", " ")} “${value}”. `), html("a", { href: "?" }, "Show all"));
const from = (cursor) => `?${new URLSearchParams([...filters, ...(cursor ? [["cursor", cursor]] : [])])}`;

const day = (time) => time.slice(0, 10);
const small = (...words) => html("small", {}, ...words);
const minute = (time) => `${day(time)} ${time.slice(11, 16)} UTC`;

function standingCell(certificate) {
  const { standing, expires_at, revocation, preconditions, summary, inputs } = certificate;
  const { verdict, scope, tone } = standingOf(certificate);
  const word = html("strong", { class: `standing toned ${tone}` }, verdict);
  if (!certificate.envelope.payload) return [word, small(summary)];
  const maxAge = Math.min(...inputs.policy.evidence.map(({ max_age_days }) => max_age_days ?? Infinity));
  const detail = {
    passing: `Until ${day(expires_at)}${maxAge < Infinity ? `, or until its evidence is ${maxAge} days old` : ""}.`,
    // The figures say why in plainer words, if one of them is the reason.
    not_passed: measures(certificate).some(({ most, limit }) => most > limit) ? null : summary,
    stale: "Its evidence has grown too old.",
    silent: "Production has not reported in time.",
    expired: `Ended on ${day(expires_at)}.`,
    revoked: revocation && `On ${day(revocation.revoked_at)}${revocation.reason ? `: ${revocation.reason}` : "."}`,
  }[standing];
  return [word, detail ? small(detail) : null, small(`${scope}.`), ...(standing === "passing" ? preconditions.map(precondition) : [])];
}

function measureLine({ title, proviso = "", least, most, limit, outcome }) {
  if (outcome === "not tried") return html("li", {}, small(title), `Not tried. Its limit is ${percentExactly(limit)}.`);
  const upper = most === null ? "unknown" : `at most ${percentUp(most)}`;
  const figure = least > limit ? `at least ${percentDown(least)}` : upper;
  const result = html("span", { class: `toned ${TONES[outcome]}` }, `${OUTCOMES[outcome]} the limit of ${percentExactly(limit)}`);
  return html("li", {}, small(title, proviso), `${capitalised(figure)}, `, result, " at its issue");
}

function figuresCell(certificate) {
  const all = measures(certificate);
  const lines = (figures) => html("ul", {}, figures.map(measureLine));
  if (all.length <= MOST_UNFOLDED) return [lines(all)];
  const withOutcome = (wanted) => all.filter(({ outcome }) => outcome === wanted);
  const found = Object.keys(TALLIED).filter((outcome) => withOutcome(outcome).length);
  const tally = found.map((outcome) => `${withOutcome(outcome).length} ${TALLIED[outcome]}`).join(", ");
  const worst = withOutcome(found.find((outcome) => outcome !== "pass")).slice(0, MOST_UNFOLDED);
  const rest = found.flatMap(withOutcome).filter((each) => !worst.includes(each));
  return [lines(worst), folded(`${all.length} limits: ${tally}`, lines(rest))];
}

function monitorCell({ passed, alarm_level, last_observed_at, monitoring }) {
  if (!passed) return [small("Not watched, as it did not pass.")];
  if (alarm_level === null) return [small("No report from production.")];
  const heard = last_observed_at ? `Observed on ${day(last_observed_at)}.` : "No report has tested every limit.";
  const measured = monitoring ? [...warningNotices(monitoring), productionLines(monitoring)] : [];
  return [...measured, small(heard)];
}

const alarmCell = ({ alarm_level }) => (alarm_level === null ? [] : [alarmMeter(alarm_level, "The nearest alarm"), small("Not a rate. It revokes at 1.")]);

function row(certificate) {
  const link = html("a", { href: address(`certificates/${certificate.id}`) }, minute(certificate.issued_at));
  const cells = [standingCell(certificate), figuresCell(certificate), monitorCell(certificate), alarmCell(certificate)];
  return html("tr", {}, html("th", { scope: "row" }, link, releaseLines(certificate)), cells.map((cell, at) => html("td", { "data-title": COLUMNS[at] }, cell)));
}

function charts(certificates) {
  const points = certificates.toReversed().flatMap((each) => measures(each).map((measure) => ({ ...measure, time: Date.parse(each.issued_at) })));
  const series = Map.groupBy(points.filter(({ most }) => most !== null), ({ title }) => title);
  const drawn = [...series].filter(([, each]) => each.length > 1).map(([title, each]) => historyChart(title, each));
  const provisos = points.some(({ proviso }) => proviso) ? " Some hold only if the assistant just answers: see the table." : "";
  const key = `Each dot is the most that a figure could be, on the day of a certificate. The dashed line is its limit.${provisos}`;
  const whole = [html("div", { class: "histories" }, drawn), html("p", { class: "muted" }, key)];
  if (drawn.length > MOST_UNFOLDED) return [folded(`Its ${drawn.length} figures over time`, whole)];
  return drawn.length ? whole : [];
}

// The page's end, its start or a filter may have left some out.
function leftOut(name, shown, total) {
  if (shown >= total) return null;
  const isItsOwnPage = filters.length === 1 && asked.get("subject") === name;
  const rest = isItsOwnPage ? "The links at the foot of the page lead to the rest." : html("a", { href: recordOf(name) }, "See its whole record");
  return html("p", { class: "notice left-out" }, `Only ${shown} of its ${total.toLocaleString("en")} certificates ${shown === 1 ? "is" : "are"} shown here. `, rest);
}

function record(name, certificates, total) {
  const titles = ["Release", ...COLUMNS].map((title) => html("th", { scope: "col" }, title));
  const table = html("table", {}, html("thead", {}, html("tr", {}, titles)), html("tbody", {}, certificates.map(row)));
  const live = certificates.find(({ monitoring }) => monitoring?.items.length);
  const production = live ? productionCharts(live.monitoring) : [];
  const heading = production.length ? html("h3", {}, `In production: the certificate of ${minute(live.issued_at)}`) : null;
  return html("section", { class: "model" }, html("h2", {}, name), leftOut(name, certificates.length, total), charts(certificates), table, heading, production);
}

function draw({ certificates, next, totals }) {
  const none = next ? "No certificate on this page matches." : filters.length || asked.has("cursor") ? "No certificate matches." : "This server has issued no certificate yet.";
  const links = [
    asked.has("cursor") ? html("a", { href: from(null) }, "Back to the newest") : null,
    next && html("a", { href: from(next), rel: "next" }, "Older certificates"),
  ];
  const records = [...Map.groupBy(certificates, ({ subject }) => subject.name)].map(([name, each]) => record(name, each, totals[name]));
  return [...(records.length ? records : [html("p", {}, none)]), html("p", { class: "buttons" }, links)];
}

async function load(signal) {
  const { items, next_cursor, totals } = await call(`v1/certificates${from(asked.get("cursor"))}`, undefined, signal);
  const watched = items.filter(({ status, alarm_level }) => alarm_level !== null && status !== "expired");
  // In turn, as each is work for the server.
  for (const each of watched) {
    each.monitoring = await call(`v1/certificates/${each.id}/observations?limit=${MOST_WINDOWS}`, undefined, signal);
  }
  return { certificates: items, next: next_cursor, totals };
}

keepCurrent(byId("releases"), load, draw);
