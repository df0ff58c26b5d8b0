// A map with no tiles: the ground is wherever the pack has places.

import { extent } from "./atlas.js";
import { colour } from "./dom.js";

const FONT = getComputedStyle(document.body).fontFamily;
const MIN_SCALE = 1e-5; // pixels per metre
const MAX_SCALE = 8;
const LABELS = 60;
const CROWDED = 20000; // places, above which dots are spaced more widely

export class PlaceMap {
  /** Each layer is { places, colour, radius(place), numbered }, drawn in order. */
  layers = [];
  selected = null;
  #view = { x: 0, y: 0, scale: 1 };
  #framed = null; // the box to keep in view, until the map is moved by hand
  #queued = false;

  constructor(canvas, atlas, { small = false } = {}) {
    Object.assign(this, { canvas, atlas, small });
    this.#framed = atlas.extent;
    new ResizeObserver(() => this.redraw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  show(layers) {
    const signature = (some) => JSON.stringify(some.map((layer) => layer.places.map((p) => [p.id, layer.radius(p)])));
    const changed = signature(layers) !== signature(this.layers);
    this.layers = layers;
    if (changed) this.redraw();
  }

  frame(places) {
    const located = places.filter((place) => place.position);
    this.#framed = located.length > 1 ? extent(located, 0.01) : this.atlas.extent;
    this.redraw();
  }

  pan(right, down) {
    this.#framed = null;
    this.#view.x += right / this.#view.scale;
    this.#view.y += down / this.#view.scale;
    this.redraw();
  }

  /** What lies at `about`, in pixels from the middle, stays there. */
  zoom(factor, about = [0, 0]) {
    this.pan(...about);
    this.#view.scale = Math.min(Math.max(this.#view.scale * factor, MIN_SCALE), MAX_SCALE);
    this.pan(-about[0], -about[1]);
  }

  select(place) {
    this.selected = place;
    if (place?.position && !this.#inSight(this.#offset(place), -60)) this.pan(...this.#offset(place));
    this.redraw();
  }

  /** The place within `reach` of a point, in pixels from the middle. Marked places come first. */
  placeAt([x, y], reach) {
    for (const places of [this.layers.flatMap((layer) => layer.places), this.atlas.located]) {
      let [best, least] = [null, reach];
      for (const place of places) {
        const [px, py] = this.#offset(place);
        const distance = Math.hypot(px - x, py - y);
        if (place.position && distance <= least) [best, least] = [place, distance];
      }
      if (best) return best;
    }
    return null;
  }

  redraw() {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      if (this.canvas.clientWidth) this.#draw();
    });
  }

  #offset({ x, y }) {
    return [(x - this.#view.x) * this.#view.scale, (y - this.#view.y) * this.#view.scale];
  }

  #inSight([x, y], margin) {
    return Math.abs(x) < this.width / 2 + margin && Math.abs(y) < this.height / 2 + margin;
  }

  #draw() {
    const { canvas } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    if (this.#framed) {
      const { x, y, width, height } = this.#framed;
      const scale = 0.84 * Math.min(this.width / Math.max(width, 500), this.height / Math.max(height, 500));
      this.#view = { x, y, scale };
    }
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, canvas.width / 2, canvas.height / 2);
    Object.assign(pen, { font: `500 11px ${FONT}`, textBaseline: "middle", textAlign: "center", lineJoin: "round" });
    if (!this.atlas.located.length) {
      pen.fillStyle = colour("muted");
      pen.fillText(this.small ? "No positions" : "This catalogue has no positions, so there is no map.", 0, 0);
      return;
    }
    const reach = Math.min(Math.max(260 * this.#view.scale, this.small ? 7 : 18), 200);
    const dots = this.#thinned(this.atlas.located, this.atlas.located.length > CROWDED ? 7 : 3, reach);
    discs(pen, this.#thinned(dots, reach / 3, reach), reach, colour("outskirts"));
    discs(pen, this.#thinned(dots, reach / 6, reach), reach * 0.45, colour("ground"));
    if (!this.small) discs(pen, dots, this.#view.scale > 0.3 ? 3 : 1.8, colour("place"));
    const marks = this.layers.flatMap((layer) => this.#mark(pen, layer));
    if (this.small) return;
    if (this.selected?.position) {
      circle(pen, this.#offset(this.selected), 16);
      Object.assign(pen, { strokeStyle: colour("ink"), lineWidth: 2 }).stroke();
    }
    this.#label(pen, marks, dots);
    this.#scaleBar(pen);
  }

  /** At most one of the places in sight for each square of `cell` pixels, so any city draws quickly. */
  #thinned(places, cell, margin) {
    const [cells, metres] = [new Map(), cell / this.#view.scale];
    for (const place of places) {
      const at = this.#offset(place);
      if (!this.#inSight(at, margin)) continue;
      const key = Math.floor(place.x / metres) * 2 ** 26 + Math.floor(place.y / metres);
      if (!cells.has(key)) cells.set(key, { id: place.id, name: place.name, x: place.x, y: place.y, at });
    }
    return [...cells.values()];
  }

  #mark(pen, layer) {
    const marks = layer.places
      .map((place, i) => ({ ...place, at: this.#offset(place), radius: layer.radius(place), number: i + 1, layer }))
      .filter((mark) => mark.position && this.#inSight(mark.at, 20))
      .reverse();
    const [fill, edge] = [colour(layer.colour), colour("card")];
    for (const { at, radius, number } of marks) {
      circle(pen, at, radius);
      Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: this.small ? 1 : 3 }).stroke();
      pen.fill();
      if (layer.numbered) Object.assign(pen, { fillStyle: edge, font: `700 12px ${FONT}` }).fillText(number, at[0], at[1] + 0.5);
    }
    return marks;
  }

  /** Names go where they meet no mark, control or other name: picks first, and plain places only close up. */
  #label(pen, marks, dots) {
    const taken = marks.map(({ at: [x, y], radius }) => [x - radius, y - radius, x + radius, y + radius]);
    const frame = this.canvas.getBoundingClientRect();
    const [dx, dy] = [frame.x + this.width / 2, frame.y + this.height / 2];
    for (const cover of this.canvas.parentElement.querySelectorAll(":scope > :not(canvas)")) {
      const { left, top, right, bottom } = cover.getBoundingClientRect();
      taken.push([left - dx, top - dy, right - dx, bottom - dy]);
    }
    const isFree = (box) => taken.every((t) => box[2] < t[0] || box[0] > t[2] || box[3] < t[1] || box[1] > t[3]);
    const named = marks.filter((mark) => mark.layer.numbered || this.#view.scale > 0.25).reverse();
    const marked = new Set(marks.map((mark) => mark.id));
    const plain = this.#view.scale > 0.45 ? dots.filter((dot) => !marked.has(dot.id)) : [];
    const [halo, ink, muted] = ["ground", "ink", "muted"].map(colour);
    for (const { name, at: [x, y], radius = 3, layer } of [...named, ...plain].slice(0, LABELS)) {
      pen.font = layer?.numbered ? `600 12px ${FONT}` : `400 11px ${FONT}`;
      const text = name.length > 32 ? `${name.slice(0, 31)}…` : name;
      const half = pen.measureText(text).width / 2;
      const [across, down] = [radius + 5 + half, radius + 10];
      const box = [[x + across, y], [x - across, y], [x, y - down], [x, y + down]]
        .map(([cx, cy]) => [cx - half, cy - 7, cx + half, cy + 7])
        .find((b) => isFree(b) && this.#inSight(b, -4) && this.#inSight(b.slice(2), -4));
      if (!box) continue;
      taken.push(box);
      Object.assign(pen, { strokeStyle: halo, lineWidth: 4, fillStyle: layer ? ink : muted });
      pen.strokeText(text, box[0] + half, box[1] + 7);
      pen.fillText(text, box[0] + half, box[1] + 7);
    }
  }

  #scaleBar(pen) {
    const most = 90 / this.#view.scale;
    const metres = [5, 2, 1].map((n) => n * 10 ** Math.floor(Math.log10(most))).find((m) => m <= most);
    const [right, y, length] = [this.width / 2 - 14, this.height / 2 - 14, metres * this.#view.scale];
    Object.assign(pen, { fillStyle: colour("muted"), font: `400 11px ${FONT}` }).fillRect(right - length, y, length, 2);
    pen.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, right - length / 2, y - 8);
  }
}

function circle(pen, [x, y], radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function discs(pen, places, radius, fill) {
  pen.fillStyle = fill;
  for (const { at } of places) {
    circle(pen, at, radius);
    pen.fill();
  }
}
