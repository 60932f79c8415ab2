// The next words as bars.

import { byId, element, percent, plural, spelled, styled, word } from "./display.js";

export const BARS = 8;
const ROUNDING = 1e-9;
const REST = Symbol("rest");
// Rows are kept by word, so that a bar slides to its new length.
let rows = new Map();

function newRow(key) {
  const name = key === REST ? element("span", "word", "all others") : word(key);
  name.title = name.textContent;
  const track = element("span", "", element("span", "fill"));
  return element("li", key === REST ? "rest" : "", name, track, element("small", "count"), element("span", "share"));
}

function context({ prefix, total }) {
  if (!prefix) return ["With no earlier word to go by, from all the model's words:"];
  const tokens = element("b", "", element("bdi", "", prefix.split(" ").map(spelled).join(" ")));
  return ["After ", tokens, total == null ? ":" : `, seen ${plural(total, "time")}:`];
}

export function drawBars(prediction, chosen) {
  const words = prediction?.words.slice(0, BARS) ?? [];
  const rest = words.reduce((left, each) => left - each.probability, 1);
  if (words.length && rest > ROUNDING) words.push({ word: REST, probability: rest });
  rows = new Map(words.map((each) => [each.word, rows.get(each.word) ?? newRow(each.word)]));

  const longest = Math.max(...words.map((each) => each.probability));
  const list = byId("bars");
  const kept = new Set(rows.values());
  for (const row of [...list.children]) if (!kept.has(row)) row.remove();
  words.forEach((each, rank) => {
    const row = styled(rows.get(each.word), { rank, share: each.probability / longest });
    row.classList.toggle("chosen", each.word === chosen);
    row.querySelector(".count").textContent = each.count == null ? "" : `${each.count.toLocaleString("en")}×`;
    row.querySelector(".share").textContent = percent(each.probability);
    if (list.children[rank] !== row) list.insertBefore(row, list.children[rank] ?? null);
  });
  byId("context").replaceChildren(...(words.length ? context(prediction) : ["There are no next words to show."]));
}
