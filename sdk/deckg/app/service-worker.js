// Open the app from the phone's own copy, which is renewed whenever the device is within reach.

const CACHE = `deckg/app${new URL(registration.scope).pathname}`;
const RENEW_AFTER = 5000; // milliseconds, by when the page has loaded its modules from the one copy
const FILES = [
  "./", "actions.js", "api.js", "asking.js", "icon.png", "icon.svg", "loading.js", "main.js", "manifest.json",
  "map/map.js", "map/pins.js", "map/streets.js", "memory.js", "outbox.js", "state.js", "styles/layout.css",
  "styles/lists.css", "styles/map.css", "styles/theme.css", "vendor/leaflet/leaflet.css",
  "vendor/leaflet/leaflet.js", "vendor/lit-html/directive-helpers.js", "vendor/lit-html/directive.js",
  "vendor/lit-html/directives/repeat.js", "vendor/lit-html/lit-html.js", "vendor/lucide/icons.js",
  "views/controls.js", "views/device.js", "views/dialogs.js", "views/history.js", "views/importing.js",
  "views/picks.js", "views/place.js", "views/privacy.js", "views/saved.js", "views/shell.js", "words.js",
];

/** All of the files or none, so that modules of two releases never meet. */
const renew = async () => (await caches.open(CACHE)).addAll(FILES);

addEventListener("install", (event) => event.waitUntil(renew().then(() => skipWaiting())));
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  if (event.request.method !== "GET") return;
  event.respondWith(caches.match(event.request, { cacheName: CACHE }).then((kept) => kept ?? fetch(event.request)));
  if (event.request.mode === "navigate") {
    event.waitUntil(new Promise((wake) => setTimeout(wake, RENEW_AFTER)).then(renew).catch(console.warn));
  }
});
