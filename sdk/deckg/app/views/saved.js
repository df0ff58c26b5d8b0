// The places that the owner has saved, liked, added or turned down.

import { changed } from "../actions.js";
import { state } from "../state.js";
import { html } from "../vendor/lit-html/lit-html.js";
import { nameOf } from "../words.js";
import { button } from "./controls.js";
import { addPlace } from "./dialogs.js";
import { colourOf, placeList } from "./place.js";

const TITLES = ["Saved for later", "Liked", "Added by you", "Not for you"];
let kept = []; // the rows as they were when a card was opened

/** A place stays where it is while its card is open, so that a slip of the finger can be taken back. */
export function savedRows() {
  if (state.opened) return kept;
  const those = (test) => state.opinions.filter(test).map(({ place }) => place);
  const lists = [those((o) => o.saved_at), those((o) => o.liked), state.addedPlaces, those((o) => o.liked === false)];
  const rows = lists.flatMap((places, i) => places.map((place) => ({ place, title: TITLES[i] })));
  kept = rows
    .filter(({ place }, i) => rows.findIndex((row) => row.place.id === place.id) === i)
    .map((row, i) => ({ ...row, key: row.place.id, number: i + 1, colour: colourOf(row.place) }));
  return kept;
}

export function saved() {
  const rows = savedRows();
  const add = () => addPlace((place) => changed(`Added ${nameOf(place)}.`));
  const section = (title) => html`<h2 class="heading">${title}</h2>${placeList(rows.filter((row) => row.title === title), rows)}`;
  return html`
    <header class="title"><h1>Your places</h1>${state.outline?.middle && button("Add a place", add, { symbol: "plus" })}</header>
    ${rows.length
      ? [...new Set(rows.map(({ title }) => title))].map(section)
      : html`<p class="empty">Places that you save or like appear here, even when your device is out of reach.</p>`}`;
}
