// One card for each signal of the chosen slot.

import { remInPixels } from "./canvas.js";
import { byId, dampingOf, element, figures, fill, measured, quantity, setText, suffix } from "./format.js";
import { FLAGS, REASONS } from "./legend.js";
import { drawCircle, drawHistory } from "./plots.js";
import { isFound } from "./status.js";

const ROOM_TO_UNFOLD = 18; // of the window's height for each card, in rem

// It is called growth only if the error cannot explain it.
function rateOf({ decay_per_s: decay, decay_se: error }) {
  if (decay == null) return "";
  return decay < -2 * error ? `growth ${measured(-decay, error, " /s")}` : `decay ${measured(decay, error, " /s")}`;
}

class Card {
  #signal = { channels: [], units: [] };
  #isWantedOpen = null; // until the user says

  constructor(name) {
    this.name = name;
    this.node = byId("signal").content.firstElementChild.cloneNode(true);
    this.node.dataset.signal = name;
    this.#part(".unfold").onclick = () => this.#unfold((this.#isWantedOpen = this.#part(".modes").hidden));
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #unfold(isOpen) {
    this.#part(".unfold").ariaExpanded = String(isOpen);
    this.#part(".modes").hidden = !isOpen;
  }

  describe({ state, update, systems }, { stale, hasRoom }) {
    const estimate = state.dynamics[this.name];
    // A run of 0.1.0 names its channels only while it has an estimate.
    this.#signal = update.status.signals?.[this.name] ?? systems[this.name] ?? this.#signal;
    const { channels, units, highpass_hz } = this.#signal;
    const { flag, reason, frequency_hz, driven, modes } = estimate;
    this.node.style.setProperty("--flag", FLAGS[flag].colour);
    this.node.style.setProperty("--channels", channels.length);
    this.node.classList.toggle("stale", stale);
    const nil = update.nil[state.slot]?.[this.name] ?? [];
    const isTelling = nil.length && (nil.length < channels.length || isFound(state));
    const texts = {
      h2: update.states.length > 1 ? `${this.name} · slot ${state.slot}` : this.name,
      ".flag": `${FLAGS[flag].mark} ${flag}`,
      ".as-of": stale ? `Not live: frame ${state.frame}` : "",
      ".meaning": isTelling ? `no value for ${nil.join(", ")}` : REASONS[reason] ?? reason ?? FLAGS[flag].meaning,
      ".filter": highpass_hz ? `filtered: above ${highpass_hz} Hz only` : "",
      ".frequency": frequency_hz == null ? "" : figures(frequency_hz, 3, " Hz"),
      ".decay": driven ? `driven, damping ${dampingOf(estimate)}` : rateOf(estimate),
      ".unfold": modes?.length ? `${modes.length} mode${modes.length > 1 ? "s" : ""}` : "no mode",
    };
    for (const [selector, text] of Object.entries(texts)) setText(this.#part(selector), text);
    this.#unfold(this.#isWantedOpen ?? (hasRoom && modes?.length > 0));
    this.#part(".unfold").hidden = !modes?.length && this.#part(".modes").hidden;
    const values = channels.map((name, index) => [name, quantity(estimate.state?.[index], units[index])]);
    fill(this.#part(".legend"), values, ["div", "dt", "dd"]);
    const unit = new Set(units).size === 1 ? units[0] : "";
    const rows = (modes ?? []).map((mode) => [
      figures(mode.frequency_hz, 3, " Hz"),
      measured(mode.decay_per_s, mode.decay_se, " /s"),
      dampingOf(mode),
      figures(mode.amplitude, 3, suffix(unit)),
    ]);
    fill(this.#part("tbody"), rows, ["tr", "td", "td", "td", "td"]);
    drawCircle(this.#part(".circle canvas"), systems[this.name], flag);
  }

  plot({ state, update, log }, samples) {
    const estimate = state.dynamics[this.name];
    if (!estimate) return;
    const whole = update.review?.end - update.review?.begin || Infinity; // a file may be shorter than a window
    const span = Math.min(update.spans[this.name] ?? update.span_s, whole);
    const own = samples.filter(({ t }) => t >= state.t - span).map(({ t, frame, track, signals }) => {
      const [flag, values] = signals[this.name] ?? ["undetermined", null];
      return { t, frame, track, flag, values };
    });
    const people = log.people.filter(({ slot }) => slot === state.slot).map(({ t, person }) => ({ t, name: `person ${person}` }));
    const markers = [...log.markers, ...people].filter(({ t }) => t >= state.t - span && t <= state.t).sort((a, b) => a.t - b.t);
    const scene = { now: state.t, span, samples: own, markers, estimate, signal: this.#signal };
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

  describe(model, { stale }) {
    const names = Object.keys(model.state?.dynamics ?? {});
    if (names.join("\n") !== [...this.#cards.keys()].join("\n")) {
      this.#cards = new Map(names.map((name) => [name, this.#cards.get(name) ?? new Card(name)]));
      byId("signals").replaceChildren(...[...this.#cards.values()].map((card) => card.node));
    }
    byId("key").hidden = !names.length;
    const hasRoom = innerHeight / names.length >= ROOM_TO_UNFOLD * remInPixels();
    for (const card of this.#cards.values()) card.describe(model, { stale, hasRoom });
  }

  plot(model) {
    if (!model.state) return;
    const samples = model.samples.filter((sample) => sample.slot === model.slot);
    for (const card of this.#cards.values()) card.plot(model, samples);
  }
}
