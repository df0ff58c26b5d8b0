// What the device knows, beside what it has sent. The latter is read from its ledger.

import { byId, count, html, update } from "./dom.js";
import { PlaceMap } from "./map.js";

export class Secrets {
  constructor(atlas) {
    this.atlas = atlas;
    this.cards = [["knows", "visit", knows], ["server-saw", "decoy", serverSaw], ["neighbours-saw", "paired", neighboursSaw]]
      .map(([id, colour, tell]) => ({
        colour,
        tell,
        list: byId(id).querySelector("ul"),
        map: new PlaceMap(byId(id).querySelector("canvas"), atlas, { small: true }),
      }));
  }

  /** `nameOf` gives the owner of a device, where that is known. */
  show(view, nameOf) {
    for (const { colour, tell, list, map } of this.cards) {
      const { ids, lines } = tell(view, this.atlas, nameOf);
      map.show([{ places: this.atlas.find(ids), colour, radius: () => 2.4 }]);
      update(list, lines.filter(Boolean).map(([lead, rest]) => html("li", {}, html("b", {}, lead), rest)));
    }
  }
}

const sent = (privacy, kind) => privacy.messages.filter((message) => message.kind === kind);

/** A line about the masked inputs that went to the server, or else to devices; 0 if there were none. */
function maskedInputs(privacy, toServer) {
  const inputs = sent(privacy, "tally").filter(({ recipient }) => (recipient === "the server") === toServer).length;
  return inputs && [count(inputs, "masked input"), ", readable only as a circle's noisy total."];
}

function knows({ status, visits, privacy }, atlas) {
  const ids = Object.keys(visits).sort((a, b) => visits[b] - visits[a]);
  const [favourite] = atlas.find(ids);
  const kept = new Set([...privacy.sensitive, ...privacy.hidden]).size;
  return {
    ids,
    lines: [
      status.check_ins
        ? [count(status.check_ins, "check-in"), ` at ${count(status.own_places, "place")}, and when.`]
        : ["No check-in", " yet. Search for a place, or choose one on the map."],
      favourite && [favourite.name, ` is the most visited, with ${count(visits[favourite.id], "visit")}.`],
      kept && [count(kept, "sensitive or hidden place"), ", which nothing that it sends depends on."],
      [`ε ${privacy.epsilon_spent} of ${privacy.epsilon_limit}`, ` is the most that a place has paid${privacy.confidants.length ? ", apart from pairing" : ""}.`],
    ],
  };
}

function serverSaw({ privacy, visits }) {
  const syncs = sent(privacy, "sync");
  if (!syncs.length) return { ids: [], lines: [["Nothing", " about the history: this device has never synced."]] };
  const ids = syncs.flatMap((sync) => sync.decoys);
  const hits = ids.filter((id) => Object.hasOwn(visits, id)).length;
  return {
    ids,
    lines: [
      [count(ids.length, "decoy"), `, of which ${hits} fell on a visited place. It is not told which.`],
      ["A noisy vote", ` for ${syncs.at(-1).district}.`],
      maskedInputs(privacy, true),
      ["No check-in", ", time or position."],
    ],
  };
}

function neighboursSaw({ privacy, peers }, atlas, nameOf) {
  const reached = peers.filter((peer) => peer.address).length;
  return {
    ids: privacy.confidants.flatMap((confidant) => confidant.places),
    lines: [
      [count(reached, "device"), " in reach. Meeting shows a name, and no place."],
      maskedInputs(privacy, false) || ["No masked input", ": it has been in no circle of theirs."],
      ...privacy.confidants.map(({ name, places }) => [
        nameOf(name),
        `, paired by consent, can read ${count(places.length, "place")} in its gradients.`,
      ]),
      !privacy.confidants.length && ["No gradient", ": only a paired device gets one."],
    ],
  };
}
