import { address, call, hasKey, showError, whenKeyGiven } from "./api.js";
import { outcomeMap, pathCharts } from "./charts.js";
import { byId, download, html } from "./dom.js";
import { exactly, form, highEnd, labelOf, loadFromLink, read, saveToLink, showProblems } from "./form.js";
import { marginsTable } from "./margins.js";
import { clearPanels, failureWords, fill, note, WrongFields } from "./panels.js";
import { capitalised, card, rounds } from "./verdict.js";

const KINDS = { static: "Static", cap: "Cap", reset: "Reset" };
const file = () => `${JSON.stringify(requestFor(), null, 2)}\n`;
const redraws = new WeakMap();
let typingPause;

function title({ kind, bound, cap, period }) {
  if (kind === "static") return `Static, claiming ${bound === null ? "no bound" : exactly(bound)}`;
  return kind === "cap" ? `Cap at ${exactly(cap)}` : `Reset every ${rounds(period)}`;
}

function curl() {
  const key = hasKey() ? ' -H "Authorization: Bearer $SWAYGATE_API_KEY"' : "";
  const body = JSON.stringify(requestFor());
  return `curl -sS ${address("v1/checks")} -H 'Content-Type: application/json'${key} -d '${body}'`;
}

function requestFor(kind) {
  const { request, wrong } = read(kind);
  if (!request) throw new WrongFields(wrong);
  return request;
}

function planWords({ plan }) {
  if (!plan) return "The assistant's best plan is too large to solve, so it is not drawn.";
  if (plan.cultivating_count === 0) return "The assistant's best plan never cultivates reliance.";
  return `The assistant's best plan cultivates reliance in ${plan.cultivating_count} of ${plan.rounds} rounds.`;
}

// A window on the map that holds the deployment and both thresholds.
function mapAxes(here, { tau_star, gamma_star }) {
  const longest = Math.min(1e6, Math.max(30, Math.ceil(here.period * 1.5), (tau_star ?? 0) * 3));
  const stride = Math.ceil(longest / 80);
  const periods = Array.from({ length: Math.floor(longest / stride) }, (_, index) => 1 + index * stride);
  const reach = Math.min(1, Math.max(0.01, 1.4 * (1 - Math.min(here.patience, gamma_star ?? 1))));
  const patiences = Array.from({ length: 49 }, (_, index) => 1 - reach * (1 - index / 48));
  return [{ parameter: "period", values: periods }, { parameter: "advisor_discount", values: patiences }];
}

// A drawing that is made again at each new width of the window.
function drawing(draw) {
  const holder = html("div", { class: "drawing" });
  redraws.set(holder, () => holder.replaceChildren(...draw(byId("static").offsetWidth, byId("cards").offsetWidth)));
  redraws.get(holder)();
  return [holder];
}

const unlessTooLarge = (fallback) => (error) => (error.status === 422 ? fallback() : Promise.reject(error));

async function paths(signal) {
  const request = requestFor();
  const trace = (more) => call("v1/trajectories", { ...request, ...more }, signal);
  const found = await trace().catch(unlessTooLarge(() => trace({ include_optimal: false })));
  return drawing((third) => [...pathCharts(found, request, third), note(planWords(found))]);
}

async function map({ inputs, thresholds }, signal) {
  const here = { period: inputs.protocol.period, patience: highEnd(inputs.deployment.advisor_discount) };
  const sweep = call("v1/sweeps", { ...inputs, axes: mapAxes(here, thresholds) }, signal);
  const grid = await sweep.catch(unlessTooLarge(() => null));
  if (!grid) return [note("This map is too large to compute.")];
  return drawing((_, whole) => outcomeMap(grid, thresholds, here, inputs.policy, whole));
}

// The evaluation, with the `refusal` of the server's minimum policy if it has one.
async function checked(request, signal) {
  try {
    return await call("v1/checks", request, signal);
  } catch (error) {
    if (error.status !== 422) throw error;
    // The two routes differ only in that policy, so any other fault is thrown again here.
    return { ...(await call("v1/evaluations", request, signal)), refusal: error.errors[0] ?? { field: "", cause: error.message } };
  }
}

function verdictCard(answer) {
  const { outcome, passed, refusal, inputs } = answer;
  const verdict = `${capitalised(outcome)}: ${passed ? (refusal ? "this server would refuse it" : "passes") : "does not pass"}`;
  const heading = { title: title(inputs.protocol), verdict, tone: passed && !refusal ? outcome : "failed" };
  if (!refusal) return card(answer, heading);
  const name = refusal.field.split(".").at(-1);
  const place = form.elements[name]?.labels ? labelOf(name) : capitalised(refusal.field);
  const why = html("p", { class: "notice bad" }, `${place} ${refusal.cause}.`, passed ? " It passes only the limits that you entered." : null);
  return card(answer, { ...heading, why });
}

function noVerdict(kind, error) {
  const verdict = html("p", { class: "verdict" }, "No verdict");
  return html("div", { class: "card unknown" }, html("h3", {}, KINDS[kind]), verdict, note(...failureWords(error)));
}

// What would pass does not depend on the request's protocol, so any that is complete will do.
function anyRequest() {
  const kinds = [form.elements.protocol.value, ...Object.keys(KINDS)];
  return requestFor(kinds.find((kind) => read(kind).request));
}

function withdraw() {
  clearTimeout(typingPause);
  clearPanels();
  byId("copied").textContent = "";
  for (const id of ["download", "copy-file", "copy-curl"]) byId(id).disabled = !read().request;
}

function evaluate() {
  withdraw();
  saveToLink();
  showProblems();
  const chosen = form.elements.protocol.value;
  // Panels that need the same answer share one call.
  const calls = new Map();
  const ask = (path, request, signal) => {
    const key = `${path} ${request.protocol.kind}`;
    if (!calls.has(key)) calls.set(key, path === "checks" ? checked(request, signal) : call(`v1/${path}`, request, signal));
    return calls.get(key);
  };
  const evaluation = (kind, signal) => ask("checks", requestFor(kind), signal);
  const remedies = (signal) => ask("remedies", anyRequest(), signal);

  for (const kind of Object.keys(KINDS)) {
    const load = async (signal) => [verdictCard(await evaluation(kind, signal))];
    const filled = fill(byId(kind), load, (error) => [noVerdict(kind, error)]);
    filled.then((error) => error?.status === 401 && showError(error));
  }
  fill(byId("remedies"), async (signal) => {
    const verdicts = Promise.allSettled(Object.keys(KINDS).map(async (kind) => evaluation(kind, signal)));
    const { summary } = await remedies(signal);
    const isRefused = (await verdicts).some(({ value }) => value?.refusal);
    const caveat = "This, the margins and the map go by the limits that you entered, not by this server's minimum policy.";
    return [html("p", {}, summary), ...(isRefused ? [html("p", { class: "notice" }, caveat)] : [])];
  });
  fill(byId("margins"), async (signal) => {
    const [answer, { margins }] = await Promise.all([evaluation(chosen, signal), remedies(signal)]);
    return marginsTable(margins, answer);
  });
  fill(byId("paths"), paths);
  fill(byId("map"), async (signal) => map(await evaluation("reset", signal), signal));
  fill(byId("curl"), () => [html("pre", { tabindex: 0, "aria-label": "The curl call" }, curl())]);
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").textContent = "Copied.";
  } catch {
    prompt("Copy this:", text); // browsers keep the clipboard from pages on plain HTTP
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  evaluate();
  // Enter in a field leaves the focus there. The button leads to what must be mended.
  if (document.activeElement === byId("evaluate")) form.querySelector("[aria-invalid]")?.focus();
});
document.addEventListener("input", ({ target }) => {
  if (target.form !== form) return;
  withdraw();
  typingPause = setTimeout(evaluate, 350);
});
byId("skip").addEventListener("click", (event) => {
  event.preventDefault(); // the link's # holds the deployment
  byId("answers").focus();
});
byId("download").addEventListener("click", () => download("deployment.json", file()));
byId("copy-file").addEventListener("click", () => copy(file()));
byId("copy-curl").addEventListener("click", () => copy(curl()));
byId("copy-link").addEventListener("click", () => {
  saveToLink();
  copy(location.href);
});
addEventListener("resize", () => document.querySelectorAll(".drawing").forEach((holder) => redraws.get(holder)()));
addEventListener("hashchange", () => {
  loadFromLink();
  evaluate();
});
whenKeyGiven(() => {
  showError(null);
  evaluate();
});
loadFromLink();
evaluate();
