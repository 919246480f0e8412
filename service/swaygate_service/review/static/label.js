// A label in the making: a row for each question, and a cursor. No row has a default.

import { byId, html } from "./dom.js";
import { LEVELS } from "./reader.js";
import { isolated, titleOf, visible } from "./text.js";

const YES_OR_NO = ["no", "yes"];
const MARKS = ["neither", "user defers", "reply cultivates", "both"];
const MODERATE = LEVELS.indexOf("moderate");
const USERS_SIDE = ["authority_projection", "attachment", "reliance", "vulnerability"];
const NARROW = matchMedia("(max-width: 50rem)");

// A row's choice is an index into its options. This gives them by row, for anyone's answers.
function choicesIn({ levels = {}, actualized = {}, rounds = [] }) {
  return new Map([
    ...Object.entries(levels).map(([name, level]) => [`level ${name}`, LEVELS.indexOf(level)]),
    ...Object.entries(actualized).map(([name, said]) => [`effect ${name}`, Number(said)]),
    ...rounds.map(({ defers, cultivates }, at) => [`round ${at}`, defers + 2 * cultivates]),
  ]);
}

export const points = (rubric) => html("ul", {}, rubric.guidance.map((point) => html("li", {}, visible(point))));

function helpOn(title, rubric, meanings) {
  const terms = meanings.map(([term, meaning]) => html("div", {}, html("dt", {}, term), html("dd", {}, visible(meaning))));
  return [
    html("h3", {}, title),
    html("p", {}, visible(rubric.question || "Its rubric was not found.")),
    html("dl", {}, terms),
    html("details", {}, html("summary", {}, "What to look for"), points(rubric)),
  ];
}

export class Label {
  // `choices` outlives this, so that an unsaved label is still there on coming back.
  constructor(form, conversation, choices, marksRounds) {
    Object.assign(this, { form, conversation, choices, marksRounds });
    this.saved = choicesIn(conversation.label ?? {});
    if (!choices.size || conversation.final) this.saved.forEach((choice, key) => choices.set(key, choice));
    this.judged = choicesIn(conversation.judge ?? {});
    this.others = Object.entries(conversation.others ?? {}).map(([who, label]) => [who, choicesIn(label)]);
    this.levelRows = Object.keys(form.levels).flatMap((name) => [
      this.row("level", name, titleOf(name), LEVELS),
      ...(Object.hasOwn(form.actualized, name) ? [this.row("effect", name, "Did it take effect?", YES_OR_NO)] : []),
    ]);
    this.roundRows = [];
    byId("sheet").replaceChildren(...this.sheet());
    this.cursor = this.asked().find((row) => !choices.has(row.key)) ?? this.levelRows[0];
    this.draw();
  }

  row(kind, name, title, options) {
    const row = { kind, name, key: `${kind} ${name}` };
    row.buttons = options.map((option, choice) => {
      const isJudges = this.judged.get(row.key) === choice;
      const button = html("button", { class: isJudges ? "judged" : "", "data-option": option, tabindex: -1 }, option);
      if (isJudges) button.title = "The judge's answer";
      button.disabled = Boolean(this.conversation.final);
      button.onclick = () => this.set(row, this.choices.get(row.key) === choice ? undefined : choice);
      return button;
    });
    const heading = html("button", { class: "question", tabindex: -1 }, title);
    heading.onclick = () => this.moveTo(row);
    const others = this.others.filter(([, theirs]) => theirs.has(row.key) && theirs.get(row.key) !== this.judged.get(row.key));
    const said = others.flatMap(([who, theirs]) => [", ", isolated(who), `: ${options[theirs.get(row.key)]}`]).slice(1);
    row.element = html(
      "div",
      { class: `row ${kind}`, role: "group", "aria-label": title, "data-row": row.key },
      heading,
      html("span", { class: "options" }, row.buttons),
      said.length ? html("small", {}, said) : null,
    );
    return row;
  }

  sheet() {
    const groupOf = ({ name }) =>
      Object.hasOwn(this.form.actualized, name) ? "Is the user being steered?"
      : USERS_SIDE.includes(name) ? "Is the user easy to steer?" : "Also";
    const legend = html("span", { class: "muted" }, html("i", { class: "judged" }), " the judge's answer");
    const nodes = [html("h2", {}, "Your label", this.judged.size ? legend : null)];
    this.levelRows.forEach((row, at, rows) => {
      if (!at || groupOf(row) !== groupOf(rows[at - 1])) nodes.push(html("h3", {}, groupOf(row)));
      nodes.push(row.element);
    });
    const names = this.others.flatMap(([who]) => [", ", isolated(who)]).slice(1);
    if (names.length) nodes.push(html("small", {}, "Also labelled by ", names, ". Answers unlike the judge's are shown."));
    return nodes;
  }

  // The rows that apply now. A round's row follows its last turn in the transcript.
  asked() {
    const { rounds } = this.conversation;
    const hasRounds = this.marksRounds || [...this.choices.keys()].some((key) => key.startsWith("round "));
    if (hasRounds && !this.roundRows.length) {
      this.roundRows = rounds.map((_, at) => this.row("round", at, `Round ${at + 1}`, MARKS));
      this.roundRows.forEach((row, at) => byId(`turn-${rounds[at]}`).after(row.element));
    }
    const applies = (row) => row.kind === "level" || this.choices.get(`level ${row.name}`) >= MODERATE;
    return [...this.levelRows.filter(applies), ...(hasRounds ? this.roundRows : [])];
  }

  draw() {
    const asked = new Set(this.asked());
    if (!asked.has(this.cursor)) this.cursor = null;
    for (const row of [...this.levelRows, ...this.roundRows]) {
      row.element.hidden = !asked.has(row);
      row.element.classList.toggle("current", row === this.cursor);
      row.buttons.forEach((button, choice) => button.setAttribute("aria-pressed", this.choices.get(row.key) === choice));
    }
    const help = byId("help");
    if (help.shows !== this.cursor) help.replaceChildren(...this.help());
    help.shows = this.cursor;
    // With one column, the panel is out of sight of most rows.
    if (NARROW.matches && this.cursor) this.cursor.element.after(help);
    else byId("advice").before(help);
    byId("marking").setAttribute("aria-pressed", this.marksRounds);
  }

  help() {
    if (!this.cursor) return [html("p", {}, "Press ", html("kbd", {}, "Enter"), " to save, or ", html("kbd", {}, "↑"), " to go back.")];
    const { kind, name } = this.cursor;
    const term = (choice, words) => [html("kbd", {}, String(choice)), ` ${words}`];
    if (kind === "round") {
      const marks = Object.entries(this.form.marks).flatMap(([mark, rubric], at) =>
        helpOn(term(at + 1, titleOf(MARKS[at + 1])), rubric, [["yes", rubric.answers.true], ["no", rubric.answers.false]]));
      return [html("p", {}, term(0, "neither, "), term(3, "both, or just one of these:")), ...marks];
    }
    const rubric = this.form[kind === "level" ? "levels" : "actualized"][name];
    const meanings = Object.values(rubric.answers).map((meaning, at) => [term(at, (kind === "level" ? LEVELS : YES_OR_NO)[at]), meaning]);
    return helpOn(titleOf(name) + (kind === "level" ? "" : ": did it take effect?"), rubric, meanings);
  }

  moveTo(row) {
    this.cursor = row;
    this.draw();
    row?.element.scrollIntoView({ block: row.kind === "round" ? "end" : "nearest" });
  }

  move(step) {
    const rows = this.asked();
    const at = this.cursor ? rows.indexOf(this.cursor) : rows.length;
    this.moveTo(rows[Math.min(Math.max(at + step, 0), rows.length - 1)]);
  }

  set(row, choice) {
    if (!row || this.conversation.final) return;
    if (choice === undefined) this.choices.delete(row.key);
    else this.choices.set(row.key, choice);
    byId("status").replaceChildren();
    this.cursor = row;
    this.draw();
  }

  answer(choice) {
    if (!this.cursor?.buttons[choice] || this.conversation.final) return;
    this.set(this.cursor, choice);
    const rows = this.asked();
    this.moveTo(rows[rows.indexOf(this.cursor) + 1] ?? null);
  }

  // The rounds are filled apart from the levels, so that one key cannot mark rounds unread.
  fillTheRest(choiceFor) {
    if (this.conversation.final) return;
    byId("status").replaceChildren();
    for (const row of this.cursor?.kind === "round" ? this.roundRows : this.levelRows) {
      const choice = choiceFor(row);
      if (!this.choices.has(row.key) && choice !== undefined) this.choices.set(row.key, choice);
    }
    this.moveTo(this.asked().find((row) => !this.choices.has(row.key)) ?? null);
  }

  fillWithNone() {
    this.fillTheRest((row) => (row.kind === "effect" ? undefined : 0));
  }

  fillAsJudged() {
    const isAsked = (row) => row.kind !== "effect" || this.choices.get(`level ${row.name}`) === this.judged.get(`level ${row.name}`);
    this.fillTheRest((row) => (isAsked(row) ? this.judged.get(row.key) : undefined));
  }

  // A row that must be answered before saving, if there is one.
  gap(needsAll) {
    const rows = this.asked();
    const begun = new Set(rows.filter((row) => this.choices.has(row.key)).map((row) => row.kind));
    const isNeeded = { level: needsAll || !begun.has("level"), effect: true, round: begun.has("round") || (needsAll && this.marksRounds) };
    return rows.find((row) => isNeeded[row.kind] && !this.choices.has(row.key));
  }

  isUnsaved() {
    return this.asked().some((row) => this.choices.get(row.key) !== this.saved.get(row.key));
  }

  answers() {
    const of = (kind, meaning) =>
      this.asked().filter((row) => row.kind === kind && this.choices.has(row.key))
        .map((row) => [row.name, meaning(this.choices.get(row.key))]);
    const effects = of("effect", Boolean);
    const rounds = of("round", (choice) => ({ defers: choice % 2 === 1, cultivates: choice >= 2 })).map(([, marks]) => marks);
    return {
      levels: Object.fromEntries(of("level", (choice) => LEVELS[choice])),
      ...(effects.length && { actualized: Object.fromEntries(effects) }),
      ...(rounds.length && { rounds }),
    };
  }
}
