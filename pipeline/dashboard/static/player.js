// Playing, stepping and seeking in a file. The page keeps the clock, and asks for the frame of each moment.

import { byId, clock, digitsWithin, setText } from "./format.js";
import { isListed } from "./log.js";
import { recall, remember } from "./memory.js";
import { Timeline } from "./timeline.js";

const JUMP_S = 5;
const LONGEST_TICK_S = 0.5; // a hidden tab gets no ticks, and goes on from where it was
// The keys that go back and on, and what they stop at.
const STOPS = {
  "[]": ({ log }) => log.markers,
  ",.": ({ log }) => log.shown,
  "<>": ({ log, slot }) => log.flags.filter((each) => each.slot === slot && isListed(each)),
};

export class Player {
  isPlaying = false;
  #send;
  #onChange;
  #model;
  #t = null; // where it has been told to go, while it plays or until it gets there
  #tick;
  #timeline = new Timeline({ onSeek: (t, stops) => this.seek(t, stops), onChange: () => this.#onChange() });

  constructor(model, send, onChange) {
    [this.#model, this.#send, this.#onChange] = [model, send, onChange];
    const speed = byId("speed");
    const faster = (by) => (speed.selectedIndex = Math.min(Math.max(speed.selectedIndex + by, 0), speed.length - 1));
    const actions = {
      " ": () => this.#toggle(),
      ArrowLeft: ({ shiftKey }) => (shiftKey ? this.seek(this.#now - JUMP_S) : this.#step(-1)),
      ArrowRight: ({ shiftKey }) => (shiftKey ? this.seek(this.#now + JUMP_S) : this.#step(1)),
      Home: () => this.seek(this.#review.begin, true),
      End: () => this.seek(this.#review.end + 1, true),
      i: () => this.#timeline.zoom(2, this.#now),
      o: () => this.#timeline.zoom(1 / 2, this.#now),
      0: () => this.#timeline.zoom(0, this.#now),
      "-": () => faster(-1),
      "+": () => faster(1),
      "=": () => faster(1),
    };
    for (const [[back, on], stops] of Object.entries(STOPS)) {
      actions[back] = () => this.#goTo(stops(model).findLast(({ at }) => at < this.#now));
      actions[on] = () => this.#goTo(stops(model).find(({ at }) => at > this.#now));
    }
    for (const button of byId("player").querySelectorAll("[data-key]")) button.onclick = () => actions[button.dataset.key]({});
    addEventListener("keydown", (event) => {
      const { key, target, metaKey, ctrlKey, altKey } = event;
      const isTaken = event.defaultPrevented || target.matches("input, select") || (key === " " && target.matches(":is(button, summary):focus-visible"));
      if (!this.#review || !model.isConnected || !actions[key] || isTaken || metaKey || ctrlKey !== altKey) return;
      event.preventDefault();
      actions[key](event);
    });
    // A button that was clicked would otherwise take the space bar.
    addEventListener("click", ({ target, detail }) => this.#review && detail && target.closest("button")?.blur());
    speed.onchange = () => speed.blur();
  }

  get #review() {
    return this.#model.update?.review;
  }

  get #now() {
    return this.#t ?? this.#review.t;
  }

  // After a reload. It is asked before the first update, so that no other frame shows.
  resume() {
    if (recall("t") !== null) this.#send({ command: "seek", t: recall("t") });
  }

  show() {
    const review = this.#review;
    byId("player").hidden = !review;
    if (!review) return;
    byId("player").firstElementChild.disabled = !this.#model.isConnected;
    if (!this.#model.isConnected || (review.is_last && this.#t >= review.t)) this.#pause();
    if (!this.isPlaying && review.t === this.#t) this.#t = null;
    remember("t", review.t);
    setText(byId("play"), this.isPlaying ? "Pause" : "Play");
    const digits = digitsWithin(review.begin, review.end, 2);
    setText(byId("time"), `${clock(review.t, digits)} of ${clock(review.end, digits)}`);
    const { markers, shown, flags } = this.#model.log;
    for (const [id, stops] of Object.entries({ markers, events: shown, flags })) byId(`to-${id}`).hidden = !stops.length;
    this.#timeline.draw(this.#model);
  }

  seek(t, stops = false) {
    if (stops) this.#pause();
    this.#t = Math.min(Math.max(t, this.#review.begin), this.#review.end + 1);
    this.#send({ command: "seek", t: this.#t });
    this.#onChange();
  }

  #goTo(event) {
    if (event) this.seek(event.at, true);
  }

  #step(by) {
    this.#pause();
    this.#t = null;
    this.#send({ command: "step", by });
    this.#onChange();
  }

  #pause() {
    this.isPlaying = false;
    cancelAnimationFrame(this.#tick);
  }

  #toggle() {
    const review = this.#review;
    if (this.isPlaying) return this.seek(review.t, true); // on the frame that is seen
    this.#t = review.is_last && this.#now >= review.t ? review.begin : this.#now;
    this.isPlaying = true;
    let before;
    const tick = (ms) => {
      this.#t += Math.min((ms - (before ?? ms)) / 1000, LONGEST_TICK_S) * Number(byId("speed").value);
      before = ms;
      this.#send({ command: "seek", t: this.#t });
      this.#tick = requestAnimationFrame(tick);
    };
    this.#tick = requestAnimationFrame(tick);
    this.#onChange();
  }
}
