// A sentence with each token shaded by its probability.

import { smoothing, state } from "./address.js";
import { byId, element, panel, percent, plural, styled, word } from "./display.js";
import { ask } from "./server.js";

const DEEPEST_LOG10 = -4;

function load() {
  return state.score.trim() ? ask(state.model, "score", { text: state.score, explain: true, ...smoothing() }) : null;
}

function token(step) {
  const isPossible = step.log10 !== null;
  const share = element("small", "", isPossible ? percent(10 ** step.log10) : "impossible");
  const surprise = isPossible ? Math.min(1, step.log10 / DEEPEST_LOG10) : 0;
  return styled(element("li", isPossible ? "" : "impossible", word(step.token), share), { surprise });
}

function total(score) {
  if (score.impossible) return "The model gives this sentence no chance at all. Kneser-Ney smoothing gives every sentence some.";
  const unknown = score.unknown ? `, with ${plural(score.unknown, "unknown word")}` : "";
  return `Its log₁₀ probability is ${score.log10.toFixed(2)}${unknown}. The stronger the colour, the less likely the token.`;
}

function draw(answer) {
  const score = answer?.sentences[0];
  byId("tokens").replaceChildren(...(score?.steps ?? []).map(token));
  byId("total").textContent = score ? total(score) : "";
}

export const refreshScore = panel("scoring", load, draw);
