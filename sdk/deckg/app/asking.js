// From what the owner asks to the lists of picks.

import { call } from "./api.js";
import { remember } from "./memory.js";
import { set, state } from "./state.js";
import { nameOf, now, positionOf } from "./words.js";

const A_WALK = 1000; // metres
const USUAL = 3;
const BY_NAME = 30;
let latest = 0;

export async function ask(changes) {
  const before = state.answer?.ask ?? state.ask;
  set({ ask: { ...state.ask, count: 8, ...changes }, asking: true, tab: "picks", opened: null });
  try {
    await loadPicks();
    if (!changes.count) document.querySelector("main").scrollTo(0, 0);
  } catch (error) {
    set({ ask: before }); // so that the controls say what the list shows
    throw error;
  } finally {
    set({ asking: false });
  }
}

export async function askNearMe() {
  await ask({ around: { label: "me", near: await locate(), within: A_WALK } });
}

export async function locate() {
  const options = { enableHighAccuracy: true, timeout: 15_000, maximumAge: 30_000 };
  const fix = await new Promise((found) => navigator.geolocation.getCurrentPosition(found, () => found(null), options));
  if (!fix) throw new Error("The phone does not say where it is. Allow this app your location, or move the map.");
  set({ here: [fix.coords.latitude, fix.coords.longitude] });
  return state.here;
}

export async function loadPicks() {
  const [turn, asked] = [++latest, state.ask];
  const answer = { ask: asked, at: now(), ...(await answerTo(asked)) };
  if (turn !== latest) return;
  if (answer.lists.some((list) => list.picks.length)) remember("answer", answer);
  set({ answer, mapMoved: state.mapMoved && asked === state.answer?.ask });
}

async function answerTo({ query, like, around, hour, together, skipClosed, count }) {
  const filters = { near: around?.near, within: around?.within, at: await nextAt(hour), open_only: skipClosed };
  const recommend = (more) => call("recommend", { n: count, ...filters, ...(together && { together }), ...more });
  if (like) return { lists: [list(`Like ${nameOf(like)}`, await recommend({ like: like.id }), count)] };
  if (query) {
    const [picks, reading, named] = await Promise.all([
      recommend({ query }),
      call("interpret", { query }),
      findPlaces(query, around?.near),
    ]);
    const others = named.filter((place) => isCalled(place, query) && !picks.some((pick) => pick.place.id === place.id));
    const lists = [list(`For “${query}”`, picks, count), list("Also by that name", others.map((place) => ({ place })))];
    const remark = picks.length && reading.left_out.length ? `Left out: ${reading.left_out.join(", ")}.` : "";
    return { lists, remark, isInCity: reading.places > 0 };
  }
  if (together) return { lists: [list(`For you and ${together}`, await recommend(), count)] };
  const [fresh, any] = await Promise.all([recommend({ new_only: true }), recommend()]);
  const usual = any.filter((pick) => visitsTo(pick.place) && !fresh.some(({ place }) => place.id === pick.place.id));
  return { lists: [list("New for you", fresh, count), list("Your usual places", usual.slice(0, USUAL))] };
}

const list = (title, picks, asked) => ({ title, picks, hasMore: picks.length === asked });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const isCalled = (place, text) => folded(text).split(/\s+/).every((word) => folded(nameOf(place)).includes(word));

export const visitsTo = (place) => state.visits?.filter((visit) => visit.place_id === place.id).length ?? 0;

/** Places by name, the owner's own first: in a large chain, the search alone may not get to their branch. */
export async function findPlaces(text, near) {
  const called = (state.visits ?? []).filter((visit) => visit.place_id && visit.name && isCalled(visit, text));
  const ids = [...new Set(called.map((visit) => visit.place_id))].slice(0, BY_NAME);
  const [found, ...own] = await Promise.all([call("search", { text, n: BY_NAME, near }), ...ids.map(placeWith)]);
  return [...own, ...found.filter((place) => !ids.includes(place.id))];
}

/** The places closest to a position, whatever the owner's taste. */
export async function placesAt(near) {
  const picks = await call("recommend", { n: 200, near, within: 150 });
  return picks.filter(({ place }) => positionOf(place)).sort((a, b) => a.distance - b.distance).map(({ place }) => place);
}

export async function placeWith(id) {
  if (!state.places.has(id)) {
    const place = await call("place", { place_id: id }).catch((error) => {
      if (error.type === "unknown_place") return { id };
      throw error;
    });
    set({ places: state.places.set(id, place) });
  }
  return state.places.get(id);
}

/** The next time that the city's clock shows `hour`. */
async function nextAt(hour) {
  if (hour === null) return undefined;
  const time = new Date(`${(await call("now")).slice(0, 19)}Z`);
  return new Date(time.setUTCHours(hour + (time.getUTCHours() > hour ? 24 : 0), 0, 0)).toISOString().slice(0, 19);
}
