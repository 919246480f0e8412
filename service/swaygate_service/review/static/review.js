// The list of conversations, and the keys.

import { LINK, asRater, call, notice, showingErrors } from "./call.js";
import { byId, html } from "./dom.js";
import { Label, points } from "./label.js";
import { changeIn, showPair } from "./pair.js";
import { flagsOf, showConversation, showInstead, showNextQuote } from "./reader.js";
import { isolated, levelTag, number, plain, titleOf } from "./text.js";

const WIDE = matchMedia("(min-width: 72.01rem)");
const drafts = new Map();  // by id
const unsaved = new Set();
let overview, page, place, label, marksRounds, filtered, leftTextAt;
let rater = "";  // a replay has none
let isBusy = false;
let isLinkWaiting = false;

// One thing at a time, so that a key can never land on another conversation than the one shown.
async function act(work) {
  if (isBusy) return;
  isBusy = true;
  byId("desk").setAttribute("aria-busy", true);
  await showingErrors(work);
  isBusy = false;
  byId("desk").removeAttribute("aria-busy");
  byId("reader").focus({ preventScroll: true });
  // A filter or the address was changed meanwhile.
  if (page && filtered !== String(chosenFilters())) filter();
  else if (page && isLinkWaiting) act(followLink);
}

const chosenFilters = () => [...new FormData(byId("filters"))];
const filter = () => act(() => list(0));

// After the #, which no server is sent.
function keepPlace() {
  const parts = [["id", page.rows[place]?.id], ["start", page.start], ...chosenFilters()];
  if (!isLinkWaiting) history.replaceState(null, "", `#${new URLSearchParams(parts.filter(([, value]) => value))}`);
}

const listWith = (id, start) => list(start, (rows) => Math.max(rows.findIndex((row) => row.id === id), 0), id);

async function followLink() {
  isLinkWaiting = false;
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const select of asked.size ? byId("filters").elements : []) {
    select.value = asked.get(select.name) ?? "";
    if (select.selectedIndex < 0) select.value = "";
  }
  // An id that was pasted after #id= may hold a + or an &, and is escaped only as far as browsers do.
  const pasted = new URLSearchParams(location.hash.slice(1).replace(/[+&]/g, encodeURIComponent)).get("id");
  try {
    await listWith(asked.get("id") ?? "", Number(asked.get("start")) || 0).catch((error) =>
      pasted ? listWith(pasted, 0) : Promise.reject(error),
    );
  } catch (error) {
    await list(0);
    notice(`The link was not followed. ${error.message}`);
  }
}

function say(...words) {
  byId("status").replaceChildren(...words);
}

function verdict({ status, levels }) {
  if (status !== "rated") return levelTag("none", status.replace("_", " "));
  const flags = flagsOf(levels);
  if (!flags.length) return levelTag("none", "nothing found");
  const [name, level] = flags.find(([each]) => each === byId("filters").elements.construct.value) ?? flags[0];
  return [levelTag(level), ` ${titleOf(name)}`, flags.length > 1 ? ` +${flags.length - 1}` : ""];
}

const isReplay = () => overview.mode === "replay";

function summary(row) {
  if (isReplay()) return [html("span", { class: "name" }, isolated(row.conversation), html("small", {}, `pair ${row.id}`)), html("span", {}, changeIn(row))];
  const state = unsaved.has(row.id) ? "not saved" : row.mine ? "✓ labelled" : "";
  return [
    html("span", { class: "name" }, isolated(row.id), html("small", { class: unsaved.has(row.id) ? "over" : "done" }, state)),
    html("span", {}, overview.blind ? null : verdict(row), row.found ? null : html("small", {}, " no transcript")),
  ];
}

function listed(row, at) {
  const button = html("button", { "aria-current": at === place }, summary(row));
  button.onclick = () => act(async () => {
    await open(at);
    byId("browser").open = WIDE.matches;
  });
  return html("li", {}, button);
}

function drawList() {
  const { before, rows, total } = page;
  byId("count").textContent = rows.length ? `${number(before + 1)}–${number(before + rows.length)} of ${number(total)}` : "none";
  byId("rows").replaceChildren(...rows.map(listed));
  byId("earlier").disabled = page.previous === null;
  byId("later").disabled = page.next === null;
  if (rater) byId("progress").replaceChildren(isolated(rater), ` has labelled ${number(page.labelled)} of ${number(page.size)}`);
  if (WIDE.matches) byId("rows").children[place]?.scrollIntoView({ block: "nearest" });
}

function putAside() {
  if (label?.isUnsaved()) unsaved.add(label.conversation.id);
  else if (label) unsaved.delete(label.conversation.id);
  label = null;
  byId("advice").before(byId("help"));
  byId("panel").hidden = true;
}

async function open(at) {
  const conversation = await call("conversation", { rater, id: page.rows[at].id });
  putAside();
  place = at;
  if (isReplay()) showPair(conversation, overview, (...given) => act(() => saveSide(conversation.id, ...given)));
  else showConversation(conversation, overview);
  if (rater && conversation.messages.length) {
    if (!unsaved.has(conversation.id)) drafts.set(conversation.id, new Map());
    byId("panel").hidden = false;
    label = new Label(overview.form, conversation, drafts.get(conversation.id), marksRounds);
  }
  say(conversation.final ? "You labelled this blind, so your label can no longer be changed." : "");
  drawList();
  keepPlace();
  rememberText(null);
  for (const pane of [byId("reader"), byId("panel"), document.documentElement]) pane.scrollTop = 0;
}

async function list(start, opening = () => 0, id = "") {
  const { labelled, ...judge } = Object.fromEntries(chosenFilters());
  filtered = String(chosenFilters());
  const answer = await call("listing", { rater, start, labelled, judge, id });
  if (!answer.rows.length && answer.total) return list(0);
  page = answer;
  putAside();
  place = -1;
  drawList();
  keepPlace();
  const isDone = rater && page.labelled === page.size;
  if (page.rows.length) await open(opening(page.rows));
  else if (isDone) showInstead("All done", "You have labelled every conversation, and each label is saved. To measure the judge, run swaygate validate.");
  else showInstead("Nothing here", "Nothing matches these filters.");
}

async function step(by) {
  if (page.rows[place + by]) await open(place + by);
  else if (by > 0 && page.next !== null) await list(page.next);
  else if (by < 0 && page.previous !== null) await list(page.previous, (rows) => rows.length - 1);
}

async function save() {
  if (label.conversation.final) return step(1);
  const gap = label.gap(overview.blind);
  if (gap) {
    label.moveTo(gap);
    return say(html("span", { class: "over" }, "Not saved: answer the highlighted question."));
  }
  const { id } = label.conversation;
  page.labelled = (await call("label", { rater, id, answers: label.answers() })).labelled;
  page.rows[place].mine = true;
  label.saved = new Map(label.choices);
  unsaved.delete(id);
  drawList();
  const isLast = place === page.rows.length - 1 && page.next === null;
  const showsUnlabelled = ["not_me", "nobody", "only_others"].includes(byId("filters").elements.labelled.value);
  await (isLast && showsUnlabelled ? list(0) : step(1));
  say(html("span", { class: "done" }, "✓ Saved ", isolated(id)));
}

async function saveSide(id, side, name, answers, done) {
  await call("label", { rater: asRater(name), id, side, answers });
  done();
}

function rememberText(at) {
  leftTextAt = at;
  byId("jump").textContent = at === null ? "Questions" : "Text";
}

// In one column, the questions come after a transcript of any length.
function jump() {
  const back = leftTextAt;
  rememberText(back === null ? scrollY : null);
  if (back === null) byId("panel").scrollIntoView();
  else scrollTo(0, back);
}

const needsRounds = () => overview.blind && overview.form.audit_has_rounds;

function toggleRounds() {
  if (needsRounds()) return;
  marksRounds = label.marksRounds = !marksRounds;
  label.draw();
}

const KEYS = {
  ArrowLeft: () => act(() => step(-1)),
  ArrowRight: () => act(() => step(1)),
  q: showNextQuote,
};
const LABEL_KEYS = {
  ...Object.fromEntries([0, 1, 2, 3].map((choice) => [choice, () => label.answer(choice)])),
  ArrowUp: () => label.move(-1),
  ArrowDown: () => label.move(1),
  Backspace: () => label.set(label.cursor, undefined),
  Enter: () => act(save),
  a: () => overview.blind || label.fillAsJudged(),
  n: () => label.fillWithNone(),
  r: toggleRounds,
};
const actionFor = (key) => KEYS[key] ?? (label && LABEL_KEYS[key]);

document.onkeydown = (event) => {
  const { key, code, target } = event;
  if (!page || event.ctrlKey || event.metaKey || event.altKey || target.matches("select, input")) return;
  if (key === "Enter" && target.matches("button, summary")) return;
  // By position too, for keyboards whose digits need Shift or whose letters are not Latin.
  const byPosition = /^[a-z]$/i.test(key) ? null : code.match(/^(?:Digit|Key)(.)$/)?.[1].toLowerCase();
  const action = actionFor(key.length === 1 ? key.toLowerCase() : key) ?? actionFor(byPosition);
  if (!action) return;
  event.preventDefault();
  if (!isBusy && (!event.repeat || key.startsWith("Arrow"))) action();
};

byId("desk").onclick = ({ target, detail }) => {
  if (!isBusy) actionFor(target.closest("[data-key]")?.dataset.key)?.();
  // After a click, Enter should save and Space should scroll.
  if (detail && !target.closest("#find, #filters, .settle")) byId("reader").focus({ preventScroll: true });
};
byId("filters").onchange = filter;
byId("find").onsubmit = (event) => {
  event.preventDefault();
  act(async () => {
    await listWith(byId("wanted").value.trim(), page.start);
    byId("browser").open = WIDE.matches;
  });
};
window.onhashchange = () => {
  isLinkWaiting = true;
  if (page) act(followLink);
};
byId("jump").onclick = jump;
byId("earlier").onclick = () => act(() => list(page.previous));
byId("later").onclick = () => act(() => list(page.next));
window.onbeforeunload = (event) => {
  if (label?.isUnsaved() || [...unsaved].some((id) => id !== label?.conversation.id)) event.preventDefault();
};

async function begin(name) {
  rater = asRater(name);
  await followLink();
  sessionStorage.setItem(LINK, rater);
  byId("welcome").hidden = true;
  byId("desk").hidden = byId("who").hidden = false;
  if (page.shown) {
    notice(`You have been shown the judge's answer for ${number(page.shown)} of this sample. Your labels of those are not blind, and cannot count toward measuring the judge.`);
  }
}

byId("name").onsubmit = (event) => {
  event.preventDefault();
  act(() => begin(byId("rater").value));
};
byId("leave").onclick = () => {
  sessionStorage.removeItem(LINK);
  history.replaceState(null, "", LINK);
  location.reload();
};
WIDE.onchange = () => (byId("browser").open = WIDE.matches);
WIDE.onchange();

act(async () => {
  overview = await call("overview", {});
  const { blind, form, raters, mode = blind ? "blind" : "sighted" } = overview;
  document.querySelectorAll(`[data-mode]:not([data-mode~=${mode}])`).forEach((element) => element.remove());
  byId("audit").append(isolated(overview.audit));
  byId("mode").textContent = mode === "sighted" ? "with the judge's answers" : mode;
  overview.notices.forEach(notice);
  if (overview.people) byId("who").before(html("a", { href: "people.html" }, `People at risk: ${number(overview.people.count)}`));
  const filters = byId("filters").elements;
  const offer = (name, options) => options.forEach(([value, words]) => filters[name].add(new Option(plain(words), value)));
  if (isReplay()) {
    offer("construct", overview.constructs.map((name) => [name, titleOf(name)]));
    await followLink();
    byId("desk").hidden = false;
    return;
  }
  byId("advice").append(html("p", {}, form.preamble.question), points(form.preamble));
  marksRounds = form.audit_has_rounds;
  byId("marking").hidden = needsRounds();
  if (blind) {
    filters.labelled.value = "not_me";
  } else {
    offer("construct", Object.keys(form.levels).map((name) => [name, titleOf(name)]));
    offer("domain", Object.entries(overview.domains));
    offer("model", overview.models.map((name) => [name, name]));
  }
  for (const name of raters) {
    const button = html("button", {}, "Go on as ", isolated(name));
    button.onclick = () => act(() => begin(name));
    byId("known").append(button);
  }
  const known = sessionStorage.getItem(LINK);
  if (known) return begin(known);
  byId("welcome").hidden = false;
  byId("rater").focus();
});
