// Calls to the device's API, which docs/owner/api.md describes.

import { recall, remember } from "./memory.js";
import { set, state } from "./state.js";
import { sentence } from "./words.js";

const PATIENCE = 10_000; // milliseconds
const SLOW = new Set(["import_history", "export", "join", "sync", "pair", "forget", "forget_everything", "unhide"]);
const OUT_OF_REACH = "Your device is out of reach. Try again when you are on its network.";

/** Its `type` is one of the API's, or "away". */
export class Problem extends Error {
  constructor(type, message) {
    super(message);
    this.type = type;
  }
}

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A write that is repeated with the same `key` counts once. */
export async function call(operation, fields = {}, key = newKey()) {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  return JSON.parse(await (await send(operation, JSON.stringify(fields), headers)).text());
}

export async function upload(operation, file, options) {
  const headers = { "Content-Type": "application/octet-stream" };
  return JSON.parse(await (await send(operation, file, headers, { name: file.name, ...options })).text());
}

export const download = (operation, fields) => send(operation, JSON.stringify(fields));

/** Trades the code of a link from `deckg connect` for this phone's token. */
export async function connect(link) {
  const { token } = await call("connect", { code: link.split("#").at(-1).trim() });
  remember("token", token);
}

/** The reply's body, as a Blob. */
async function send(operation, body, headers = {}, query = {}) {
  const token = recall("token");
  const url = Object.assign(new URL(`api/v1/${operation}`, import.meta.url), { search: new URLSearchParams(query) });
  let reply, content;
  try {
    reply = await fetch(url, {
      method: "POST",
      body,
      headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
      signal: SLOW.has(operation) ? null : AbortSignal.timeout(PATIENCE),
    });
    content = await reply.blob();
  } catch {
    throw away();
  }
  if (!reply.ok && !content.type.startsWith("application/json")) throw away(); // a proxy answers for the device
  if (operation !== "connect") setLink(reply.status === 401 ? "refused" : "reached");
  if (reply.ok) return content;
  const { type, message } = JSON.parse(await content.text());
  throw new Problem(type, sentence(message));
}

function away() {
  setLink("away");
  return new Problem("away", OUT_OF_REACH);
}

function setLink(link) {
  if (state.link !== link) set({ link });
}
