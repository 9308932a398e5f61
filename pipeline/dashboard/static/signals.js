// One card for each signal of the chosen slot.

import { CHANNEL_COLOURS, byId, element, number, setText } from "./format.js";
import { FLAGS } from "./legend.js";
import { CirclePlot, HistoryPlot, PAST_S } from "./plots.js";

const UNITS = { px: [1, " px"], mm: [2, " mm"], deg: [1, "°"] };
// Numbers that change faster cannot be read. Plots take turns, so that the picture keeps the camera's rate
// however many there are, even with no graphics card.
const SLOW_PERIOD_MS = 330;
const PLOTS_A_FRAME = 2;

class Card {
  #system = null;
  #slowAt = 0;
  isVisible = true;
  plottedAt = 0;

  constructor(name) {
    this.node = byId("signal").content.firstElementChild.cloneNode(true);
    this.node.dataset.signal = name;
    this.part("h2").textContent = name;
    byId("signals").append(this.node);
    this.history = new HistoryPlot(this.part(".plot"));
    this.circle = new CirclePlot(this.part(".circle"));
    this.watcher = new IntersectionObserver((entries) => (this.isVisible = entries.at(-1).isIntersecting));
    this.watcher.observe(this.node);
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  plot(samples, estimate) {
    this.plottedAt = performance.now();
    if (samples.length) this.history.update(samples, estimate, this.#system);
  }

  describe(estimate, system) {
    this.#system = system ?? this.#system; // names and units outlast a lost target
    if (this.node.dataset.flag === estimate.flag && performance.now() - this.#slowAt < SLOW_PERIOD_MS) return;
    this.#slowAt = performance.now();
    const { mark, meaning, colour } = FLAGS[estimate.flag];
    const decay = estimate.decay_per_s;
    this.node.dataset.flag = estimate.flag;
    this.node.style.setProperty("--flag", colour);
    setText(this.part(".flag"), `${mark} ${estimate.flag}`);
    setText(this.part(".meaning"), meaning);
    setText(this.part(".frequency"), number(estimate.frequency_hz, 2, " Hz"));
    setText(this.part(".trend"), decay < -0.005 ? "growth" : "decay");
    setText(this.part(".decay"), number(decay && Math.abs(decay), 2, " /s"));
    if (!this.isVisible) return;
    this.circle.update(system, estimate.flag);
    const entries = (this.#system?.channels ?? []).map((name, index) => {
      const value = number(estimate.state?.[index], ...(UNITS[this.#system.units[index]] ?? [2]));
      const entry = element("li", `${name} ${value}`);
      entry.style.color = CHANNEL_COLOURS[index % CHANNEL_COLOURS.length];
      return entry;
    });
    this.part(".legend").replaceChildren(...entries);
  }

  remove() {
    this.watcher.disconnect();
    this.history.remove();
    this.circle.remove();
    this.node.remove();
  }
}

export class Signals {
  #cards = new Map();
  #samples = [];

  clear() {
    this.#samples = [];
  }

  add(samples) {
    const all = this.#samples.concat(samples);
    this.#samples = all.filter((sample) => sample.t >= all.at(-1).t - PAST_S);
  }

  show(state, systems, isFinal) {
    for (const [name, card] of this.#cards) {
      if (!(name in state.dynamics)) {
        card.remove();
        this.#cards.delete(name);
      }
    }
    const own = this.#samples.filter((sample) => sample.slot === state.slot);
    for (const [name, estimate] of Object.entries(state.dynamics)) {
      if (!this.#cards.has(name)) this.#cards.set(name, new Card(name));
      this.#cards.get(name).describe(estimate, systems?.[name]);
    }
    const due = [...this.#cards].filter(([, card]) => card.isVisible).sort((a, b) => a[1].plottedAt - b[1].plottedAt);
    for (const [name, card] of isFinal ? due : due.slice(0, PLOTS_A_FRAME)) {
      const samples = own.map(({ t, frame, signals }) => {
        const [flag, state] = signals[name] ?? ["undetermined", null];
        return { t, frame, flag, state };
      });
      card.plot(samples, state.dynamics[name]);
    }
    byId("signals").style.setProperty("--count", this.#cards.size);
  }
}
