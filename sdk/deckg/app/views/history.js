// The owner's visits, day by day, and the places that wait for their word.

import { changed, correctVisit, deleteVisit } from "../actions.js";
import { call } from "../api.js";
import { placeWith } from "../asking.js";
import { refresh } from "../loading.js";
import { waiting } from "../outbox.js";
import { set, state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { repeat } from "../vendor/lit-html/directives/repeat.js";
import { clock, count, day, distance, kindOf, moment, nameOf } from "../words.js";
import { button, field, icon, needsDevice } from "./controls.js";
import { askFor, choosePlace } from "./dialogs.js";
import { askForFile } from "./importing.js";
import { checkInHere } from "./picks.js";
import { askToForget, card, rowList } from "./place.js";

export function history() {
  return html`
    <header class="title">
      <h1>History</h1>
      ${button("Import", askForFile, { symbol: "upload" })}${button("Check in", checkInHere, { symbol: "map-pin", kind: "primary" })}
    </header>
    ${state.importing && html`<p class="box" role="status">Importing ${state.importing}…</p>`}
    ${waiting().length ? html`<h2 class="heading">Waiting on this phone</h2>${rowList(waiting().map(waitingRow))}` : nothing}
    ${doubts()}
    ${state.visits ? days() : needsDevice()}`;
}

const head = (time, name, remark) => html`
  <span class="time">${time}</span>
  <span class="text"><span class="name"><b dir="auto">${name}</b></span>${remark && html`<span class="facts">${remark}</span>`}</span>
  ${icon("chevron-down")}`;

const waitingRow = (entry) => ({
  key: entry.key,
  head: head(clock(entry.at), entry.name, entry.refusal ?? day(entry.at)),
  card: () => button("Delete visit", () => deleteVisit(entry)),
});

function days() {
  if (!state.visits.length) {
    return html`<p class="empty">No visits yet. Check in, import a history from another app, or let a location tracker
      add them: <code>deckg connect NAME --tracker</code> on your device sets one up.</p>`;
  }
  const byDay = new Map();
  for (const visit of state.visits.slice(0, state.visitsShown)) {
    const title = visit.at ? day(visit.at) : "With no date";
    byDay.set(title, [...(byDay.get(title) ?? []), visit]);
  }
  const more = () => {
    set({ visitsShown: state.visitsShown + 100 });
    return refresh();
  };
  return html`
    ${repeat(byDay, ([title]) => title, ([title, visits]) => html`<h2 class="heading">${title}</h2>${rowList(visits.map(visitRow))}`)}
    ${state.status.check_ins > state.visitsShown ? button("Show earlier visits", more, { kind: "link more" }) : nothing}`;
}

function visitRow(visit) {
  const isHidden = state.privacy?.hidden.includes(visit.place_id);
  const remark = !visit.confirmed ? "A guess, until you confirm it" : isHidden ? "Hidden from others" : "";
  return {
    key: `visit ${visit.id}`,
    head: head(visit.at && !visit.date_alone ? clock(visit.at) : "", visit.name ?? visit.place_id ?? "An unnamed spot", remark),
    card: () => visitCard(visit),
  };
}

function visitCard(visit) {
  const place = state.places.get(visit.place_id);
  if (visit.place_id && !place && state.link === "reached") placeWith(visit.place_id).catch(console.warn);
  const move = () => choosePlace("Where were you?", visit.position, ({ id }) => correctVisit(visit, { place_id: id }));
  // A new time makes a new check-in, which would not inherit being unconfirmed or at home.
  const canRetime = visit.confirmed && visit.place_id && state.privacy?.sensitive.includes(visit.place_id) === false;
  const when = field("Date and time", "at", { type: "datetime-local", value: visit.at?.slice(0, 16) });
  const retime = () => askFor("When were you there?", when, "Change", ({ at }) => correctVisit(visit, { at: `${at}:00` }));
  return html`
    <div class="actions">
      ${button("Change place", move, { kind: "grow" })}
      ${canRetime ? button("Change time", retime, { kind: "grow" }) : nothing}
      ${button("Delete visit", () => deleteVisit(visit), { kind: "grow" })}
    </div>
    ${place && card(place)}
    ${!visit.place_id && visit.name ? button("Forget…", () => askToForget({ id: visit.name }), { kind: "link" }) : nothing}`;
}

/** Of the places that the device has not settled, those that it has a guess for. */
export const openDoubts = () => state.doubts.filter(({ verdict }) => verdict === "doubt" || verdict === "position");

function doubts() {
  const all = openDoubts();
  if (!all.length) return nothing;
  return html`
    <h2 class="heading">${count(all.length, "place")} to confirm</h2>
    ${repeat(all.slice(0, state.doubtsShown), ({ id }) => id, doubtBox)}
    ${all.length > state.doubtsShown ? button("Show more", () => set({ doubtsShown: state.doubtsShown + 10 }), { kind: "link more" }) : nothing}`;
}

function doubtBox({ id, name, position, visits, last, minutes, candidates }) {
  const settle = async (place) => {
    await call("settle", { doubt_id: id, place_id: place?.id ?? null });
    const text = place ? `Counted ${count(visits, "visit")} at ${nameOf(place)}.` : "Kept as a spot that is no listed place.";
    await changed(text, () => choosePlace("Where were you?", position, settle));
  };
  const choice = ({ place, metres }) => {
    const facts = [kindOf(place), metres !== null && `${distance(metres)} from the spot`].filter(Boolean).join(" · ");
    return html`<li>${button(html`<b>${nameOf(place)}</b><span class="facts">${facts}</span>`, () => settle(place))}</li>`;
  };
  const about = [count(visits, "visit"), last && moment(last), minutes && `about ${count(minutes, "minute")}`];
  return html`
    <div class="box doubt">
      <h3 dir="auto">${name ? `Which place is “${name}”?` : "Where were you?"}</h3>
      <p class="muted">${about.filter(Boolean).join(" · ")}</p>
      <ul class="choices">${candidates.slice(0, 3).map(choice)}</ul>
      <div class="links">
        ${button("Another place", () => choosePlace("Where were you?", position, settle), { kind: "link" })}
        ${button("None of these", () => settle(null), { kind: "link" })}
      </div>
    </div>`;
}
