// Draw the device's tiles of streets, water and parks, as a Leaflet layer.

import { call } from "../api.js";
import { tileCache } from "../memory.js";

const SIZE = 512; // pixels across a drawn tile
const IN_MEMORY = 64; // tiles
const AREAS = new Set(["park", "water", "square"]);
const EDGED = new Set(["street", "road", "highway"]);
const WIDTHS = { river: 3, path: 0.8, rail: 0.9, street: 4.5, road: 7, highway: 8 }; // pixels at zoom 16
const NAMED_FROM = { park: 15, water: 14, river: 15, path: 17, square: 16, street: 16, road: 15, highway: 14 };

export const Streets = L.GridLayer.extend({
  initialize({ zooms, extent }, packVersion) {
    L.setOptions(this, { tileSize: SIZE, noWrap: true });
    Object.assign(this, { zooms, extent, packVersion, loaded: new Map(), hasGaps: false });
  },

  createTile({ x, y, z }, done) {
    const canvas = Object.assign(document.createElement("canvas"), { ariaHidden: "true" });
    canvas.width = canvas.height = SIZE * Math.min(2, Math.ceil(devicePixelRatio));
    const zoom = this.zooms.findLast((stored) => stored < z) ?? this.zooms[0];
    const parts = 2 ** (z - 1 - zoom); // drawn tiles across a stored one
    const toPixels = (line) => pixels(line, (SIZE * parts) / this.extent, SIZE * (x % parts), SIZE * (y % parts));
    this.load(zoom, Math.floor(x / parts), Math.floor(y / parts)).then((shapes) => {
      draw(canvas, shapes.map(([layer, name, lines]) => ({ layer, name, lines: lines.map(toPixels) })), z);
      done(null, canvas);
    });
    return canvas;
  },

  load(zoom, x, y) {
    const name = `${zoom}/${x}/${y}`;
    if (!this.loaded.has(name)) {
      if (this.loaded.size >= IN_MEMORY) this.loaded.clear();
      const missed = () => {
        this.loaded.delete(name);
        this.hasGaps = true;
        return [];
      };
      this.loaded.set(name, fetchTile(name, { zoom, x, y }, this.packVersion).catch(missed));
    }
    return this.loaded.get(name);
  },
});

async function fetchTile(name, tile, packVersion) {
  const cache = await tileCache(packVersion);
  const kept = await cache?.match(name);
  if (kept) return kept.json();
  const shapes = await call("map_tile", tile);
  cache?.put(name, new Response(JSON.stringify(shapes))).catch(console.warn);
  return shapes;
}

function pixels(steps, scale, left, top) {
  const points = [];
  for (let i = 0, x = 0, y = 0; i + 1 < steps.length; i += 2) {
    points.push([(x += steps[i]) * scale - left, (y += steps[i + 1]) * scale - top]);
  }
  return points;
}

function draw(canvas, shapes, zoom) {
  const pen = canvas.getContext("2d");
  const theme = getComputedStyle(document.documentElement);
  const colour = (name) => theme.getPropertyValue(`--map-${name}`);
  const width = (layer) => Math.max(0.6, WIDTHS[layer] * 1.6 ** (zoom - 16));
  const stroke = (path, strokeStyle, lineWidth) => Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
  pen.scale(canvas.width / SIZE, canvas.width / SIZE);
  pen.lineCap = pen.lineJoin = "round";

  const paths = shapes.map(({ layer, lines }) => ({ layer, path: pathOf(lines) }));
  const streets = paths.filter(({ layer }) => EDGED.has(layer));
  for (const { layer, path } of paths) {
    if (AREAS.has(layer)) Object.assign(pen, { fillStyle: colour(layer) }).fill(path);
    else if (!EDGED.has(layer)) stroke(path, colour(layer), width(layer));
  }
  for (const { layer, path } of streets) stroke(path, colour("edge"), width(layer) + 1.4);
  for (const { layer, path } of streets) stroke(path, colour(layer), width(layer));

  Object.assign(pen, { font: `500 10.5px ${theme.fontFamily}`, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { fillStyle: colour("label"), strokeStyle: colour("land"), lineWidth: 3 });
  writeNames(pen, shapes.filter(({ layer, name }) => name && zoom >= NAMED_FROM[layer]).reverse());
}

function pathOf(lines) {
  const path = new Path2D();
  for (const line of lines) line.forEach(([x, y], i) => (i ? path.lineTo(x, y) : path.moveTo(x, y)));
  return path;
}

/** A name is written where it lies wholly inside the tile, and clear of those before it. */
function writeNames(pen, shapes) {
  const taken = [];
  const isFree = ([x, y]) =>
    Math.min(x, y) > 8 && Math.max(x, y) < SIZE - 8 && taken.every(([a, b]) => Math.hypot(x - a, y - b) > 18);
  for (const { layer, name, lines } of shapes) {
    const length = pen.measureText(name).width;
    const spots = lines.flatMap((line) => (AREAS.has(layer) ? across(line, length) : along(line, length)));
    const spot = spots.find((candidate) => covered(candidate, length).every(isFree));
    if (!spot) continue;
    taken.push(...covered(spot, length));
    pen.save();
    pen.translate(spot.x, spot.y);
    pen.rotate(spot.angle);
    pen.strokeText(name, 0, 0);
    pen.fillText(name, 0, 0);
    pen.restore();
  }
}

const covered = ({ x, y, angle }, length) =>
  [-0.5, -0.25, 0, 0.25, 0.5].map((part) => [x + part * length * Math.cos(angle), y + part * length * Math.sin(angle)]);

function across(ring, length) {
  if (!ring.length) return [];
  const box = L.bounds(ring);
  return box.getSize().x > 0.8 * length && box.getSize().y > 24 ? [{ ...box.getCenter(), angle: 0 }] : [];
}

/** Spots on the stretches of a line that are straight enough, and long enough, for a name. */
function along(line, length) {
  const corners = L.LineUtil.simplify(line.map((point) => L.point(point)), 3);
  return corners.slice(1).flatMap((to, i) => {
    const [from, angle] = [corners[i], Math.atan((to.y - corners[i].y) / (to.x - corners[i].x))];
    const room = Math.min(9, Math.floor(from.distanceTo(to) / length));
    const at = (part) => ({ ...from.add(to.subtract(from).multiplyBy(part)), angle });
    return Array.from({ length: room }, (_, n) => at((n + 0.5) / room));
  });
}
