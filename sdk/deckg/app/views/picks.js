// The first tab: what to ask, and the picks.

import { checkIn } from "../actions.js";
import { ask, askNearMe, locate } from "../asking.js";
import { state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { button, doing, form, icon, needsDevice, options } from "./controls.js";
import { choosePlace } from "./dialogs.js";
import { colourOf, placeList } from "./place.js";
import { go } from "./shell.js";

const HOURS = [["", "Now"], ...[8, 10, 12, 15, 18, 20, 22].map((hour) => [`${hour}`, `At ${hour}:00`])];
const IDEAS = [["Coffee", /caf[eé]|coffee/i], ["Restaurants", /restaurant/i], ["Bars", /\b(bar|pub)s?\b/i], ["Parks", /\bparks?\b/i], ["Museums", /museum/i]];

export function pickRows() {
  const picks = state.answer?.lists.flatMap((list) => list.picks.map((pick) => ({ ...pick, list }))) ?? [];
  // A distance from the middle of the map would be taken for one from the owner.
  const fromMe = state.answer?.ask.around?.label === "me" ? {} : { distance: null };
  return picks.map((pick, i) => ({ ...pick, ...fromMe, key: pick.place.id, number: i + 1, colour: colourOf(pick.place) }));
}

export function searchBox() {
  const search = async ({ query }) => {
    if (matchMedia("(pointer: coarse)").matches) document.activeElement.blur(); // which puts the keyboard away
    await ask({ query: query.trim(), like: null });
  };
  const clear = async ({ currentTarget: { form: box } }) => {
    box.reset();
    box.elements.query.focus();
    await ask({ query: "", like: null });
  };
  return form(search, html`
    ${icon("search")}
    <input name="query" type="search" enterkeyhint="search" maxlength="200" autocomplete="off" .value=${state.ask.query}
      aria-label="Ask for a place" placeholder="Vegan lunch, a bookshop, a name…">
    ${state.ask.query || state.ask.like ? button("Clear", clear, { symbol: "x", bare: true, kind: "quiet" }) : nothing}`, "search");
}

export function picks() {
  const rows = pickRows();
  return html`
    <h1 class="unseen">Places for you</h1>
    ${filters()}
    <div aria-busy=${state.asking}>
      ${state.answer ? state.answer.lists.map((list, i) => section(list, rows, i)) : needsDevice()}
      ${state.answer && !rows.length ? nothingFits() : nothing}
    </div>
    ${state.status?.check_ins === 0 ? html`
      <div class="box">
        <h2>Make these picks yours</h2>
        <p>Check in where you go, like a few places that you know, or bring your history from another app.</p>
        ${button("Import a history", () => go("history"), { symbol: "upload" })}
      </div>` : nothing}`;
}

function filters() {
  const { around, hour, skipClosed, together, query } = state.ask;
  const chip = (label, pressed, action, symbol) => button(label, action, { kind: "chip", pressed, symbol });
  const categories = Object.keys(state.categories).join("\n");
  const idea = ([words]) => chip(words, query === words, () => ask({ query: query === words ? "" : words, like: null }));
  const partner = ({ name }) => chip(`With ${name}`, together === name, () => ask({ together: together === name ? null : name }));
  const anywhere = () => ask({ around: null });
  return html`
    <div class="chips" role="group" aria-label="Filters">
      ${around?.label === "map" ? chip("This area", true, anywhere, "x") : nothing}
      ${state.outline?.middle && chip("Near me", around?.label === "me", around?.label === "me" ? anywhere : askNearMe, "locate-fixed")}
      <select class="chip" aria-label="When" @change=${doing(({ target }) => ask({ hour: target.value ? +target.value : null }))}>
        ${options(HOURS, `${hour ?? ""}`)}
      </select>
      ${chip("Skip closed", skipClosed, () => ask({ skipClosed: !skipClosed }))}
      ${state.peers.filter((peer) => peer.exchanged).map(partner)}
      ${IDEAS.filter(([, kinds]) => kinds.test(categories)).map(idea)}
    </div>`;
}

function section(list, rows, index) {
  if (!list.picks.length) return nothing;
  return html`
    <h2 class="heading" dir="auto">${list.title}</h2>
    ${!index && state.answer.remark ? html`<p class="muted inset">${state.answer.remark}</p>` : nothing}
    ${placeList(rows.filter((row) => row.list === list), rows)}
    ${list.hasMore ? button("Show more", () => ask({ count: state.ask.count + 12 }), { kind: "link more" }) : nothing}`;
}

function nothingFits() {
  const { around, skipClosed } = state.answer.ask;
  if (state.answer.isInCity === false) return html`<p class="empty" role="status">Nothing in this city matches that.</p>`;
  return html`
    <div class="empty">
      <p role="status">Nothing fits${around ? " around here" : ""}${skipClosed ? ", among places that are not closed" : ""}.</p>
      ${around && button("Look anywhere", () => ask({ around: null }))}
      ${skipClosed ? button("Show closed places too", () => ask({ skipClosed: false })) : nothing}
    </div>`;
}

export const checkInHere = () => choosePlace("Where are you?", state.outline?.middle && locate(), checkIn);
