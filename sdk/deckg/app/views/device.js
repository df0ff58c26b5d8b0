// The device itself: its city, the devices that it is paired with, and its circles.

import { changed } from "../actions.js";
import { call, connect } from "../api.js";
import { refreshQuietly } from "../loading.js";
import { set, state } from "../state.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { count, moment } from "../words.js";
import { button, field, form, needsDevice } from "./controls.js";
import { askFor, confirm } from "./dialogs.js";

const OFFER_LASTS = 600_000; // milliseconds
const PAIRING = `Paired devices show each other which places their owners go to, but for hidden and sensitive ones.
  Pair only with someone you trust. You then get ideas from each other, and picks for the two of you.`;

/** An action that calls the device and says what it has done. */
const order = (operation, fields, text) => async () => {
  await call(operation, fields);
  await changed(text);
};

export function device() {
  return html`
    <header class="title"><h1>Your device</h1></header>
    ${state.circles ? [city(state.status), pairing(state.status), circles(state.circles)] : needsDevice()}`;
}

const city = ({ city: name, places, check_ins, own_places, name: deviceName, revoked, last_sync }) => html`
  <div class="box">
    <h2 dir="auto">${name}</h2>
    <p>It knows ${count(places, "place")}, and ${count(check_ins, "visit")} of yours to ${own_places} of them.</p>
    ${revoked ? html`<p class="error">The city has shut this device out. It still recommends, but on its own.</p>` : nothing}
    ${deviceName
      ? html`<p class="muted">Other devices know it as <b>${deviceName}</b>.
          ${last_sync ? `It last asked the city's server for data: ${moment(last_sync)}.` : ""}</p>`
      : html`<p class="muted">It works alone. To learn from other devices, join with a link from whoever runs the city's guide.</p>${joinForm()}`}
  </div>`;

function pairing({ name }) {
  if (!name) return nothing;
  const unpair = (peer) => () =>
    confirm(`Unpair from ${peer}?`, "Your device drops what it learned from it. The other may keep what it has seen.",
      "Unpair", order("unpair", { name: peer }, `Unpaired from ${peer}.`));
  const row = (peer) => html`
    <li><span>${peer.name} <span class="muted">${peer.address ? "within reach" : "out of reach"}</span></span>
      ${button("Unpair", unpair(peer.name), { kind: "link" })}</li>`;
  return html`
    <h2 class="heading">Pairing</h2>
    <div class="box">
      <p>${PAIRING}</p>
      <ul class="pairs">${state.peers.filter((peer) => peer.paired).map(row)}</ul>
      ${state.offer && html`
        <p role="status">The other owner enters these within ten minutes:
          <span class="code">${state.offer.name}</span><span class="code">${state.offer.code}</span></p>`}
      <div class="actions">${button("Show a code", offer, { kind: "grow" })}${button("Enter a code", accept, { kind: "grow" })}</div>
    </div>`;
}

async function offer() {
  const known = state.peers.filter((peer) => peer.paired).map((peer) => peer.name);
  set({ offer: await call("offer_pairing") });
  awaitPartner(state.offer, known, Date.now() + OFFER_LASTS);
}

async function awaitPartner(made, known, until) {
  let partner;
  while (!partner && state.offer === made && Date.now() < until) {
    await new Promise((wake) => setTimeout(wake, 2000));
    partner = (await call("peers").catch(() => [])).find((peer) => peer.paired && !known.includes(peer.name));
  }
  if (state.offer === made) set({ offer: null });
  if (partner) await changed(`Paired with ${partner.name}.`);
}

function accept() {
  const fields = html`${field("The other device's name", "name")}${field("Its code", "code")}`;
  askFor("Pair with a device", fields, "Pair", ({ name, code }) =>
    order("pair", { name: name.trim(), code: code.trim() }, `Paired with ${name}.`)());
}

function circles({ minimum, networks, rounds, tallies }) {
  if (!state.status.name) return nothing;
  return html`
    <h2 class="heading">Learning from the city</h2>
    <div class="box">
      <p>A circle is a group of at least ${minimum} devices that count the visitors of each place together, without
        showing each other their places. The result is a tally, and it improves everyone's picks.</p>
      <p>Your device has been in ${count(rounds, "circle")}, and holds ${count(tallies, "tally", "tallies")}.</p>
      <p class="muted">Circles form through the city's server. They can also form on your device's own network, and the
        server then learns which devices share it.</p>
      ${networks.length
        ? button("Stop circles on its network", order("withdraw_network", {}, "Circles now form only through the server."))
        : button("Allow circles on its network", order("approve_network", {}, "Circles may now form on this network."))}
    </div>`;
}

function joinForm() {
  const join = ({ link }) => order("join", { link: link.trim() }, "Your device has joined its city.")();
  return form(join, html`${field("The city's link", "link", { max: 2000 })}<button class="primary">Join</button>`, "inline");
}

export const withoutCity = () => html`
  <div class="welcome">
    <img src="icon.svg" alt="" width="64" height="64">
    <h1>Choose your city</h1>
    <p>Your device has no places yet. Paste the link that you got from whoever runs your city's guide.</p>
    ${joinForm()}
  </div>`;

export function notConnected() {
  const useLink = async ({ link }) => {
    await connect(link);
    set({ notice: null });
    await refreshQuietly();
  };
  return html`
    <div class="welcome">
      <img src="icon.svg" alt="" width="64" height="64">
      <h1>Connect to your device</h1>
      <p>On your device, run <code>deckg connect phone</code>. Scan the code that it shows, or paste its link here.
        A link works once.</p>
      ${form(useLink, html`${field("The link", "link", { max: 2000 })}<button class="primary">Connect</button>`, "inline")}
    </div>`;
}
