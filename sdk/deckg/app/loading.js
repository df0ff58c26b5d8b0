// Keep the state in step with the device.

import { call } from "./api.js";
import { loadPicks } from "./asking.js";
import { dropTiles, remember } from "./memory.js";
import { flush } from "./outbox.js";
import { set, state } from "./state.js";

const RECENT_VISITS = 500;
let latest = 0; // a refresh that another has overtaken may hold what has changed since

const FOR_TAB = { picks: ["peers"], saved: [], history: ["privacy"], privacy: ["privacy"], device: ["peers", "circles"] };

/** The picks stay as they are while a card is open, so that nothing moves under the owner's finger. */
export async function refresh() {
  const turn = ++latest;
  await flush();
  const status = await call("status");
  if (status.city !== null) {
    if (status.pack_version !== state.status?.pack_version || !Object.keys(state.categories).length) {
      const [outline, categories] = await Promise.all([call("map"), call("categories"), dropTiles(status.pack_version)]);
      Object.assign(state, { outline: remember("outline", outline), categories, places: new Map() });
    }
    const [visits, opinions, doubts, addedPlaces, ...more] = await Promise.all([
      call("history", { n: Math.max(RECENT_VISITS, state.visitsShown) }),
      call("opinions"),
      call("doubts"),
      call("added_places"),
      ...FOR_TAB[state.tab].map(async (name) => [name, await call(name)]),
    ]);
    if (turn !== latest) return;
    Object.assign(state, Object.fromEntries(more), { visits, doubts, addedPlaces, opinions: remember("opinions", opinions) });
  }
  set({ status: remember("status", status) });
  if (status.city !== null && !(state.tab === "picks" && state.opened)) await loadPicks();
}

/** For a refresh that the owner did not ask for: the page itself says if the device is away or has refused. */
export async function refreshQuietly() {
  try {
    await refresh();
  } catch (error) {
    if (error.type === "not_connected") await dropCopies();
    else if (error.type !== "away") set({ notice: { text: error.message, isError: true } });
  }
}

/** All that the phone holds of the owner's places, but for check-ins that the device has not got yet. */
export async function dropCopies() {
  set({ answer: remember("answer", null), opinions: remember("opinions", []), visits: null, opened: null });
  await dropTiles();
}
