// The page's state, kept after the # of its address, which browsers do not send to servers.

const DEFAULTS = {
  model: "", text: "", temperature: 1, smoothing: "", score: "", search: "",
  seed: 0, // of the roulette's sentence
  spins: 0, // how many of its tokens to draw
  shown: 0, // which of those spins is on the line, from 1
};
// Safari refuses an address that changes as often as a slider moves.
const PAUSE_MS = 300;
let pending;

export const state = {};

export function readAddress() {
  clearTimeout(pending);
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    const value = usual.constructor(given.get(key) || usual);
    state[key] = typeof value === "string" || (Number.isFinite(value) && value >= 0) ? value : usual;
  }
  for (const key of ["seed", "spins", "shown"]) state[key] = Math.floor(state[key]);
}

export function change(changes) {
  Object.assign(state, changes);
  clearTimeout(pending);
  pending = setTimeout(() => {
    const unusual = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
    history.replaceState(null, "", `#${new URLSearchParams(unusual)}`);
  }, PAUSE_MS);
}

/** The smoothing as a request's keyword. Leaving it out asks for the model's default. */
export const smoothing = () => (state.smoothing ? { smoothing: state.smoothing } : {});
