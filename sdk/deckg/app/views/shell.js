// The page as a whole: the map, one tab's content, the notice and the tab bar.

import { ask } from "../asking.js";
import { refreshQuietly } from "../loading.js";
import { element as map, visibleArea } from "../map/map.js";
import { waiting } from "../outbox.js";
import { set, state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { count, moment } from "../words.js";
import { button, icon } from "./controls.js";
import { device, notConnected, withoutCity } from "./device.js";
import { dialog } from "./dialogs.js";
import { history as visits, openDoubts } from "./history.js";
import { checkInHere, pickRows, picks, searchBox } from "./picks.js";
import { privacy } from "./privacy.js";
import { saved, savedRows } from "./saved.js";

const TABS = {
  picks: { label: "For you", symbol: "sparkles", view: () => picks(), rows: () => pickRows() },
  saved: { label: "Saved", symbol: "bookmark", view: () => saved(), rows: () => savedRows() },
  history: { label: "History", symbol: "calendar-days", view: () => visits() },
  privacy: { label: "Privacy", symbol: "shield-check", view: () => privacy() },
  device: { label: "Device", symbol: "router", view: () => device() },
};

export const pinnedRows = () => TABS[state.tab].rows?.() ?? [];

export function go(tab) {
  if (tab !== state.tab) history.pushState({ tab }, "");
  set({ tab, opened: null, mapMoved: false, notice: state.notice?.undo ? state.notice : null });
  document.querySelector("main").scrollTo(0, 0);
  refreshQuietly();
}

export function shell() {
  const first = state.link === "refused" ? notConnected : state.status?.city === null ? withoutCity : null;
  if (first) return html`<div class="alone"><main>${first()}</main>${notice()}</div>${dialog()}`;
  const tab = TABS[state.tab];
  const layout = [tab.rows ? "" : "no-pins", state.outline?.middle ? "" : "no-map", state.largeMap ? "large-map" : ""];
  return html`
    <div class="app ${layout.join(" ")}">
      <div class="top" role="search" ?hidden=${state.tab !== "picks"}>${searchBox()}</div>
      <main tabindex="-1">${state.link === "away" ? outOfReach() : nothing}${tab.view()}</main>
      ${notice()}
      <nav>${Object.entries(TABS).map(tabButton)}</nav>
      ${mapArea()}
    </div>
    ${dialog()}`;
}

const tabButton = ([name, { label, symbol }]) => html`
  <button type="button" aria-current=${state.tab === name ? "page" : nothing} @click=${() => go(name)}>
    ${icon(symbol)}${label}
    ${name === "history" && openDoubts().length ? html`<span class="dot" role="img" aria-label="has places to confirm"></span>` : nothing}
  </button>`;

function mapArea() {
  const credit = state.outline?.credit;
  const searchHere = () => ask({ around: { label: "map", ...visibleArea() } });
  const resize = () => set({ largeMap: !state.largeMap });
  return html`
    <section class="map" aria-label="Map">
      ${map}
      ${state.mapMoved && state.tab === "picks" ? button("Search this area", searchHere, { kind: "chip floating here" }) : nothing}
      <div class="corner">
        ${button("Larger map", resize, { symbol: state.largeMap ? "minimize-2" : "maximize-2", bare: true, pressed: state.largeMap, kind: "floating resize" })}
        ${button("Check in where I am", checkInHere, { symbol: "map-pin-plus", bare: true, kind: "floating primary" })}
      </div>
      ${credit?.includes("OpenStreetMap")
        ? html`<a class="credit" href="https://www.openstreetmap.org/copyright" target="_blank" rel="noopener noreferrer">${credit}</a>`
        : credit && html`<span class="credit">${credit}</span>`}
    </section>`;
}

function outOfReach() {
  const picked = state.tab === "picks" && state.answer ? `These picks are from ${moment(state.answer.at).replace(/^(Today|Yesterday)/, (word) => word.toLowerCase())}.` : "";
  const queued = waiting().length ? `${count(waiting().length, "check-in")} will be sent later.` : "";
  return html`
    <p class="away" role="status">
      ${icon("wifi-off")}<span><b>Your device is out of reach.</b> ${picked} ${queued}</span>
      ${button("Retry", refreshQuietly, { kind: "link" })}
    </p>`;
}

/** It has a row of its own, and no time limit. A dialog shows its own errors. */
function notice() {
  const shown = state.dialog ? null : state.notice;
  return html`
    <div class="notice ${shown?.isError ? "failed" : ""}" role="status">
      ${shown && html`
        <p dir="auto">${shown.text}</p>
        ${shown.undo && button("Undo", shown.undo, { kind: "link" })}
        ${button("Dismiss", () => set({ notice: null }), { symbol: "x", bare: true, kind: "quiet" })}`}
    </div>`;
}
