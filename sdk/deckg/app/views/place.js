// A place as a row of a list. Its card opens inside the list, so that it covers nothing.

import { checkIn, currentVisit, deleteVisit, forget, hide, opinionOf, removePlace, say, unhide } from "../actions.js";
import { ask, visitsTo } from "../asking.js";
import { refreshQuietly } from "../loading.js";
import { set, state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { repeat } from "../vendor/lit-html/directives/repeat.js";
import { clock, count, distance, kindOf, nameOf, positionOf, whereabouts } from "../words.js";
import { button, doing, field, icon } from "./controls.js";
import { askFor, confirm } from "./dialogs.js";

const SETTLING = 400; // milliseconds for which a card that has just opened takes no taps
const COLOURS = [
  ["drink", /caf[eé]|coffee|baker|tea\b/i],
  ["food", /food|restaurant|dining|eat/i],
  ["night", /night|bar\b|pub\b/i],
  ["green", /outdoor|park|sport|nature/i],
  ["shop", /shop|store|retail/i],
  ["culture", /cultur|sight|\barts?\b|museum/i],
];
let openedAt = -SETTLING;

export const colourOf = (place) => COLOURS.find(([, words]) => words.test(place.category ?? ""))?.[0] ?? "other";

export function open(key) {
  openedAt = performance.now();
  set({ opened: key });
  document.querySelector(".row.open")?.scrollIntoView({ block: "nearest" });
  document.querySelector(".row.open > button")?.scrollIntoView({ block: "nearest" });
}

function toggle(key) {
  if (state.opened !== key) return open(key);
  set({ opened: null });
  refreshQuietly();
}

/** The rows move when a card opens, so the second of two quick taps could land on anything. */
const whileSettling = {
  capture: true,
  handleEvent: (event) => {
    if (event.detail && performance.now() - openedAt < SETTLING) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
};

/** `rows` are { key, head, card }, where `card` is called only for the open one. */
export const rowList = (rows) => html`
  <ul class="rows" @click=${whileSettling} @keydown=${closeOnEscape}>
    ${repeat(rows, ({ key }) => key, ({ key, head, card }) => html`
      <li class="row ${state.opened === key ? "open" : ""}">
        <button type="button" aria-expanded=${state.opened === key} @click=${doing(() => toggle(key))}>${head}</button>
        ${state.opened === key ? html`<div class="card">${card()}</div>` : nothing}
      </li>`)}
  </ul>`;

function closeOnEscape(event) {
  const head = event.target.closest(".row.open")?.firstElementChild;
  if (event.key !== "Escape" || !head) return;
  head.focus();
  head.click();
}

/** `picks` are { key, number, colour, place }, with whatever else the device said of them. */
export function placeList(picks, among = picks) {
  const hasNamesake = (pick) => among.some((other) => other !== pick && nameOf(other.place) === nameOf(pick.place));
  return rowList(picks.map((pick) => ({ key: pick.key, head: head(pick, hasNamesake(pick)), card: () => card(pick.place) })));
}

function head(pick, hasNamesake) {
  const { saved_at, liked, note } = opinionOf(pick.place);
  const mark = (symbol, label) => html`<span class="mark" role="img" aria-label=${label}>${icon(symbol)}</span>`;
  const why = pick.because?.text ?? note;
  return html`
    <span class="number ${pick.colour}" aria-hidden="true">${pick.number}</span>
    <span class="text">
      <span class="name"><b dir="auto">${nameOf(pick.place)}</b>${saved_at && mark("bookmark", "Saved")}${liked ? mark("thumbs-up", "Liked") : nothing}</span>
      ${facts(pick, hasNamesake)}
      ${why && html`<span class="why" dir="auto">${why}</span>`}
    </span>
    ${icon("chevron-down")}`;
}

export function facts({ place, open: isOpen, distance: metres }, withWhereabouts) {
  // What was open when the picks were made may have closed since.
  const hours = isOpen === undefined || state.link === "away" ? "" : (HOURS.get(isOpen)?.() ?? "");
  const visits = withWhereabouts && visitsTo(place);
  const parts = [
    kindOf(place),
    metres != null && distance(metres),
    hours,
    visits && count(visits, "visit"),
    withWhereabouts && whereabouts(place, state.outline?.middle),
  ];
  return html`<span class="facts">${parts.filter(Boolean).map((part, i) => html`${i ? " · " : ""}${part}`)}</span>`;
}

const then = () => (state.answer.ask.hour === null ? "" : ` at ${state.answer.ask.hour}:00`);
const HOURS = new Map([
  [true, () => html`<span class="is-open">Open${then()}</span>`],
  [false, () => html`<span class="is-closed">Closed${then()}</span>`],
  [null, () => html`<span class="unbroken">Hours unknown</span>`],
]);

export function card(place) {
  const [visit, { liked, saved_at, note }] = [currentVisit(place), opinionOf(place)];
  const rate = (operation, isSo) => () => say(isSo ? "unrate" : operation, place);
  return html`
    <div class="actions">
      ${visit
        ? button(`Here since ${clock(visit.at)}`, () => checkIn(place), { symbol: "check", kind: "grow done" })
        : button("Check in", () => checkIn(place), { symbol: "map-pin", kind: "grow primary" })}
      ${button("Save", () => say(saved_at ? "unsave" : "save", place), { symbol: "bookmark", bare: true, pressed: !!saved_at })}
      ${button("Like", rate("like", liked), { symbol: "thumbs-up", bare: true, pressed: liked === true })}
      ${button("Not for me", rate("dislike", liked === false), { symbol: "thumbs-down", bare: true, pressed: liked === false })}
    </div>
    ${liked === false ? html`<p class="muted">You will not be offered this place again.</p>` : nothing}
    ${details(place)}
    ${note && html`<p class="note" dir="auto">${note}</p>`}
    <div class="links">
      ${visit && button("Undo check-in", () => deleteVisit(visit), { kind: "link" })}
      ${button("More like this", () => ask({ like: place, query: "" }), { kind: "link" })}
      ${button(note ? "Edit note" : "Add note", () => editNote(place, note), { kind: "link" })}
      ${state.privacy?.hidden.includes(place.id)
        ? button("Stop hiding", () => unhide(place), { kind: "link" })
        : button("Hide from others", () => hide(place), { kind: "link" })}
      ${state.addedPlaces.some(({ id }) => id === place.id) ? button("Remove", () => removePlace(place), { kind: "link" }) : nothing}
      ${visitsTo(place) ? button("Forget…", () => askToForget(place), { kind: "link" }) : nothing}
    </div>`;
}

function details(place) {
  const { opening_hours: hours, address, website, phone, tags = [] } = place;
  const site = /^https?:\/\//i.test(website ?? "") && URL.canParse(website) && new URL(website);
  const line = (symbol, content) => html`<li>${icon(symbol)}<span dir="auto">${content}</span></li>`;
  const route = positionOf(place) && html`<a href=${directions(place)}>Directions</a>`;
  return html`
    <ul class="details">
      ${line("clock", hours ? hours.split(/;\s*/).map((rule) => html`<span class="rule">${rule}</span>`) : "Hours unknown")}
      ${(address || route) && line("navigation", html`${address}${address && route ? " · " : ""}${route}`)}
      ${site ? line("globe", html`<a href=${site.href} target="_blank" rel="noopener noreferrer">${site.host.replace(/^www\./, "")}</a>`) : nothing}
      ${phone && line("phone", html`<a href="tel:${phone.split(";")[0].replace(/[^\d+]/g, "")}">${phone}</a>`)}
    </ul>
    ${tags.length ? html`<ul class="tags">${tags.map((tag) => html`<li>${tag}</li>`)}</ul>` : nothing}`;
}

/** A link that the phone's own map app opens. */
const directions = ({ lat, lon }) =>
  /iPhone|iPad|Mac/.test(navigator.userAgent) ? `maps:?daddr=${lat},${lon}` : `geo:${lat},${lon}?q=${lat},${lon}`;

function editNote(place, value) {
  const note = field("Your note, which saves the place too", "note", { value: value ?? "", required: false, max: 2000 });
  askFor(nameOf(place), note, "Save", (values) => say("save", place, values));
}

export function askToForget(place) {
  const text = "This erases every visit to it and what was learned from them, and keeps it out of later imports.";
  confirm(`Forget ${nameOf(place)}?`, text, "Forget it", () => forget(place));
}
