// Connects to the server, and ties the controls to the state and the state to the panels.

import { change, readAddress, state } from "./address.js";
import { refreshCompletions } from "./completions.js";
import { byId, plural, say } from "./display.js";
import { drawLessons } from "./lessons.js";
import { UNSPUN, dropSentence, refreshRoulette } from "./roulette.js";
import { refreshScore } from "./scoring.js";
import { refreshSearch } from "./searching.js";
import { gap, hasToken, listModels, setToken } from "./server.js";

const SMOOTHINGS = new Map([
  ["", "Usually none for bars and spins, and Kneser-Ney for completions and scores."],
  ["none", "Only what the corpus has after these words is possible."],
  ["kneser-ney", "Shorter contexts lend some probability to every word."],
  ["softmax", "Counts are the scores, so a small lead is a large one."],
]);

function drawSettings() {
  byId("temperature-value").textContent = state.temperature.toFixed(2);
  byId("smoothing-meaning").textContent = SMOOTHINGS.get(state.smoothing);
}

function describe({ name, order, sentences, vocabulary }) {
  const sizes = [sentences && plural(sentences, "sentence"), vocabulary && plural(vocabulary, "distinct token")];
  return [name, order && `${order}-grams`, ...sizes].filter(Boolean).join(" · ");
}

function offer(verbs) {
  for (const control of document.querySelectorAll("[data-needs]")) control.disabled = !verbs.includes(control.dataset.needs);
  for (const reason of document.querySelectorAll("[data-lacks]")) reason.hidden = verbs.includes(reason.dataset.lacks);
}

function stop(message, isError) {
  say("connection", message, isError);
  byId("connection").hidden = byId("retry").hidden = false;
  document.querySelector("main").hidden = true;
}

const refusal = () =>
  hasToken() ? "That is not this server's token. Enter it again above." : "This server needs its token. Enter it above.";

async function connect() {
  let listing;
  try {
    listing = await listModels();
  } catch (error) {
    byId("about").textContent = "";
    stop(error.status === 401 ? refusal() : error.message, true);
    if (error.status === 401) {
      byId("access").open = true;
      byId("token").focus();
    }
    return;
  }
  const { models, verbs } = listing;
  const model = models.find((each) => each.name === (state.model || "default")) ?? (state.model ? null : models[0]);
  byId("model").replaceChildren(...models.map(({ name }) => new Option(name, name)));
  byId("model").value = model?.name ?? "";
  byId("model-choice").hidden = models.length <= (model ? 1 : 0);
  byId("about").textContent = model ? describe(model) : "";
  if (!models.length) return stop("This database has no model yet. Make one with: ngramstore ingest FILE");
  if (!model) return stop(`This server has no model named “${state.model}”. Choose one above.`, true);

  change({ model: model.name });
  byId("connection").hidden = true;
  document.querySelector("main").hidden = false;
  offer(verbs);
  dropSentence();
  for (const refresh of [refreshCompletions, refreshRoulette, refreshScore, refreshSearch, drawLessons]) refresh();
}

function followAddress() {
  readAddress();
  if (!SMOOTHINGS.has(state.smoothing)) state.smoothing = "";
  for (const key of ["text", "temperature", "smoothing", "score", "search"]) byId(key).value = state[key];
  drawSettings();
  connect();
}

/** The control's id is its key in the state. */
function bind(key, refreshes, alsoChanged = {}) {
  byId(key).addEventListener("input", ({ target }) => {
    change({ [key]: target.type === "range" ? target.valueAsNumber : target.value, ...alsoChanged });
    for (const refresh of refreshes) refresh();
  });
}

bind("text", [refreshCompletions, refreshRoulette], UNSPUN);
bind("temperature", [drawSettings, refreshRoulette]);
bind("smoothing", [drawSettings, refreshCompletions, refreshRoulette, refreshScore]);
bind("score", [refreshScore]);
bind("search", [refreshSearch]);
bind("model", [connect], UNSPUN);

byId("completions").addEventListener("click", ({ target }) => {
  const suggestion = target.closest("button");
  if (!suggestion) return;
  byId("text").value = suggestion.value + gap(state.model);
  byId("text").dispatchEvent(new Event("input"));
  byId("text").focus();
});
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing) byId("spin").click();
});
byId("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  byId("token").value = "";
  byId("access").open = false;
  connect();
});
byId("retry").addEventListener("click", connect);
document.addEventListener("modelchange", connect);
addEventListener("hashchange", followAddress);
followAddress();
