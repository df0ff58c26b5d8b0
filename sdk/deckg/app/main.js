// Start the app: connect, draw, and keep up with the device.

import { connect } from "./api.js";
import { refreshQuietly } from "./loading.js";
import { showMap } from "./map/map.js";
import { recall } from "./memory.js";
import { set, state, watch } from "./state.js";
import { render } from "./vendor/lit-html/lit-html.js";
import { showDialog } from "./views/dialogs.js";
import { shell } from "./views/shell.js";

const EVERY = 30_000; // milliseconds between refreshes

function draw() {
  render(shell(), document.body);
  showDialog();
  showMap();
}

/** The code is in the link's fragment, which a browser sends nowhere. */
async function start() {
  const code = location.hash;
  history.replaceState({ tab: state.tab }, "", location.pathname);
  if (code) {
    await connect(code).catch((error) => recall("token") || set({ notice: { text: error.message, isError: true } }));
  }
  await refreshQuietly();
}

const keepUp = () => document.hidden || refreshQuietly();

watch(draw);
draw();
start();
setInterval(keepUp, EVERY);
for (const type of ["online", "visibilitychange"]) addEventListener(type, keepUp);
addEventListener("hashchange", start);
addEventListener("popstate", (event) => event.state && set({ tab: event.state.tab, opened: null, dialog: null }));
// A held key presses a button once.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

// In a frame, as in the demo, there is nothing to install. A browser that distrusts the certificate refuses.
if (self === top) navigator.serviceWorker?.register("service-worker.js").catch(console.warn);
