// All that the app shows, in one object. Changing it through `set` draws the page again.

import { recall } from "./memory.js";

export const FIRST_ASK = { query: "", like: null, around: null, hour: null, together: null, skipClosed: true, count: 8 };

export const state = {
  link: "unknown", // to the device: "reached", "away" or "refused"
  tab: "picks",
  opened: null, // the key of the row whose card is open
  notice: null, // { text, undo?, isError? }, until it is dismissed or replaced
  dialog: null, // a function that gives the dialog's content
  largeMap: false,
  mapMoved: false, // by the owner, since the picks were shown
  here: null, // the phone's position, once the owner has asked for what is near
  ask: FIRST_ASK,
  asking: false,
  answer: recall("answer"), // { ask, at, lists, remark }
  status: recall("status"),
  outline: recall("outline"),
  opinions: recall("opinions", []),
  outbox: recall("outbox", []),
  categories: {},
  visits: null,
  visitsShown: 50,
  addedPlaces: [],
  doubts: [],
  doubtsShown: 3,
  importing: null, // the name of the file
  privacy: null,
  peers: [],
  circles: null,
  offer: null, // to pair
  places: new Map(), // by id, for what the device names by id alone
};

const watchers = [];
export const watch = (watcher) => watchers.push(watcher);

export function set(changes = {}) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher();
}

export const tell = (text, undo) => set({ notice: { text, undo } });
