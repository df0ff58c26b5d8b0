// The map, which follows the state: it shows the places of the list beside it.

import { set, state } from "../state.js";
import { open } from "../views/place.js";
import { pinnedRows } from "../views/shell.js";
import { positionOf } from "../words.js";
import { pinsFor } from "./pins.js";
import { Streets } from "./streets.js";

const MOST_PINS = 40;
const CLOSE_BY = 16; // the zoom at which streets have names
const CLEAR_OF_CONTROLS = { paddingTopLeft: [24, 78], paddingBottomRight: [76, 34] };

export const element = Object.assign(document.createElement("div"), { id: "map" });
let map, streets, pins, me;
let isOurMove = false;
const shown = { pack: null, link: null, places: null, opened: null };

export function showMap() {
  if (!state.outline?.middle || !element.clientHeight) return;
  if (!map) create();
  if (shown.pack !== state.status?.pack_version) showStreets();
  if (streets?.hasGaps && state.link === "reached" && shown.link === "away") redrawStreets();
  shown.link = state.link;
  if (state.here) me.setLatLng(state.here).addTo(map);

  const places = JSON.stringify([state.tab, state.here, rows().map(({ key }) => key)]);
  if (places === shown.places && state.opened === shown.opened) return;
  Object.assign(shown, { places, opened: state.opened });
  frame();
  drawPins();
}

/** The circle that the map shows, as the API's `near` and `within`. */
export function visibleArea() {
  const centre = map.getCenter().wrap();
  const { x, y } = map.getSize();
  const within = map.distance(map.getCenter(), map.containerPointToLatLng([x / 2 + Math.min(x, y) / 2, y / 2]));
  return { near: [centre.lat, centre.lng], within: Math.round(within) };
}

const rows = () => pinnedRows().filter(({ place }) => positionOf(place)).slice(0, MOST_PINS);

function create() {
  const options = { minZoom: 10, maxZoom: 19, zoomSnap: 0.25, zoomControl: false, attributionControl: false };
  map = L.map(element, { ...options, trackResize: false }).setView(state.outline.middle, 15);
  me = L.circleMarker([0, 0], { className: "me", radius: 7, interactive: false });
  L.control.zoom({ position: "bottomleft" }).addTo(map);
  map.on("zoomend", drawPins).on("moveend", () => isOurMove || state.mapMoved || set({ mapMoved: true }));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawStreets);
  new ResizeObserver(() => element.clientHeight && resize()).observe(element);
}

function resize() {
  move(() => map.invalidateSize({ animate: false }));
  frame();
  drawPins();
}

function showStreets() {
  shown.pack = state.status?.pack_version;
  streets?.remove();
  streets = state.outline.credit === null ? null : new Streets(state.outline, shown.pack).addTo(map);
}

function redrawStreets() {
  if (streets) Object.assign(streets, { hasGaps: false }).redraw();
}

/** Show the chosen place from close by, or else all of them. A map that the owner has moved stays as it is. */
function frame() {
  const chosen = rows().find(({ key }) => key === state.opened);
  if (!chosen) return state.mapMoved || fit();
  const position = positionOf(chosen.place);
  if (map.getZoom() < CLOSE_BY && !state.mapMoved) move(() => map.setView(position, CLOSE_BY, { animate: false }));
  else move(() => map.panInside(position, { ...CLEAR_OF_CONTROLS, animate: false }));
}

function fit() {
  const positions = rows().map(({ place }) => positionOf(place));
  if (!positions.length) return;
  if (state.tab === "picks" && state.answer.ask.around) positions.push(state.answer.ask.around.near);
  move(() => map.fitBounds(positions, { ...CLEAR_OF_CONTROLS, maxZoom: 16.5, animate: false }));
}

function move(how) {
  isOurMove = true;
  how();
  isOurMove = false;
}

function drawPins() {
  pins?.remove();
  pins = pinsFor(map, rows(), { chosen: state.opened, here: state.here }, open, CLEAR_OF_CONTROLS).addTo(map);
}
