// Concordance lines.

import { state } from "./address.js";
import { byId, element, panel, plural } from "./display.js";
import { ask } from "./server.js";

function load() {
  const isWanted = state.search.trim() && !byId("search").disabled;
  return isWanted ? ask(state.model, "search", { pattern: state.search, ignore_case: true }) : null;
}

function line({ left, match, right, source }) {
  const name = element("small", "", source.split("/").at(-1));
  name.title = source;
  return element("li", "", element("span", "left", left), element("mark", "", match), element("span", "", right), name);
}

function summary({ total, matches }) {
  if (!total) return "The corpus does not have that.";
  return `Found ${total === 1 ? "once" : plural(total, "time")}${matches.length < total ? `; these are the first ${matches.length}` : ""}.`;
}

function draw(answer) {
  byId("matches").replaceChildren(...(answer?.matches ?? []).map(line));
  byId("found").textContent = answer ? summary(answer) : "";
}

export const refreshSearch = panel("searching", load, draw);
