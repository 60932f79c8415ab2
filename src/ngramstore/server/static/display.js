// How words, numbers and messages reach the page. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Hands numbers to the style sheet, as custom properties. */
export function styled(target, numbers) {
  for (const [name, value] of Object.entries(numbers)) target.style.setProperty(`--${name}`, value);
  return target;
}

const MARKERS = new Map([["<s>", "⟨start⟩"], ["</s>", "⟨end⟩"], ["<space>", "␣"], [" ", "␣"]]);

export const spelled = (token) => MARKERS.get(token) ?? token;

/** Isolated, so that a right-to-left word cannot reorder what is around it. */
export const word = (token) => element("bdi", "word", spelled(token));

export function percent(probability) {
  if (probability > 0 && probability < 0.0001) return "<0.01%";
  if (probability < 1 - 1e-9 && probability > 0.999) return ">99.9%";
  return probability.toLocaleString("en", { style: "percent", maximumSignificantDigits: probability < 0.1 ? 2 : 3 });
}

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function say(section, message = "", isError = false) {
  const line = byId(section).querySelector(".message");
  line.textContent = message;
  line.classList.toggle("error", isError);
}

/**
 * A function that brings a section up to date. `load` asks the server, and `draw` shows the answer, or nothing when
 * it is given null. One request is out at a time, and changes made meanwhile are answered by one more.
 */
export function panel(section, load, draw) {
  let isBusy = false;
  let isStale = false;
  return async function refresh() {
    isStale = true;
    if (isBusy) return;
    isBusy = true;
    byId(section).setAttribute("aria-busy", "true");
    while (isStale) {
      isStale = false;
      try {
        const answer = await load();
        say(section, answer?.notices?.join("\n"));
        draw(answer, isStale);
      } catch (error) {
        draw(null);
        say(section, error.message, true);
      }
    }
    isBusy = false;
    byId(section).removeAttribute("aria-busy");
  };
}
