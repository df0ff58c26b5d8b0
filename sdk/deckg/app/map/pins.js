// Numbered pins that never cover each other: one that would steps aside, and a line leads to its place.

import { nameOf, positionOf } from "../words.js";

const APART = 34; // pixels between the middles of two pins
const SLACK = [4, 4];
const PATIENCE = 300; // steps

/** `rows` are { key, number, place, colour }. `choose` gets the key of a tapped pin. None covers `here`. */
export function pinsFor(map, rows, { chosen, here }, choose, { paddingTopLeft, paddingBottomRight }) {
  const { min, max } = map.getPixelBounds();
  const clear = L.bounds(min.add(paddingTopLeft).subtract(SLACK), max.subtract(paddingBottomRight).add(SLACK));
  const taken = here ? [map.project(here)] : [];
  const chosenFirst = [...rows].sort((a, b) => (b.key === chosen) - (a.key === chosen));
  const layers = chosenFirst.flatMap(({ key, number, place, colour }) => {
    const spot = map.project(positionOf(place));
    const free = freeSpotNear(spot, taken, clear);
    taken.push(free);
    const html = Object.assign(document.createElement("span"), { textContent: number });
    const icon = L.divIcon({ html, iconSize: [32, 32], className: `pin ${colour} ${key === chosen ? "chosen" : ""}` });
    // The list has the same places, so a keyboard need not pass through them twice.
    const pin = L.marker(map.unproject(free), { icon, title: nameOf(place), keyboard: false });
    pin.on("click", () => choose(key));
    if (free.equals(spot)) return [pin];
    const style = { className: "leader", interactive: false };
    const line = L.polyline([positionOf(place), pin.getLatLng()], style);
    return [pin, line, L.circleMarker(positionOf(place), { ...style, radius: 2 })];
  });
  return L.layerGroup(layers);
}

/** The first one along a spiral. A pin that is `clear` of the map's edges and controls stays so, while there is room. */
function freeSpotNear(spot, taken, clear) {
  for (let step = 0; ; step++) {
    const [radius, angle] = [7 * Math.sqrt(step), 2.4 * step];
    const tried = spot.add([radius * Math.cos(angle), radius * Math.sin(angle)]);
    if (step < PATIENCE && clear.contains(spot) && !clear.contains(tried)) continue;
    if (taken.every((other) => other.distanceTo(tried) >= APART)) return tried;
  }
}
