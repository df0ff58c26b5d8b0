// Numbers, times and places in words.

export const count = (n, noun, plural = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
export const distance = (m) => (m < 995 ? `${Math.round(m / 10) * 10} m` : `${(m / 1000).toFixed(1)} km`);

export const nameOf = (place) => place.name ?? place.brand ?? (kindOf(place) || place.id);
export const kindOf = (place) => place.category?.replace(/^.*? > /, "").split(" > ").slice(-2).join(": ") ?? "";
export const positionOf = (place) => (place.lat == null ? null : [place.lat, place.lon]);

/** The device gives times on the clock of where they happened, and they are shown so, wherever the phone is. */
export const clock = (at) => at.slice(11, 16);

export function day(at) {
  const date = new Date(`${at.slice(0, 10)}T12:00`);
  const ago = Math.round((new Date().setHours(12, 0, 0, 0) - date) / 86_400_000);
  const style = { weekday: "long", day: "numeric", month: "long", ...(ago > 300 && { year: "numeric" }) };
  return ["Today", "Yesterday"][ago] ?? date.toLocaleDateString("en-GB", style);
}

export const moment = (at) => `${day(at)}, ${clock(at)}`;

/** The phone's time, with its offset from UTC. */
export function now() {
  const east = -new Date().getTimezoneOffset();
  const offset = (east < 0 ? "-" : "+") + new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return new Date(Date.now() + east * 60_000).toISOString().slice(0, 19) + offset;
}

const WINDS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];

/** What tells one branch of a chain from another. */
export function whereabouts(place, centre) {
  if (place.address || !centre || !positionOf(place)) return place.address ?? "";
  const [north, east] = [place.lat - centre[0], (place.lon - centre[1]) * Math.cos((centre[0] * Math.PI) / 180)];
  const wind = WINDS.at(Math.round((4 * Math.atan2(east, north)) / Math.PI));
  return `${distance(111_195 * Math.hypot(north, east))} ${wind} of the centre`;
}
