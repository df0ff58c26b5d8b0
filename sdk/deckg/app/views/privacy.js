// What has left the device, when and to whom; and the owner's controls over it.

import { changed, forgetEverything, hide, unhide } from "../actions.js";
import { call, download } from "../api.js";
import { placeWith } from "../asking.js";
import { state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { count, day, listed, moment, nameOf } from "../words.js";
import { button, doing, icon, needsDevice, options } from "./controls.js";
import { choosePlace, confirm } from "./dialogs.js";

const NAMED = 100; // places in one list
const LIMITS = [[4, "The usual amount (ε 4)"], [2, "Less (ε 2)"], [1, "Very little (ε 1)"], [0, "Nothing (ε 0)"]];

export function privacy() {
  const report = state.privacy;
  return html`
    <header class="title"><h1>Privacy</h1></header>
    ${report ? [verdict(report), sent(report), keptBack(report), controls(report)] : needsDevice()}`;
}

function verdict({ messages, confidants, copy, ended }) {
  const names = listed(confidants.map(({ name }) => name));
  const headline = confidants.length
    ? `Only ${names}, which you paired with, has seen your places`
    : messages.length ? "Nobody has been shown your places" : "Nothing about your places has left your device";
  const resume = (moved) => async () => {
    await call("resume", { moved });
    await changed("Your device takes part again.");
  };
  return html`
    <div class="box verdict">
      ${icon("shield-check")}
      <h2>${headline}</h2>
      <p>When you went somewhere, how often, your position, your searches, likes and notes are never sent to anyone.</p>
      ${ended ? html`<p>You erased everything, so your device shares nothing more.</p>` : nothing}
    </div>
    ${copy && !ended ? html`
      <div class="box">
        <h2>Your device has stopped sharing</h2>
        <p>It looks like a copy of another (${copy}), and two copies could tell about one place twice.</p>
        <div class="actions">${button("I only moved it", resume(true))}${button("It is from a backup", resume(false))}</div>
      </div>` : nothing}`;
}

function sent({ messages, confidants }) {
  if (!messages.length && !confidants.length) return nothing;
  return html`
    <h2 class="heading">What has left your device</h2>
    ${confidants.map(confidant)}${[...messages].reverse().map(message)}`;
}

const confidant = ({ name, places, forgotten, first_at, last_at }) => html`
  <div class="box">
    <h3>To ${name}, a paired device</h3>
    <p class="muted">${day(first_at) === day(last_at) ? moment(last_at) : `${day(first_at)} to ${day(last_at)}`}</p>
    <p>It could read ${count(places.length + forgotten, "place")} that you go to, and may keep them.</p>
    ${placeNames("The places that it saw", places)}
  </div>`;

function message({ kind, at, recipient, district, decoys, places }) {
  const what = kind === "sync"
    ? html`Your device asked for the part of the city's data that suits you. To do so it named an area, with noise in
        the choice (${district ?? "unknown"}), and some decoys: places drawn at random, a little like yours.`
    : html`Your places went into a tally: a count of visitors that a circle of many devices makes together. Your part
        was masked, so that only the total can be read, and the total has random noise added.`;
  return html`
    <div class="box">
      <h3>${recipient === null ? "From another copy of your device" : `To ${recipient}${kind === "tally" ? ", which added up a circle" : ""}`}</h3>
      <p class="muted">${moment(at)}</p>
      <p>${what}</p>
      ${placeNames("The decoys that it got", decoys)}${placeNames("Your places that counted", places)}
    </div>`;
}

/** The names are fetched when the list is opened. */
function placeNames(label, ids) {
  if (!ids.length) return nothing;
  const shown = ids.slice(0, NAMED);
  const names = shown.filter((id) => state.places.has(id)).map((id) => nameOf(state.places.get(id)));
  const load = async ({ target }) => {
    for (const id of target.open ? shown : []) await placeWith(id);
  };
  return html`
    <details @toggle=${doing(load)}>
      <summary>${label} (${ids.length})</summary>
      <p class="muted">${names.join(", ")}${names.length < ids.length ? "…" : ""}</p>
    </details>`;
}

function keptBack({ hidden, sensitive, unconfirmed, unclear, forgotten }) {
  const hiddenRow = (id) => {
    const place = state.places.get(id);
    if (!place && state.link === "reached") placeWith(id).catch(console.warn);
    return place && html`<li><span dir="auto">${nameOf(place)}</span>${button("Stop hiding", () => unhide(place), { kind: "link" })}</li>`;
  };
  return html`
    <h2 class="heading">What stays out of everything</h2>
    <div class="box">
      <p>Homes, and places of health, worship, politics, sexuality and social aid, never affect what is sent. You can
        hide any other place too, and it will still shape your own picks.</p>
      <ul class="pairs">${hidden.map(hiddenRow)}</ul>
      ${placeNames("Sensitive", sensitive)}${placeNames("Not confirmed by you", unconfirmed)}${placeNames("Of an unclear kind", unclear)}
      ${forgotten ? html`<p class="muted">You have forgotten ${count(forgotten, "place")}.</p>` : nothing}
      ${button("Hide a place", () => choosePlace("Hide which place?", null, hide), { symbol: "eye-off" })}
    </div>`;
}

function controls({ epsilon_spent: spent, epsilon_limit: limit }) {
  const limits = LIMITS.some(([value]) => value === limit) ? LIMITS : [...LIMITS, [limit, `ε ${limit}`]];
  const setLimit = async ({ target }) => {
    await call("limit_epsilon", { epsilon: +target.value });
    await changed("Changed how much your device may share.");
  };
  const warning = "This erases your whole history and all that was learned from it. Your device will still recommend, but never share again.";
  return html`
    <h2 class="heading">Your choices</h2>
    <div class="box">
      <label class="field">How much your device may ever share<select @change=${doing(setLimit)}>${options(limits, limit)}</select></label>
      <p class="muted">The number ε (epsilon) limits what anyone can learn about whether you went to any one place. Lower
        is more private, and helps others less. So far your device has used ${+spent.toFixed(2)}.</p>
    </div>
    <div class="box actions">
      ${button("Download my data", saveExport)}
      ${button("Erase everything…", () => confirm("Erase everything?", warning, "Erase everything", forgetEverything), { kind: "warning" })}
    </div>`;
}

async function saveExport() {
  const href = URL.createObjectURL(await download("export", { format: "json" }));
  Object.assign(document.createElement("a"), { href, download: "deckg.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
