// What the owner can do about a place or a visit, and what the app says afterwards.

import { call, newKey } from "./api.js";
import { dropCopies, refreshQuietly } from "./loading.js";
import { remember } from "./memory.js";
import { enqueue, flush, visitOf, waiting, withdraw } from "./outbox.js";
import { FIRST_ASK, set, state, tell } from "./state.js";
import { clock, count, listed, nameOf } from "./words.js";

const SAME_VISIT = 30 * 60_000; // milliseconds
const keys = new Map();

export const opinionOf = (place) => state.opinions.find((opinion) => opinion.place.id === place.id) ?? { place };

/** The check-in at `place` within the last half hour, stored or waiting. */
export const currentVisit = (place) =>
  [...waiting(), ...(state.visits ?? [])].find(
    (visit) => visit.place_id === place.id && Math.abs(Date.now() - Date.parse(visit.at)) < SAME_VISIT,
  );

export async function checkIn(place) {
  const current = currentVisit(place);
  if (current) return tell(`Checked in at ${nameOf(place)}, since ${clock(current.at)}.`, () => deleteVisit(current));
  const entry = enqueue(place);
  const undo = () => deleteVisit(entry);
  try {
    await flush();
  } catch (error) {
    const why = error.type === "away" ? "" : ` ${error.message}`;
    return tell(`Checked in at ${entry.name}. This phone keeps it until your device can take it.${why}`, undo);
  }
  if (!waiting().some(({ key }) => key === entry.key)) tell(`Checked in at ${entry.name}.`, undo);
  await refreshQuietly();
}

/** `visit` is a stored check-in, or an entry of the outbox, which may have been stored since. */
export async function deleteVisit(visit) {
  if (waiting().some(({ key }) => key === visit.key)) {
    withdraw(visit);
    tell(`Took back the check-in at ${visit.name}.`);
    return refreshQuietly();
  }
  const stored = visit.key ? visitOf(visit, await call("history", { n: 1000 })) : visit;
  const left = await whatHasLeft(visit.place_id);
  if (stored) await undo(stored);
  tell(`Deleted the check-in${visit.name ? ` at ${visit.name}` : ""} from your device. ${left}`);
  await refreshQuietly();
}

/** A second try at the same write gets the same key, in case the first arrived and only its reply was lost. */
async function once(visit, operation, fields) {
  const name = JSON.stringify([visit, operation, fields]);
  if (!keys.has(name)) keys.set(name, newKey());
  await call(operation, fields, keys.get(name)).catch((error) => {
    if (error.type !== "already_done") throw error;
  });
}

const undo = (visit) => once(visit, "undo", { check_in_id: visit.id });

/** The new visit is stored before the old one goes, so a failure in between loses nothing. */
export async function correctVisit(visit, { place_id = visit.place_id, at = visit.at }) {
  const left = place_id === visit.place_id ? "" : await whatHasLeft(visit.place_id);
  await once(visit, "check_in", { place_id, at });
  await undo(visit);
  await changed(`Corrected. ${left}`);
}

/** `operation` is like, dislike, unrate, save or unsave. */
export async function say(operation, place, more = {}) {
  const opinion = await call(operation, { place_id: place.id, ...more });
  set({ opinions: remember("opinions", [opinion, ...state.opinions.filter((other) => other.place.id !== place.id)]) });
  refreshQuietly();
}

export async function hide(place) {
  await call("hide", { place: place.id });
  const left = await whatHasLeft(place.id);
  await changed(`${nameOf(place)} stays out of all that is sent from now on. ${left}`, () => unhide(place));
}

export async function unhide(place) {
  await call("unhide", { place: place.id });
  set({ privacy: await call("privacy") });
  await changed(`${nameOf(place)} is no longer hidden.`);
}

export async function removePlace(place) {
  await call("remove_place", { place_id: place.id });
  set({ opened: null });
  await changed(`Removed ${nameOf(place)}. Your visits there stay, without its name.`);
}

/** A place that no catalogue lists has its name for an id. */
export async function forget(place) {
  const left = await whatHasLeft(place.id);
  const gone = await call("forget", { place: place.id });
  for (const entry of waiting()) if (entry.place_id === place.id) withdraw(entry);
  await erased(`Erased ${count(gone.check_ins, "visit")} to ${nameOf(place)}. ${left}`);
}

export async function forgetEverything() {
  const gone = await call("forget_everything");
  waiting().forEach(withdraw);
  const seen = gone.shown_to.length ? `${listed(gone.shown_to)} may keep the places seen while paired.` : "";
  await erased(`Erased ${count(gone.check_ins, "visit")}. ${seen}`);
}

async function erased(text) {
  set({ ask: FIRST_ASK });
  await dropCopies();
  await changed(text);
}

export async function changed(text, undo) {
  tell(text, undo);
  await refreshQuietly();
}

/** What deleting cannot call back. */
async function whatHasLeft(placeId) {
  set({ privacy: await call("privacy") });
  const { confidants, messages } = state.privacy;
  const names = confidants.filter(({ places }) => places.includes(placeId)).map(({ name }) => name);
  const counted = messages.some(({ places }) => places.includes(placeId));
  return [
    names.length ? `Your paired device ${listed(names)} has already seen this place, and may keep it.` : "",
    counted ? "The place has already been counted, under noise, in a message that cannot be called back." : "",
  ].join(" ");
}
