// The town's page: the story, what it does to one resident's picks, and that resident's phone.

import { html, nothing, render, svg } from "../app/vendor/lit-html/lit-html.js";

const EVERY = 1000; // milliseconds between looks at the town
const RADIUS = 86;

let town = null;
let chosen = null; // a resident's name
let hasStopped = false;

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const resident = () => town?.survey.residents.find(({ name }) => name === chosen) ?? town?.survey.residents[0];
const draw = () => render(page(), document.body);

async function call(name, fields = {}) {
  const reply = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(fields) });
  if (!reply.ok) throw new Error((await reply.json()).message);
  return reply.json();
}

async function look() {
  const before = JSON.stringify(resident());
  try {
    [town, hasStopped] = [await call("town"), false];
  } catch {
    hasStopped = true;
  }
  // The app asks its device again whenever it is back online.
  if (JSON.stringify(resident()) !== before) document.querySelector("iframe")?.contentWindow.dispatchEvent(new Event("online"));
  draw();
}

function choose(name) {
  chosen = name;
  draw();
}

const page = () => html`
  <main>
    <section class="story">
      <h1>Better picks together, without sharing where you go</h1>
      <p class="muted">Each resident has a device at home that knows where they go. The devices are real, and run on this
        machine. ${town?.generated_places ? "The town and its residents are" : "The residents are"} generated.</p>
      ${hasStopped ? html`<p class="warning" role="alert">The demo has stopped. Run <code>deckg-demo</code> again.</p>` : nothing}
      ${town && story()}
    </section>
    ${resident() ? outcome(resident()) : html`<p class="muted" role="status">Building the town…</p>`}
    ${resident() && phone(resident())}
  </main>`;

function story() {
  const running = town.steps.find(({ started, ended }) => started && !ended);
  const next = town.built && !running && town.steps.find(({ started }) => !started);
  const isOver = town.steps.every(({ ended }) => ended);
  const switchServer = ({ target }) => call("server", { on: target.checked }).finally(look);
  return html`
    <ol>${town.steps.map(step)}</ol>
    <div class="controls">
      <button class="primary" aria-disabled=${!next} @click=${() => next && call("next").then(look)}>
        ${next ? `Next: ${next.title}` : isOver ? "That is the whole story" : running?.needs_server ? "Waiting" : "Working…"}
      </button>
      <label><input type="checkbox" role="switch" .checked=${town.server} ?disabled=${!town.built} @change=${switchServer}> Server</label>
    </div>
    <p class=${running?.needs_server ? "warning" : "muted"} role="status">${aboutServer(running)}</p>`;
}

function aboutServer(running) {
  if (running?.needs_server) return "The server is off, and devices need it to join. Switch it on to let the rest in.";
  if (!town.steps[0].ended) return "";
  return town.server ? "Only joining needs the server. Try switching it off." : "The server is off, and the town does without it.";
}

const step = ({ title, detail, total, done, started, ended }) => html`
  <li class=${ended ? "done" : started ? "running" : "later"}>
    <b>${title}</b><span class="muted">${started ? `${done} of ${total}` : ""}</span>
    ${started ? html`<p>${detail}</p>` : nothing}
  </li>`;

function outcome({ name, alone, now }) {
  const isNew = ({ id }) => !alone.some((guess) => guess.id === id);
  const row = (guess) => html`
    <li class=${isNew(guess) ? "fresh" : ""}>
      <b dir="auto">${guess.name}${guess.right ? html` <span class="right" role="img" aria-label="goes there later">✓</span>` : nothing}</b>
      <span class="muted">${guess.reason}</span>
    </li>`;
  const learned = resident().has_tally || resident().paired;
  return html`
    <section class="outcome">
      <div class="town">${ring()}${score()}</div>
      <h2>New places for ${name}</h2>
      <div class="lists">
        <div><h3>Alone</h3><ol id="alone">${alone.map(row)}</ol></div>
        <div>
          <h3>${resident().has_tally ? "With the tally" : learned ? "With a friend" : "With the town's help"}</h3>
          ${learned ? html`<ol id="now">${now.map(row)}</ol>` : html`<p class="muted">Go on with the story to see them change.</p>`}
        </div>
      </div>
      <p class="muted"><span class="right">✓</span> ${name} goes there later, which no device is told.
        ${learned ? "Shaded picks are new. " : ""}Closed places count too.</p>
    </section>`;
}

function score() {
  const { alone, now } = town.survey;
  if (alone === null) return nothing;
  const bar = (label, id, value) => html`
    <p class="bar"><span>${label}</span><b id=${id}>${percent(value)}</b>
      <svg viewBox="0 0 100 5" preserveAspectRatio="none" aria-hidden="true" class=${id}>
        <rect width=${(100 * value) / Math.max(2 * alone, now, 0.01)} height="5" />
      </svg></p>`;
  return html`
    <div class="score">
      <h2>How often the picks are right</h2>
      <p class="muted">Of the new places that residents visit later, the share that is among their 20 best picks.</p>
      ${bar("Alone", "score-alone", alone)}${bar("Now", "score-now", now)}
    </div>`;
}

function ring() {
  const { residents } = town.survey;
  const at = (i) => [Math.sin, (angle) => -Math.cos(angle)].map((f) => RADIUS * f((2 * Math.PI * i) / town.size));
  const couple = residents.flatMap(({ paired }, i) => (paired ? [at(i)] : []));
  const spoke = ({ contributed }, i) => (contributed ? svg`<path class="spoke" d="M0,0 L${at(i).join()}" />` : nothing);
  const dot = ({ name, online, has_tally }, i) => svg`
    <circle class="dot ${online ? "online" : ""} ${has_tally ? "tally" : ""}" cx=${at(i)[0]} cy=${at(i)[1]}
      r=${name === resident().name ? 9 : 5.5} @click=${() => choose(name)}><title>${name}</title></circle>`;
  const holders = residents.filter(({ has_tally }) => has_tally).length;
  const middle = holders ? `${holders} have the tally` : `${residents.length} devices`;
  return html`
    <svg id="ring" viewBox="-100 -100 200 200" role="img" aria-label=${middle}>
      ${residents.map(spoke)}
      <circle class="hub" r="56" /><text>${middle}</text>
      ${couple.length === 2 ? svg`<path class="paired" d="M${couple[0].join()} Q0,0 ${couple[1].join()}" />` : nothing}
      ${residents.map(dot)}
    </svg>`;
}

const phone = ({ name }) => html`
  <section class="phone">
    <label>The phone of
      <select @change=${({ target }) => choose(target.value)}>
        ${town.survey.residents.map((one) => html`
          <option value=${one.name} .selected=${one.name === name}>${one.name}${one.paired ? " (paired)" : ""}</option>`)}
      </select>
    </label>
    <iframe title="The app on ${name}'s phone" src="residents/${name}/"></iframe>
    <p class="muted">Its Privacy tab lists all that has left the device.</p>
  </section>`;

draw();
for (;;) {
  await look();
  await new Promise((wake) => setTimeout(wake, EVERY));
}
