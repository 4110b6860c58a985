// The daemon's API, and the addresses of pages.

export const session = { name: null, scopes: [] };

export const may = (scope) => session.scopes.includes(scope);

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export class Problem extends Error {
  constructor(status, detail) {
    super(detail ?? (status ? `The daemon answered with status ${status}.` : "The daemon does not answer."));
    this.status = status;
    if (status !== 401 || document.querySelector(".sign-in")) return;
    this.message = "You were signed out, so that was not done.";
    dispatchEvent(new Event("signedout"));
  }
}

export async function request(address, method = "GET", body = undefined) {
  const options = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const answer = await fetch(address, { method, ...options }).catch(() => Promise.reject(new Problem(0)));
  if (answer.ok) return answer;
  throw new Problem(answer.status, (await answer.json().catch(() => null))?.detail);
}

export async function api(address, method, body) {
  const answer = await request(address, method, body);
  return answer.status === 204 ? null : answer.json();
}

/** Unlike fetch, this tells how much has been sent. */
export function upload(address, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", address);
    sending.responseType = "json";
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    sending.onabort = () => reject(new Problem(0, "It was cancelled."));
    sending.onloadend = () => {
      if (sending.status >= 200 && sending.status < 300) resolve(sending.response);
      else reject(new Problem(sending.status, sending.response?.detail));
    };
    signal?.addEventListener("abort", () => sending.abort());
    sending.send(form);
  });
}

/** Ask until the answer is the awaited one. A daemon that restarts meanwhile is waited for. */
export async function awaited(address, isFinal, onAnswer = () => {}) {
  for (let wait = 150; ; wait = Math.min(1.3 * wait, 1500)) {
    const answer = await api(address).catch((problem) => (problem.status ? Promise.reject(problem) : null));
    if (answer && isFinal(answer)) return answer;
    if (answer) onAnswer(answer);
    await pause(wait);
  }
}

// An id is a file's name. A byte of it that is not UTF-8 arrives as a lone surrogate.
const STRAY_BYTE = /\p{Cs}/u;
const hex = (letter) => letter.charCodeAt(0).toString(16);

export function inPath(id) {
  const encoded = (letter) => (STRAY_BYTE.test(letter) ? `%${hex(letter).slice(2)}` : encodeURIComponent(letter));
  return [...id].map(encoded).join("");
}

/** Empty values are left out. */
export function withQuery(path, values) {
  const escaped = (value) => [...String(value)].map((c) => (STRAY_BYTE.test(c) ? `\\u${hex(c)}` : c)).join("");
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, escaped(value)]));
  return given.length ? `${path}?${query}` : path;
}
