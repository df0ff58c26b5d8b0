import { call } from "./api.js";
import { Atlas } from "./atlas.js";
import { byId, count, html, update } from "./dom.js";
import { steer } from "./gestures.js";
import { PlaceMap } from "./map.js";
import { Secrets } from "./secrets.js";
import { showTown } from "./town.js";

const POLL_MS = 1000;
const TOAST_MS = 15000;

let atlas, map, secrets;
let town = null; // and stays so on the page of one real device
let view = null;
let who = "me";
let hour = null; // null is now
let near = null;
let framedFor = null;
let opener = null; // where the keyboard returns to when the place's card closes
let undoing = null;

const ask = (question, body, name = who) => call(`devices/${encodeURIComponent(name)}/${question}`, body);

function complain(error) {
  byId("trouble").hidden = !error;
  byId("trouble").textContent = error?.message ?? "";
}

function on(id, event, handler) {
  byId(id).addEventListener(event, async (happened) => {
    try {
      await handler(happened);
    } catch (error) {
      toast(error.message);
    }
  });
}

/** Runs `job` one call at a time. Calls made meanwhile become one more run, so the last word is fresh. */
function latest(job) {
  let [running, again] = [null, false];
  const run = async () => {
    try {
      do {
        again = false;
        await job();
      } while (again);
    } finally {
      running = null;
    }
  };
  return () => {
    again = true;
    return (running ??= run());
  };
}

// The device

const refresh = latest(async () => {
  const name = who;
  const answer = await ask("view", { hour, near: near?.position, new_only: byId("new-only").checked });
  if (name !== who) return;
  view = answer;
  const picks = atlas.find(view.picks.map((pick) => pick.place.id));
  if (picks.length < view.picks.length) return location.reload(); // a newer pack has arrived
  const rows = view.picks.map(({ place, reason }) => placeRow(place.id, reason));
  update(byId("picks"), rows.length ? rows : [html("li", { class: "fine" }, "Nothing is open at this hour.")]);
  const { visits } = view;
  map.show([
    { places: atlas.find(Object.keys(visits)), colour: "visit", radius: ({ id }) => 3.5 + Math.log2(visits[id]) },
    { places: picks, colour: "pick", radius: () => 10.5, numbered: true },
  ]);
  if (framedFor !== who) frame();
  const residents = town?.survey.residents ?? [];
  secrets.show(view, (device) => residents.find((resident) => resident.device_name === device)?.name ?? device);
  if (town) showTown(town, who, view.peers);
  showPlace();
  showClock();
});

function frame() {
  framedFor = who;
  map.frame(map.layers.flatMap((layer) => layer.places));
}

function placeRow(id, detail) {
  const { name, kind } = atlas.byId.get(id);
  return html("li", {}, html("button", { "data-id": id },
    html("b", {}, name), html("span", { class: "kind" }, kind), ...(detail ? [html("small", {}, detail)] : [])));
}

function showClock() {
  if (hour === null) byId("hour").value = new Date().getHours();
  byId("clock").textContent = hour === null ? "now" : `${String(hour).padStart(2, "0")}:00`;
  byId("hour").setAttribute("aria-valuetext", byId("clock").textContent);
  byId("now").hidden = hour === null || town !== null;
}

function setHour(chosen) {
  hour = chosen;
  showClock();
  return refresh();
}

function setNear(place) {
  near = place;
  byId("anywhere").hidden = !place;
  byId("anywhere").textContent = `Near ${place?.name} ×`;
  return refresh();
}

function setResident(name) {
  who = byId("resident").value = name;
  choose(null);
  return setNear(null);
}

const search = latest(async () => {
  const text = byId("search").value.trim();
  const found = text ? await ask("search", { text }) : [];
  const rows = atlas.find(found.map((place) => place.id)).map((place) => placeRow(place.id));
  update(byId("found"), rows.length ? rows : [html("li", { class: "fine" }, "No place matches that.")]);
  byId("found").hidden = !text;
});

// The chosen place

function choose(place, from = byId("map")) {
  const hadFocus = byId("place").contains(document.activeElement);
  map.select(place);
  showPlace();
  if (place) {
    opener = from;
    byId("check-in").focus();
  } else if (hadFocus) {
    (opener.isConnected ? opener : byId("search")).focus();
  }
}

function showPlace() {
  const place = map.selected;
  byId("place").hidden = !place;
  if (!place) return;
  const visits = Object.hasOwn(view.visits, place.id) ? count(view.visits[place.id], "visit") : "never visited";
  byId("place-name").textContent = place.name;
  byId("place-about").textContent = [place.kind, visits].filter(Boolean).join(" · ");
  byId("near").hidden = !place.position;
}

let toastTimer;
function toast(text, undo = null) {
  undoing = undo;
  byId("toast").hidden = false;
  byId("toast-text").textContent = text;
  byId("undo").hidden = !undo;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = document.activeElement !== byId("undo")), TOAST_MS);
}

async function checkIn() {
  const [place, name] = [map.selected, who];
  const { id } = await ask("check-in", { place: place.id, hour });
  toast(`Checked in at ${place.name}.`, () => ask("undo", { id }, name));
  await refresh();
}

async function undo() {
  const job = undoing;
  undoing = null; // a second click must not delete another check-in
  await job?.();
  byId(map.selected ? "check-in" : "search").focus();
  toast("The check-in is deleted, with all that was learned from it.");
  await refresh();
}

// Starting, and keeping up

function listen() {
  steer(map, (place) => choose(place));
  on("zoom-in", "click", () => map.zoom(1.6));
  on("zoom-out", "click", () => map.zoom(1 / 1.6));
  on("zoom-fit", "click", frame);
  on("resident", "change", ({ target }) => setResident(target.value));
  on("ring", "click", ({ target }) => target.dataset.name && setResident(target.dataset.name));
  on("hour", "input", ({ target }) => setHour(target.valueAsNumber));
  on("now", "click", () => setHour(null));
  on("new-only", "change", refresh);
  on("near", "click", () => setNear(map.selected));
  on("anywhere", "click", () => setNear(null));
  on("check-in", "click", checkIn);
  on("undo", "click", undo);
  on("close", "click", () => choose(null));
  on("place", "keydown", ({ key }) => key === "Escape" && choose(null));
  on("search", "input", search);
  on("finder", "keydown", async (event) => {
    const stops = [byId("search"), ...byId("found").querySelectorAll("button")];
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) {
      event.preventDefault();
      stops[stops.indexOf(event.target) + move]?.focus();
    } else if (event.key === "Escape") {
      endSearch().focus();
    } else if (event.key === "Enter" && event.target === byId("search")) {
      event.preventDefault();
      await search();
      byId("found").querySelector("button")?.click();
    }
  });
  for (const list of ["picks", "found"]) {
    on(list, "click", ({ target }) => {
      const button = target.closest("button");
      if (button) choose(atlas.byId.get(button.dataset.id), list === "found" ? endSearch() : button);
    });
  }
  on("server", "change", async ({ target }) => {
    target.setAttribute("aria-busy", "true");
    await call("server", { on: target.checked }).finally(() => target.removeAttribute("aria-busy"));
    await poll();
  });
}

function endSearch() {
  byId("search").value = "";
  byId("found").hidden = true;
  return byId("search");
}

async function open() {
  atlas = new Atlas(await call("atlas"));
  map = new PlaceMap(byId("map"), atlas);
  secrets = new Secrets(atlas);
  document.title = `DecKG · ${atlas.city}`;
  byId("city").textContent = atlas.city;
  if (town) {
    [who, hour] = [town.survey.residents[0].name, 12];
    byId("hour").value = hour;
    byId("device-title").textContent = "Resident";
    byId("generated").textContent = town.generated_places ? "Generated places and residents" : "Generated residents";
    for (const id of ["generated", "server-switch", "resident", "town"]) byId(id).hidden = false;
  }
  listen();
}

const poll = latest(async () => {
  town = await call("town");
  if (town && !town.survey.residents.length) {
    byId("waiting-title").textContent = "Building the town";
    byId("waiting-detail").textContent = `The server is pretraining on the catalogue, with no check-ins. Then ${town.size} devices join it.`;
    return;
  }
  if (!atlas) await open();
  if (town) {
    const known = new Set([...byId("resident").options].map((option) => option.value));
    for (const { name } of town.survey.residents) if (!known.has(name)) byId("resident").add(new Option(name));
    if (!byId("server").hasAttribute("aria-busy")) byId("server").checked = town.server;
    byId("server-state").textContent = town.server ? "on" : "off";
  }
  await refresh();
  byId("waiting").hidden = true;
  document.querySelector("main").hidden = false;
});

for (;;) {
  if (!document.hidden) await poll().then(() => complain(null), complain);
  await new Promise((resolve) => setTimeout(resolve, town ? POLL_MS : 5 * POLL_MS));
}
