// The town's panel: its devices in a ring, the steps of the story, and the accuracy.

import { byId, html, svg, update } from "./dom.js";

const RADIUS = 88;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** `peers` are those of the resident called `chosen`. */
export function showTown(town, chosen, peers) {
  showRing(town, chosen, peers);
  update(byId("steps"), town.steps.map(step));
  showAccuracy(town.survey.recall);
}

function showRing({ size, server, survey: { residents } }, chosen, peers) {
  const at = residents.map((_, i) => [Math.sin, (a) => -Math.cos(a)].map((f) => RADIUS * f((2 * Math.PI * i) / size)));
  const own = residents.findIndex((resident) => resident.name === chosen);
  const chord = (i, j, kind) => svg("path", { class: kind, d: `M${at[i]} Q0,0 ${at[j]}` });
  const reached = new Set(peers.filter((peer) => peer.address).map((peer) => peer.name));
  const links = residents.flatMap((r, i) => (reached.has(r.device_name) ? [chord(own, i, "link")] : []));
  const couple = residents.flatMap((r, i) => (r.paired ? [i] : []));
  const dots = residents.map((r, i) => {
    const kinds = ["dot", r.online && "online", r.contributed && "member", r.has_tally && "tally"];
    const attributes = { class: kinds.filter(Boolean).join(" "), "data-name": r.name, r: i === own ? 8 : 5 };
    return svg("circle", { ...attributes, cx: at[i][0], cy: at[i][1] }, svg("title", {}, r.name));
  });
  const hub = svg("g", { class: server ? "hub" : "hub off" },
    svg("rect", { x: -38, y: -12, width: 76, height: 24, rx: 12 }),
    svg("text", {}, server ? "server" : "server off"));
  const pairing = couple.length === 2 ? [chord(...couple, "paired")] : [];
  update(byId("ring"), [svg("g", {}, ...links), svg("g", {}, ...pairing), hub, ...dots]);
  const holders = residents.filter((resident) => resident.has_tally).length;
  byId("ring").setAttribute("aria-label", `${chosen} reaches ${reached.size} devices; ${holders} of ${size} have the tally.`);
}

function step({ title, detail, total, done, started }) {
  const state = done === total ? "done" : started ? "running" : "later";
  return html("li", { class: state },
    html("b", {}, title), html("span", { class: "progress" }, started ? `${done}/${total}` : ""), html("small", {}, detail));
}

function showAccuracy(recall) {
  if (!recall.length) return;
  byId("recall").textContent = percent(recall.at(-1));
  byId("gain").textContent = recall.length > 1 ? `from ${percent(recall[0])} alone` : "each alone";
  const values = recall.length > 1 ? recall : [recall[0], recall[0]];
  const y = (value) => 49 - (44 * value) / Math.max(...values, 1e-9); // the axis starts at zero
  const line = values.map((value, i) => `${2 + (122 * i) / (values.length - 1)},${y(value)}`).join(" ");
  update(byId("trend"), [
    svg("polygon", { points: `2,49 ${line} 124,49` }),
    svg("line", { x1: 2, x2: 124, y1: y(values[0]), y2: y(values[0]) }),
    svg("polyline", { points: line }),
    svg("circle", { cx: 124, cy: y(values.at(-1)), r: 3 }),
  ]);
}
