// The modes of a whole file: the chosen one in large, its signal's spectrum, the table of all, and files to save.

import { theme } from "./canvas.js";
import { byId, clock, dampingOf, digitsWithin, figures, fill, measured, period, setText, suffix } from "./format.js";
import { drawSpectrum } from "./spectrum.js";

const AXES = ["centre_x", "centre_y"];
const NO_MODES = "No modes were found: the motion is at rest, irregular, or too small for its noise.";

const frequencyOf = ({ frequency_hz: hz, frequency_se }) => (hz ? measured(hz, frequency_se, " Hz") : "no swing");
const decayOf = ({ decay_per_s, decay_se }) => measured(decay_per_s, decay_se, " /s");
const amplitudeOf = ({ amplitude, unit }) => figures(amplitude, 3, suffix(unit));
const intervalOf = ({ start_s, end_s }) => period(start_s, end_s, digitsWithin(start_s, end_s, 1));
const isOf = (one) => (other) => one.slot === other.slot && one.signal === other.signal;

export class Results {
  #fit = null;
  #modes = []; // as the table has them
  #chosen = null;
  #showsShape = true;
  #hasOpened = false;
  #drawnFrom = [];
  #onChange;

  constructor(send, { onSeek, onChange }) {
    this.#onChange = onChange;
    byId("interval").onclick = () => onSeek(this.#chosen.start_s);
    byId("fit").ontoggle = () => {
      if (byId("fit").open) send({ command: "fit" });
      onChange();
    };
    byId("shape").onclick = () => {
      this.#showsShape = !this.#showsShape;
      onChange();
    };
  }

  // How the chosen mode moves each slot, if it is of several boxes together.
  get shape() {
    const mode = this.#chosen;
    if (mode?.slot !== null || !this.#showsShape || !byId("fit").open) return null;
    const moves = new Map(this.#fit.places.map(([slot]) => [slot, AXES.map(() => [0, 0])]));
    this.#fit.places.forEach(([slot, channel], index) => (moves.get(slot)[AXES.indexOf(channel)] = mode.shape[index]));
    return { moves, name: `Shape at ${figures(mode.frequency_hz, 4, " Hz")}, enlarged` };
  }

  show({ update: { review }, fit }) {
    byId("results").hidden = !review?.files;
    if (fit !== this.#fit) this.#take(fit);
    if (!review?.files) return;
    if (review.is_fit_started && !this.#hasOpened) byId("fit").open = this.#hasOpened = true;
    const start = review.trial?.pick.t ?? review.begin;
    setText(byId("scope"), start > review.begin ? `Modes from ${clock(start)} to the end` : "Modes of the whole file");
    const said = !fit ? "Fitting…" : (fit.problem ?? (fit.modes.length ? fit.warnings.join(" ") : NO_MODES));
    setText(byId("fitting"), said);
    const saved = review.files.map((name) => [name]);
    fill(byId("save"), saved, ["a", "span"]);
    review.files.forEach((name, index) => {
      const stem = review.name.replace(/\.\w+$/, "");
      Object.assign(byId("save").children[index], { href: `/results/${name}${location.search}`, download: `${stem}-${name}` });
    });
    byId("found").hidden = !this.#chosen;
    if (this.#chosen) this.#showChosen(this.#chosen);
  }

  // The joint modes come first.
  #take(fit) {
    [this.#fit, this.#chosen] = [fit, fit?.modes?.[fit.main] ?? null];
    this.#modes = (fit?.modes ?? []).toSorted((a, b) => (b.slot === null) - (a.slot === null));
    const rows = this.#modes.map((mode) => [
      this.#nameOf(mode),
      intervalOf(mode),
      frequencyOf(mode),
      decayOf(mode),
      dampingOf(mode),
      amplitudeOf(mode) + (mode.driven ? ", driven" : ""),
    ]);
    fill(byId("modes"), rows, ["tr", ...Array(6).fill("td")]);
    this.#modes.forEach((mode, index) => {
      const row = Object.assign(byId("modes").children[index], { tabIndex: 0 });
      row.onclick = () => {
        [this.#chosen, this.#showsShape] = [mode, true];
        this.#onChange();
      };
      row.onkeydown = ({ key }) => void (key === "Enter" && row.click());
    });
  }

  #nameOf({ slot, signal }) {
    const isSeveral = this.#fit.spectra.some((each) => each.slot !== 0);
    return isSeveral && slot !== null ? `${signal} · slot ${slot}` : signal;
  }

  #showChosen(mode) {
    byId("shape").hidden = mode.slot !== null;
    byId("shape").ariaPressed = String(this.#showsShape);
    const canvas = byId("spectrum");
    const from = [mode, canvas.clientWidth, canvas.clientHeight, theme.matches, devicePixelRatio];
    if (from.every((each, index) => each === this.#drawnFrom[index])) return;
    this.#drawnFrom = from;
    const terms = [
      ["frequency", frequencyOf(mode)],
      ["damping ratio", dampingOf(mode)],
      ["decay", decayOf(mode)],
      [mode.driven ? "amplitude, as if steady" : "largest amplitude", amplitudeOf(mode)],
    ];
    fill(byId("answer"), terms, ["div", "dt", "dd"]);
    setText(byId("about"), `${this.#nameOf(mode)}, ${mode.driven ? "driven by random force" : "moving freely"},`);
    setText(byId("interval"), intervalOf(mode));
    this.#modes.forEach((each, index) => (byId("modes").children[index].ariaCurrent = each === mode ? "true" : null));
    const together = this.#modes.filter((each) => isOf(mode)(each) && each.start_s === mode.start_s);
    drawSpectrum(canvas, this.#fit.spectra.find(isOf(mode)), together, mode);
  }
}
