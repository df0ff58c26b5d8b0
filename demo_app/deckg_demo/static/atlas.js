const METRES_PER_DEGREE = 111195;

/** The pack's places, with x (east) and y (south) in metres from the middle of the city. */
export class Atlas {
  constructor({ city, ids, names, categories, category, lat, lon }) {
    this.city = city;
    const [midLat, midLon] = [lat, lon].map((values) => quantiles(values.filter((v) => v !== null), 0.5)[0]);
    const squeeze = Math.cos((midLat * Math.PI) / 180);
    const kinds = categories.map((path) => path.split(" > ").at(-1));
    const places = ids.map((id, i) => ({
      id,
      name: names[i] || `${kinds[category[i]] || "Place"} ${id.length > 10 ? `…${id.slice(-6)}` : id}`,
      kind: kinds[category[i]],
      position: lat[i] === null ? null : [lat[i], lon[i]],
      x: (((lon[i] - midLon + 540) % 360) - 180) * METRES_PER_DEGREE * squeeze,
      y: (midLat - lat[i]) * METRES_PER_DEGREE,
    }));
    this.byId = new Map(places.map((place) => [place.id, place]));
    this.located = places.filter((place) => place.position);
    this.extent = extent(this.located, 0.005);
  }

  /** Those of `ids` that the pack has. */
  find(ids) {
    return ids.map((id) => this.byId.get(id)).filter(Boolean);
  }
}

/** The box around `places`, leaving out a share of strays on each side. */
export function extent(places, strays = 0) {
  const [[west, east], [north, south]] = ["x", "y"].map((axis) =>
    quantiles(places.map((place) => place[axis]), strays, 1 - strays),
  );
  return { x: (west + east) / 2, y: (north + south) / 2, width: east - west, height: south - north };
}

function quantiles(values, ...shares) {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0);
}
