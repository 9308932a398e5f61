// The lists of markers and of events, and the buttons that filter the second.

import { byId, clock, describeEvent, fill, kindName, period } from "./format.js";

const MOST_ROWS = { markers: 5000, events: 300 };

export class Lists {
  #model;
  #onSeek;
  #onChange;
  #listed = {}; // by id: the entries, and the index of the one that the file has reached

  constructor(model, { onSeek, onChange }) {
    [this.#model, this.#onSeek, this.#onChange] = [model, onSeek, onChange];
  }

  show() {
    const { log, update } = this.#model;
    byId("markers").parentElement.hidden = Boolean(update.review) && !log.markers.length;
    byId("events").parentElement.hidden = Boolean(update.review) && !log.counts.size;
    this.#list("markers", log.markers);
    this.#list("events", log.shown);
    const kinds = [...log.counts.keys()].sort();
    fill(byId("kinds"), kinds.map((kind) => [kindName(kind), ` ${log.counts.get(kind)}`]), ["button", "span", "small"]);
    kinds.forEach((kind, index) => {
      const button = byId("kinds").children[index];
      button.ariaPressed = String(!log.hidden.has(kind));
      button.onclick = () => {
        log.toggle(kind);
        this.#onChange();
      };
    });
  }

  // A run's newest entry comes first. A file's keep their order, are listed around its present, and lead to their frames.
  #list(id, entries) {
    const { review, states } = this.#model.update;
    const reached = review ? entries.findLastIndex(({ at }) => at <= review.t) : entries.length - 1;
    if (this.#listed[id]?.entries === entries && this.#listed[id].reached === reached) return;
    this.#listed[id] = { entries, reached };
    const first = Math.max(Math.min(reached - MOST_ROWS[id] / 2, entries.length - MOST_ROWS[id]), 0);
    const part = entries.slice(first, first + MOST_ROWS[id]);
    const rows = part.map((each) => [
      each.end_t == null ? clock(each.begin_t ?? each.t) : period(each.begin_t, each.end_t),
      describeEvent(each, states.length > 1),
    ]);
    const list = byId(id);
    fill(list, review ? rows : rows.reverse(), ["li", "time", review ? "button" : "span"]);
    if (!review) return;
    part.forEach(({ at }, index) => {
      list.children[index].onclick = () => this.#onSeek(at);
      list.children[index].ariaCurrent = first + index === reached ? "true" : null;
    });
    const row = list.children[Math.max(reached - first, 0)];
    const isSeen = row?.offsetTop >= list.scrollTop && row.offsetTop + row.offsetHeight <= list.scrollTop + list.clientHeight;
    if (row && !isSeen) list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
}
