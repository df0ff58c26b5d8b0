// Check-ins wait on the phone until the device has them. Each keeps its key, so a retry never counts twice.

import { call, newKey } from "./api.js";
import { recall, remember } from "./memory.js";
import { set, state } from "./state.js";
import { moment, nameOf, now } from "./words.js";

const REFUSED_FOR_GOOD = new Set(["input", "unknown_place"]);
let flushing = Promise.resolve();

/** Another tab may have changed the outbox, so it is read afresh. */
const edit = (change) => set({ outbox: remember("outbox", change(recall("outbox", []))) });
const amend = (key, fields) => edit((all) => all.map((entry) => (entry.key === key ? { ...entry, ...fields } : entry)));
const drop = (key) => edit((all) => all.filter((entry) => entry.key !== key));

export const waiting = () => state.outbox.filter((entry) => !entry.withdrawn);

export function enqueue(place) {
  const entry = { key: newKey(), place_id: place.id, name: nameOf(place), at: now() };
  edit((all) => [...all, entry]);
  return entry;
}

/** The entry stays until the device is reached, since it may have arrived there and only the reply been lost. */
export const withdraw = (entry) => amend(entry.key, { withdrawn: true });

/** The stored visit that an entry has become, if any. */
export const visitOf = (entry, visits) =>
  visits.find((visit) => visit.place_id === entry.place_id && Date.parse(visit.at) === Date.parse(entry.at));

export function flush() {
  flushing = flushing.catch(() => {}).then(sendAll);
  return flushing;
}

async function sendAll() {
  for (const entry of recall("outbox", []).filter((one) => !one.refusal || one.withdrawn)) {
    try {
      await (entry.withdrawn ? takeBack(entry) : deliver(entry));
    } catch (error) {
      if (REFUSED_FOR_GOOD.has(error.type)) refuse(entry, error);
      else if (error.type === "already_done") drop(entry.key);
      else throw error;
    }
  }
}

async function deliver({ key, place_id, at }) {
  const visit = await call("check_in", { place_id, at }, key);
  state.visits = [visit, ...(state.visits ?? []).filter(({ id }) => id !== visit.id)];
  edit((all) => all.filter((entry) => entry.key !== key || entry.withdrawn));
}

async function takeBack(entry) {
  const visit = visitOf(entry, await call("history", { n: 1000 }));
  if (visit) await call("undo", { check_in_id: visit.id });
  drop(entry.key);
}

/** It stays in the history's list, where the owner can read why, and delete it. */
function refuse(entry, error) {
  amend(entry.key, { refusal: error.message });
  set({ notice: { text: `${entry.name} (${moment(entry.at)}) was not stored. ${error.message}`, isError: true } });
}
