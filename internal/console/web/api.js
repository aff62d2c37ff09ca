/** An answer of the API that says what was wrong with the request. */
export class Refusal extends Error {}

/**
 * Gets a path of the API or, given a body, posts to it.
 * @template Answer
 * @param {string} path
 * @param {object} [body]
 * @param {string} [token] In place of the one that the browser holds.
 * @returns {Promise<Answer>}
 */
export async function api(path, body, token) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const request = body && { method: "POST", headers, body: JSON.stringify(body) };
  // The page's own URL may hold the token, which fetch refuses.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(10_000) });
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isJSON ? (await response.json()).error : await response.text());
}

/**
 * Returns a function that does the work at most once in so many seconds.
 * @param {number} seconds
 * @param {() => Promise<unknown>} work
 */
export function every(seconds, work) {
  let due = 0;
  return async () => {
    if (performance.now() < due) return;
    await work();
    due = performance.now() + seconds * 1000;
  };
}
