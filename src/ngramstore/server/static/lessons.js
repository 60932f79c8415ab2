// Learning a sentence and forgetting it again. The tab remembers what it taught, so a reload can still forget it.

import { state } from "./address.js";
import { byId, element, say } from "./display.js";
import { ask } from "./server.js";

const lessons = () => JSON.parse(sessionStorage.getItem("lessons") ?? "[]");
const remember = (list) => sessionStorage.setItem("lessons", JSON.stringify(list));
let isWriting = false;

async function write(work) {
  if (isWriting) return;
  isWriting = true;
  try {
    say("learning", await work());
    byId("lesson").focus();
    document.dispatchEvent(new Event("modelchange"));
  } catch (error) {
    say("learning", error.message, true);
  }
  isWriting = false;
}

async function learn() {
  const name = `playground-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  const lesson = { model: state.model, name, text: byId("lesson").value };
  await ask(lesson.model, "learn", { text: lesson.text, name });
  remember([...lessons(), lesson]);
  byId("lesson").value = "";
  return "Learned. Everyone who uses this model now has it.";
}

async function forget({ model, name }) {
  const report = await ask(model, "forget", { names: [name], missing_ok: true });
  remember(lessons().filter((lesson) => lesson.name !== name));
  return report.removed ? "Forgotten, as if it had never been learned." : "That had already been forgotten.";
}

function row(lesson) {
  const button = element("button", "", "Forget");
  button.setAttribute("aria-label", `Forget: ${lesson.text}`);
  button.addEventListener("click", () => write(() => forget(lesson)));
  return element("li", "", element("bdi", "", lesson.text), button);
}

export function drawLessons() {
  byId("lessons").replaceChildren(...lessons().filter((lesson) => lesson.model === state.model).map(row));
}

byId("learn-form").addEventListener("submit", (event) => {
  event.preventDefault();
  write(learn);
});
