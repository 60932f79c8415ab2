// Suggestions for the word that is being typed.

import { smoothing, state } from "./address.js";
import { byId, element, panel, percent, word } from "./display.js";
import { ask } from "./server.js";

const SHOWN = 6;

async function load() {
  const { model, text } = state;
  return { text, ...(await ask(model, "complete", { text, top: SHOWN, ...smoothing() })) };
}

function draw(answer) {
  const buttons = (answer?.words ?? []).map((suggestion) => {
    const button = element("button", "", word(suggestion.word), " ", element("small", "", percent(suggestion.probability)));
    // `start` counts code points, which is what spreading a string gives.
    button.value = [...answer.text].slice(0, answer.start).join("") + suggestion.word;
    return button;
  });
  const none = answer && !buttons.length ? [element("span", "quiet", "No known word fits here.")] : [];
  byId("completions").replaceChildren(...buttons, ...none);
}

export const refreshCompletions = panel("typing", load, draw);
