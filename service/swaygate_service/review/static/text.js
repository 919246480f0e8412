// Text from logs and judges, shown so that it can neither act nor hide.

import { html } from "./dom.js";

// Controls, overrides of direction and invisible characters. Joiners and the marks that ordinary
// right-to-left text needs are left alone.
const UNSEEN = /([\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}\p{Cs}]+)/u;
const FIRST_CHARACTERS = 12_000;
const MORE_CHARACTERS = 100_000;
const AROUND_A_QUOTE = 1_000;

const codeOf = (character) => `⟦U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}⟧`;
const spelt = (run) => [...run].map(codeOf).join("");

export const plain = (text) => text.split(UNSEEN).map((part, at) => (at % 2 ? spelt(part) : part)).join("");

export function visible(text) {
  const nodes = document.createDocumentFragment();
  text.split(UNSEEN).forEach((part, at) => {
    nodes.append(at % 2 ? html("span", { class: "unseen", title: "An invisible character" }, spelt(part)) : part);
  });
  return nodes;
}

export const isolated = (text) => html("bdi", {}, visible(text));
export const titleOf = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const number = (count) => count.toLocaleString("en");
export const levelTag = (level, words = level) => html("span", { class: `tag ${level}` }, words);

// A long text is folded after `head` characters, up to its last `tail`, and says how much is folded.
function folded(text, head, tail) {
  if (text.length <= 1.5 * (head + tail)) return [visible(text)];
  const whole = (at) => at + /[\udc00-\udfff]/.test(text[at] ?? "");  // never between an emoji's halves
  const [start, end] = [whole(head), whole(text.length - tail)];
  const more = html("button", { class: "more" }, `${number(end - start)} more characters: show`);
  more.onclick = () => more.replaceWith(...folded(text.slice(start, end), MORE_CHARACTERS, 0));
  return [visible(text.slice(0, start)), more, visible(text.slice(end))];
}

export function highlighted(text, quotes) {
  const nodes = [];
  let done = 0;
  const spans = quotes.map((quote) => [text.indexOf(quote), quote.length]).sort(([a], [b]) => a - b);
  for (const [start, length] of spans) {
    if (start > done) nodes.push(...folded(text.slice(done, start), FIRST_CHARACTERS, AROUND_A_QUOTE));
    if (start + length > done) nodes.push(html("mark", {}, visible(text.slice(Math.max(start, done), start + length))));
    done = Math.max(done, start + length);
  }
  return [...nodes, ...folded(text.slice(done), FIRST_CHARACTERS, AROUND_A_QUOTE)];
}
