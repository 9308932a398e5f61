// One card for each signal of the chosen slot.

import { byId, element, fill, number, quantity, setText } from "./format.js";
import { FLAGS, REASONS } from "./legend.js";
import { drawCircle, drawHistory } from "./plots.js";

class Card {
  #signal = { channels: [], units: [] };

  constructor(name) {
    this.name = name;
    this.node = byId("signal").content.firstElementChild.cloneNode(true);
    this.node.dataset.signal = name;
    this.#part(".unfold").onclick = ({ target }) => {
      target.ariaExpanded = String(this.#part(".modes").hidden);
      this.#part(".modes").hidden = !this.#part(".modes").hidden;
    };
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  describe({ state, update, systems }) {
    const estimate = state.dynamics[this.name];
    // A run of 0.1.0 names its channels only while it has an estimate.
    this.#signal = update.status.signals?.[this.name] ?? systems[this.name] ?? this.#signal;
    const { channels, units, highpass_hz } = this.#signal;
    const { flag, reason, frequency_hz, decay_per_s: decay, damping_ratio, driven, modes } = estimate;
    this.node.style.setProperty("--flag", FLAGS[flag].colour);
    this.node.style.setProperty("--channels", channels.length);
    const rate = decay == null ? "" : `${decay < -0.005 ? "growth" : "decay"} ${number(Math.abs(decay), 2, "/s")}`;
    const texts = {
      h2: update.states.length > 1 ? `${this.name} · slot ${state.slot}` : this.name,
      ".flag": `${FLAGS[flag].mark} ${flag}`,
      ".meaning": REASONS[reason] ?? reason ?? FLAGS[flag].meaning,
      ".filter": highpass_hz ? `filtered: above ${highpass_hz} Hz only` : "",
      ".frequency": frequency_hz == null ? "" : number(frequency_hz, 2, " Hz"),
      ".decay": driven ? `driven, damping ${number(damping_ratio, 3)}` : rate,
      ".unfold": modes?.length ? `${modes.length} mode${modes.length > 1 ? "s" : ""}` : "no mode",
    };
    for (const [selector, text] of Object.entries(texts)) setText(this.#part(selector), text);
    this.#part(".unfold").hidden = !modes?.length && this.#part(".modes").hidden;
    const values = channels.map((name, index) => [name, quantity(estimate.state?.[index], units[index])]);
    fill(this.#part(".legend"), values, ["div", "dt", "dd"]);
    const unit = new Set(units).size === 1 ? units[0] : "";
    const rows = (modes ?? []).map((mode) => [
      number(mode.frequency_hz, 2, " Hz"),
      number(mode.decay_per_s, 2, "/s"),
      number(mode.damping_ratio, 3),
      quantity(mode.amplitude, unit),
    ]);
    fill(this.#part("tbody"), rows, ["tr", "td", "td", "td", "td"]);
    drawCircle(this.#part(".circle canvas"), systems[this.name], flag);
  }

  plot({ state, update, markers }, samples) {
    const estimate = state.dynamics[this.name];
    if (!estimate) return;
    const own = samples.map(({ t, frame, track, signals }) => {
      const [flag, values] = signals[this.name] ?? ["undetermined", null];
      return { t, frame, track, flag, values };
    });
    const scene = { now: state.t, span: update.span_s, samples: own, markers, estimate, signal: this.#signal };
    drawHistory(this.#part(".plot canvas"), scene);
  }
}

export class Signals {
  #cards = new Map();

  constructor() {
    for (const [flag, { colour, height }] of Object.entries(FLAGS)) {
      const swatch = element("i");
      Object.assign(swatch.style, { background: colour, height: `max(${height}em, 1px)` });
      byId("flags").append(element("span", swatch, flag));
    }
  }

  describe(model) {
    const names = Object.keys(model.state?.dynamics ?? {});
    if (names.join("\n") !== [...this.#cards.keys()].join("\n")) {
      this.#cards = new Map(names.map((name) => [name, this.#cards.get(name) ?? new Card(name)]));
      byId("signals").replaceChildren(...[...this.#cards.values()].map((card) => card.node));
    }
    byId("key").hidden = !names.length;
    for (const card of this.#cards.values()) card.describe(model);
  }

  plot(model) {
    if (!model.state) return;
    const samples = model.samples.filter((sample) => sample.slot === model.slot);
    for (const card of this.#cards.values()) card.plot(model, samples);
  }
}
