// What several scripts need: making elements, asking the server, and remembering a choice.

export const byId = (id) => document.getElementById(id);
export const plural = (count, noun) => `${count} ${noun}${Math.abs(count) === 1 ? "" : "s"}`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const NO_ANSWER = "the server is not answering";
const PATIENCE_MS = 40000;

export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// Returns the server's JSON with its `status`, which is 0 if there was no answer. With `fields`, it posts them.
export async function ask(address, fields) {
  const options = { headers: { accept: "application/json" }, signal: AbortSignal.timeout(PATIENCE_MS) };
  try {
    const response = await fetch(address, fields ? { ...options, method: "POST", body: new URLSearchParams(fields) } : options);
    return { ...(await response.json()), status: response.status };
  } catch {
    return { error: NO_ANSWER, status: 0 };
  }
}

// A browser's storage can be full or switched off. These then return null and false.
export function recall(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}
