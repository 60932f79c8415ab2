// Calls to the server that served the page.

class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function setToken(token) {
  sessionStorage.setItem("token", token);
}

export const hasToken = () => Boolean(sessionStorage.getItem("token"));

async function request(path, body) {
  const token = sessionStorage.getItem("token");
  if (token && !/^[ -~]+$/.test(token)) {
    throw new ServerError("That is not the token: it has characters that cannot be sent.", 401);
  }
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const options = body
    ? { method: "POST", headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) }
    : { headers };
  const response = await fetch(path, options).catch(() => {
    throw new ServerError("The server cannot be reached. Is it still running?");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new ServerError(answer?.error ?? `The server's answer (${response.status}) cannot be read.`, response.status);
}

let models = [];

export async function listModels() {
  const listing = await request("v1/models");
  models = listing.models;
  return listing;
}

/** What goes between two of a model's tokens, for it to read them as two. */
export const gap = (model) => (models.find(({ name }) => name === model)?.tokenizer === "chars" ? "" : " ");

export const ask = (model, verb, body) => request(`v1/models/${encodeURIComponent(model)}/${verb}`, body);
