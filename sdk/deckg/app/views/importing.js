// Bring in a history from another app's file.

import { changed } from "../actions.js";
import { upload } from "../api.js";
import { set } from "../state.js";
import { html } from "../vendor/lit-html/lit-html.js";
import { count } from "../words.js";
import { field, options } from "./controls.js";
import { askFor } from "./dialogs.js";

const DATE_ORDERS = [["", "Tell from the file"], ["true", "3 April"], ["false", "March 4"]];

export function askForFile() {
  const fields = html`
    <p>Choose an export from Google Timeline or Swarm, a GPS track, or a table of visits. It goes to your device and
      nowhere else, and visits that are there already count once.</p>
    <label class="field">File<input type="file" name="file" required></label>
    <details>
      <summary>If it is a table</summary>
      <label class="field">03/04 means<select name="day_first">${options(DATE_ORDERS, "")}</select></label>
      ${field("Time zone, such as Europe/Helsinki", "time_zone", { required: false })}
      ${field("Whose rows to take", "person", { required: false })}
      ${field("A column to use, such as time=Arrived", "column", { required: false })}
    </details>`;
  askFor("Import a history", fields, "Import", importFile);
}

async function importFile({ file, ...choices }) {
  set({ importing: file.name });
  try {
    const chosen = Object.fromEntries(Object.entries(choices).filter(([, value]) => value));
    await changed(summary(await upload("import_history", file, chosen)));
  } finally {
    set({ importing: null });
  }
}

function summary({ read, added, doubtful, by_position, elsewhere, forgotten }) {
  const sentences = [
    [1, `Added ${count(added, "visit")}.`],
    [read - added - forgotten, "Already there:"],
    [doubtful + by_position, "To confirm:"],
    [elsewhere, "At no listed place:"],
    [forgotten, "Left out as forgotten:"],
  ];
  return sentences.filter(([n]) => n > 0).map(([n, text], i) => (i ? `${text} ${n.toLocaleString("en")}.` : text)).join(" ");
}
