// Questions to the owner, in the browser's own dialog, which holds the focus and closes on Esc.

import { call } from "../api.js";
import { findPlaces, locate, placesAt } from "../asking.js";
import { visibleArea } from "../map/map.js";
import { set, state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { nameOf } from "../words.js";
import { button, field, form, options } from "./controls.js";
import { facts } from "./place.js";

const SHOWN = 8; // places to choose from

const close = () => set({ dialog: null });

export const dialog = () => html`
  <dialog aria-labelledby="question" @close=${(event) => event.target.open || close()}>
    ${state.dialog && html`
      <header><h2 id="question">${state.dialog.title}</h2>${button("Close", close, { symbol: "x", bare: true, kind: "quiet" })}</header>
      ${state.dialog.content()}
      <p class="error" role="alert">${state.notice?.isError ? state.notice.text : nothing}</p>`}
  </dialog>`;

export function showDialog() {
  const element = document.querySelector("dialog");
  if (state.dialog && !element.open) {
    element.showModal();
    // On a phone, the keyboard would hide the places to choose from.
    if (matchMedia("(pointer: fine)").matches) element.querySelector("input")?.focus();
  } else if (!state.dialog && element.open) element.close();
}

const show = (title, content) => set({ dialog: { title, content }, notice: null });

/** The dialog stays if `action` fails. */
const thenClose = (action) => async (values) => {
  set({ notice: null });
  await action(values);
  close();
};

export function askFor(title, fields, verb, action, kind = "primary") {
  show(title, () => form(thenClose(action), html`${fields}<button class=${kind}>${verb}</button>`));
}

export const confirm = (title, text, verb, action) => askFor(title, html`<p>${text}</p>`, verb, action, "danger");

/** Offers the places at the position that `near` promises, and any other by name. */
export function choosePlace(title, near, action) {
  let [places, remark, position] = [[], "Looking around…", undefined];
  const offer = (found, otherwise) => {
    [places, remark] = [found.slice(0, SHOWN), found.length ? "" : otherwise];
    set();
  };
  const search = async ({ text }) => offer(await findPlaces(text.trim(), position), "No place has that name.");
  show(title, () => html`
    ${form(search, html`${field("Name of the place", "text", { type: "search" })}<button>Find</button>`, "inline")}
    <p role="status" class="muted">${remark}</p>
    <ul class="choices">
      ${places.map((place) => html`<li>${button(html`<b>${nameOf(place)}</b>${facts({ place }, true)}`, thenClose(() => action(place)))}</li>`)}
    </ul>
    ${button("Add a place that is missing", () => addPlace(action, position), { symbol: "plus", kind: "quiet" })}`);
  Promise.resolve(near)
    .then((found) => ((position = found ?? undefined) ? placesAt(position) : []))
    .then((found) => places.length || offer(found, "Find the place by its name."))
    .catch((error) => places.length || offer([], error.message));
}

export function addPlace(then, position) {
  const where = { ...(position && { there: () => position }), me: locate, map: () => visibleArea().near };
  const spots = [["there", "At this visit"], ["me", "Where I am now"], ["map", "In the middle of the map"]];
  const kinds = Object.keys(state.categories).sort().map((path) => [path, path.replaceAll(" > ", ": ")]);
  const fields = html`
    ${field("Name", "name")}
    <label class="field">Kind<select name="category">${options([["", "Not sure"], ...kinds], "")}</select></label>
    <label class="field">Where<select name="spot">${options(spots.filter(([key]) => where[key]), position ? "there" : "me")}</select></label>
    <p class="muted">A place that you add, and your visits to it, never leave your device.</p>`;
  askFor("Add a place", fields, "Add", async ({ name, category, spot }) =>
    then(await call("add_place", { name, position: await where[spot](), category: category || null })));
}
