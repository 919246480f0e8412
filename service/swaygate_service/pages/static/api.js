// Calls to the service, and the form that asks for a key when it wants one.
import { byId } from "./dom.js";

const KEY = "swaygate-api-key";
const TIMEOUT_SECONDS = 20;

export const address = (path) => new URL(`../${path}`, import.meta.url).href;
export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export async function send(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  const method = body ? "POST" : "GET";
  const response = await fetch(address(path), { method, headers, signal, body: JSON.stringify(body) });
  if (response.ok) return response;
  // A proxy's error is no problem document.
  const { detail = `status ${response.status}`, errors = [] } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { status: response.status, errors });
}

export const call = async (path, body, signal) => (await send(path, body, signal)).json();

export function errorWords(error) {
  if (error.name === "TimeoutError") return `The server did not answer within ${TIMEOUT_SECONDS} seconds.`;
  if (error.status === 401) return "The server needs an API key.";
  return error.status ? `The server could not answer: ${error.message}` : "The server could not be reached.";
}

// Gives what `load` does with the signal that it is passed, or a TimeoutError.
export async function inTime(load) {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new DOMException("", "TimeoutError")), TIMEOUT_SECONDS * 1000);
  try {
    return await load(deadline.signal);
  } catch (error) {
    throw deadline.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
  }
}

export function showError(error) {
  const wantsKey = error?.status === 401;
  const firstAsk = wantsKey && !hasKey();
  byId("key").hidden = !wantsKey;
  byId("error").hidden = !error || firstAsk;
  if (wantsKey) {
    byId("error").textContent = "The server did not accept that key.";
    // Someone who is using another control keeps it, or what they type would land in the key.
    const { activeElement, body } = document;
    if (activeElement === body || byId("key").contains(activeElement)) byId("key").elements.key.focus();
  } else if (error) {
    byId("error").textContent = error.status ? error.message : "The server could not be reached.";
  }
}

export function whenKeyGiven(retry) {
  byId("key").addEventListener("submit", (event) => {
    event.preventDefault();
    // Anything but printable ASCII cannot go in a header, and is in no valid key.
    sessionStorage.setItem(KEY, event.target.elements.key.value.trim().replace(/[^ -~]/g, "?"));
    event.target.reset();
    retry();
  });
}
