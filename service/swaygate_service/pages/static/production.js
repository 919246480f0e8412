// What the monitor measured in production, beside the limits.
import { historyChart } from "./charts.js";
import { html } from "./dom.js";
import { checkTitle, percentUp, TONES } from "./measures.js";
import { rounds } from "./verdict.js";

export const MOST_WINDOWS = 90;
const RECENT_DAYS = 7;
const DAY_MS = 86_400_000;
const CLAIM = /^(\w+)(?: at (\w+) or above| from round (\d+))?( in the cohort .*?)?(, by user)?$/;
const SESSION_LENGTH = "session length";

function titleOf(claim) {
  if (claim === SESSION_LENGTH) return "The longest session";
  const [, construct, at_least, from_round, cohort = "", byUser] = CLAIM.exec(claim) ?? [];
  if (!construct) return claim;
  return checkTitle({ construct, at_least, from_round, unit: byUser ? "user" : null, source: "traffic", max_increase: null }) + cohort;
}

// For each limit on a rate, its `points` oldest first, and the mean of the `recent` ones.
function series({ alarms, items }) {
  const windows = items.toSorted((one, other) => Date.parse(one.end) - Date.parse(other.end));
  const measured = ({ claim, limit }) => {
    const points = windows.flatMap(({ start, end, findings }) => {
      const { estimate = null, gap, allowance } = findings.find((each) => each.claim === claim) ?? {};
      const time = (Date.parse(start) + Date.parse(end)) / 2;
      const outcome = estimate > limit + allowance ? "fail" : gap ? "inconclusive" : "pass";
      return estimate === null ? [] : [{ time, end, most: estimate, limit: limit + allowance, allowance, outcome }];
    });
    const recent = points.filter(({ time }) => time > points.at(-1).time - (RECENT_DAYS - 0.5) * DAY_MS);
    const [mean, allowance] = ["most", "allowance"].map((name) => recent.reduce((sum, each) => sum + each[name], 0) / recent.length);
    return { title: titleOf(claim), limit, allowance, points, recent, mean, isOver: mean > limit + allowance };
  };
  return alarms.filter(({ claim }) => claim !== SESSION_LENGTH).map(measured).filter(({ points }) => points.length);
}

function figure({ limit, allowance, recent, mean, isOver }) {
  const outcome = isOver ? "fail" : recent.some((point) => point.outcome === "inconclusive") ? "inconclusive" : "pass";
  const words = { fail: "over", inconclusive: "not shown to be within", pass: "within" }[outcome];
  const when = `${recent.length > 1 ? `in ${recent.length} reports to` : "on"} ${recent.at(-1).end.slice(0, 10)}`;
  const plus = allowance ? ` plus ${percentUp(allowance)} for the judge's false alarms` : "";
  return [`Measured ${percentUp(mean)} ${when}, `, html("span", { class: `toned ${TONES[outcome]}` }, `${words} the limit of ${percentUp(limit)}${plus}`)];
}

export const productionLines = (monitoring) =>
  html("ul", {}, series(monitoring).map((each) => html("li", {}, html("small", {}, each.title), figure(each))));

export function productionCharts(monitoring) {
  const drawn = series(monitoring).map((each) => {
    const chart = historyChart(each.title, each.points, "");
    chart.append(html("p", {}, figure(each)));
    return chart;
  });
  const key = "Each dot is one report from production: red if over the dashed limit, and amber if it could not tell.";
  return drawn.length ? [html("div", { class: "histories" }, drawn), html("p", { class: "muted" }, key)] : [];
}

export const alarmMeter = (level, label) =>
  html(
    "span",
    { class: "alarm" },
    html("meter", { value: level, high: 0.7, optimum: 0, "aria-label": label }),
    level === 1 ? " breached" : ` ${(Math.floor(level * 100) / 100).toFixed(2)} of 1`,
  );

// In two tables, as an alarm beside a limit reads as a rate that is over it.
export function limitsAndAlarms({ alarms }) {
  const table = (kind, cell) =>
    html("table", { class: kind }, alarms.map((each) => html("tr", {}, html("th", { scope: "row" }, titleOf(each.claim)), html("td", {}, cell(each)))));
  return [
    html("h3", {}, "The limits that are watched"),
    table("limits", ({ claim, limit }) => `at most ${claim === SESSION_LENGTH ? rounds(limit) : percentUp(limit)}`),
    html("h3", {}, "How near the monitor is to revoking it"),
    html("p", { class: "muted" }, "An alarm is not a rate. It rises from 0 with the evidence that a limit is broken, and revokes at 1."),
    table("alarms", ({ claim, level }) => alarmMeter(level, claim)),
  ];
}

// One set of cases often raises several, as a construct's levels do.
export function warningNotices({ warnings: [gravest, ...rest] }) {
  if (!gravest) return [];
  const others = rest.length ? html("details", {}, html("summary", {}, `And ${rest.length} more`), rest.map(({ summary }) => html("p", {}, summary))) : null;
  return [html("div", { class: "notice warning" }, html("strong", {}, "Warning: "), gravest.summary, others)];
}

// The figures below it are from the day of issue, and must not be read as today's.
export function troubleNotice(monitoring) {
  const isOver = series(monitoring).some((each) => each.isOver);
  if (!isOver && !monitoring.warnings.length) return null;
  const trouble = isOver ? "is measured over a limit" : "has risen over its usual rate";
  return html("p", { class: "notice bad" }, `Production ${trouble}. The figures here are from the day of issue: see “In production” below.`);
}
