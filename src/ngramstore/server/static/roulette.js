// The line of slices, and the sentence that is spun on it. The bars show the same moment as the line.

import { change, smoothing, state } from "./address.js";
import { BARS, drawBars } from "./bars.js";
import { byId, element, panel, percent, styled, word } from "./display.js";
import { ask, gap } from "./server.js";

// With `top_k` the server draws once, from the ranked words, and not in layers. This one leaves no word out.
const EVERY_WORD = 1e9;
// Ranking every word is slow, and a hot sentence may never end.
const MOST_SPINS = 60;
const LIST_SIZES = [BARS, 100, 1000];
const ROUNDING = 1e-9;
let kept = {};
let isOver = false;

const distribution = () => ({ temperature: state.temperature, ...smoothing() });

/** With the same seed, a longer sentence starts with the shorter one. */
async function spunSentence() {
  const { model, text, seed, spins } = state;
  const body = { prompt: text, seed, max_tokens: Math.min(spins, MOST_SPINS), top_k: EVERY_WORD, explain: true, ...distribution() };
  const key = JSON.stringify([model, body]);
  if (kept.key === key) return kept;
  const mine = (kept = {});
  const { sentences, notices } = await ask(model, "generate", body);
  return Object.assign(mine, { key, notices, ...sentences[0] });
}

/** The words end to end. Those between the bars' words and the chosen one make a single slice. */
function slicesOf(words, chosen, scale = 1) {
  const slices = [];
  let from = 0;
  words.forEach((each, rank) => {
    const share = each.probability * scale;
    if (rank < BARS || each.word === chosen) slices.push({ word: each.word, rank, from, share });
    from += share;
  });
  return slices;
}

/** A step lists only its few likeliest words, so the place of a rarer one takes a longer list. */
async function wheelOf(step) {
  const tokens = step.prefix.split(" ");
  const start = tokens[0] === "<s>";
  const prefix = tokens.slice(start ? 1 : 0).map((token) => (token === "<space>" ? " " : token)).join(gap(state.model));
  const [point] = step.draws;
  let prediction = { prefix: step.prefix, words: step.candidates };
  for (const top of LIST_SIZES) {
    const listed = await ask(state.model, "next", { prefix, start, top, ...distribution() });
    if (listed.prefix !== step.prefix) break;
    prediction = listed;
    const found = listed.words.find((each) => each.word === step.word);
    if (!found) continue;
    // A spin cannot give the unknown word, so every slice is wider than its bar by the same factor.
    const slices = slicesOf(listed.words, step.word, step.probability / found.probability);
    const { from, share } = slices.find((slice) => slice.word === step.word);
    if (from - ROUNDING <= point && point <= from + share + ROUNDING) return { prediction, slices };
    break; // someone has changed the model since the spin
  }
  return { prediction, slices: slicesOf(step.candidates, step.word) };
}

async function load() {
  const { model, text, spins, shown } = state;
  if (!spins) {
    const prediction = await ask(model, "next", { prefix: text, start: true, top: BARS, ...distribution() });
    return { prediction, slices: slicesOf(prediction.words), steps: [], notices: prediction.notices };
  }
  const { steps, text: sentence, notices = [] } = await spunSentence();
  const step = steps[shown - 1] ?? steps.at(-1);
  const hasEnded = steps.at(-1).word === "</s>" || steps.length < Math.min(spins, MOST_SPINS);
  const isCut = !hasEnded && steps.length === MOST_SPINS;
  const finished = hasEnded ? sentence : isCut ? `${sentence} …` : "";
  const cut = isCut ? [`The playground stops after ${MOST_SPINS} spins.`] : [];
  return { ...(await wheelOf(step)), prompt: text, steps, step, finished, notices: [...notices, ...cut] };
}

function drawLine(slices, step) {
  const parts = [];
  let end = 0;
  const fillTo = (place) => {
    if (place - end < ROUNDING) return;
    parts.push(styled(element("div", "slice rest", word("others")), { from: end, share: place - end }));
  };
  for (const { word: token, ...place } of slices) {
    fillTo(place.from);
    parts.push(styled(element("div", token === step?.word ? "slice chosen" : "slice", word(token)), place));
    end = place.from + place.share;
  }
  if (slices.length) fillTo(1);
  byId("slices").replaceChildren(...parts);
  byId("point").hidden = !step;
  if (step) styled(byId("point"), { at: step.draws[0] });
}

function outcome(slices, step) {
  if (!step) return [];
  const place = slices.some((slice) => slice.word === step.word) ? "in the slice of " : "among the others, on ";
  const point = element("b", "", step.draws[0].toFixed(3));
  return ["The point fell at ", point, `, ${place}`, element("b", "", word(step.word)), ` (${percent(step.probability)}).`];
}

function drawSteps({ prompt, steps, step }) {
  const list = byId("steps");
  const hadFocus = list.contains(document.activeElement);
  const buttons = steps.map((each, place) => {
    const button = element("button", "", word(each.word));
    button.setAttribute("aria-pressed", each === step);
    button.addEventListener("click", () => show({ shown: place + 1 }));
    return button;
  });
  list.replaceChildren(...(prompt ? [element("bdi", "quiet", prompt)] : []), ...buttons);
  if (hadFocus) buttons[steps.indexOf(step)]?.focus();
}

function draw(answer, isStale) {
  const { prediction, slices = [], prompt, steps = [], step, finished = "" } = answer ?? {};
  drawBars(prediction, step?.word);
  drawLine(slices, step);
  drawSteps({ prompt, steps, step });
  byId("outcome").replaceChildren(...outcome(slices, step));
  byId("sentence").textContent = finished;
  isOver = Boolean(finished) && !isStale;
  byId("spin").textContent = finished ? "Spin a new sentence" : "Spin one word";
  byId("finish").textContent = finished ? "Finish another" : "Finish the sentence";
}

export const refreshRoulette = panel("roulette", load, draw);

export function dropSentence() {
  kept = {};
}

function show(changes) {
  isOver = false;
  change(changes);
  refreshRoulette();
}

function spin(count) {
  const isNew = isOver || !state.spins;
  // A link may give a seed before any spin.
  const seed = isOver || !state.seed ? 1 + Math.floor(Math.random() * 999999) : state.seed;
  show({ seed, spins: Math.min(MOST_SPINS, (isNew ? 0 : state.spins) + count), shown: 0 });
}

export const UNSPUN = { seed: 0, spins: 0, shown: 0 };

byId("spin").addEventListener("click", () => spin(1));
byId("finish").addEventListener("click", () => spin(MOST_SPINS));
byId("again").addEventListener("click", () => show(UNSPUN));
