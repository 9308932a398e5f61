// A signal's two Bokeh plots. Their ranges move rarely, since a change of range costs a new layout.

import { CHANNEL_COLOURS, colour } from "./format.js";
import { FLAGS } from "./legend.js";

const STRIP_SHARE = 0.1; // of a plot's height, for the tallest flag
export const PAST_S = 10;
const AHEAD_S = 0.6;
const REACH = 1.6;
// Half the height of a plot at rest, so that noise is not blown up to look like motion.
const LEAST_REACH = { px: 2, deg: 2, ratio: 0.05, d: 0.5 };

Bokeh.set_log_level("warn");

const field = (name) => ({ field: name });

class Plot {
  constructor(options) {
    this.figure = Bokeh.Plotting.figure({
      tools: [],
      toolbar_location: null,
      sizing_mode: "stretch_both",
      background_fill_color: colour("panel"),
      border_fill_color: colour("panel"),
      outline_line_color: null,
      min_border: 0,
      context_menu: null,
      ...options,
    });
    this.figure.grid.grid_line_color = null;
  }

  // Adds a glyph whose named properties are columns, and returns the function that sets them.
  layer(glyph, columns, style) {
    const source = new Bokeh.ColumnDataSource({ data: Object.fromEntries(columns.map((name) => [name, []])) });
    this.figure[glyph]({ ...Object.fromEntries(columns.map((name) => [name, field(name)])), source, ...style });
    return (data) => source.setv({ data }, { check_eq: false });
  }

  mount(node) {
    this.view = Bokeh.Plotting.show(this.figure, node);
  }

  async remove() {
    (await this.view).remove();
    this.figure.document?.clear();
    Bokeh.documents.splice(0, Infinity, ...Bokeh.documents.filter((each) => each.roots().length));
  }
}

export class HistoryPlot extends Plot {
  #reach = 0;

  constructor(node) {
    super({ x_range: [-PAST_S, AHEAD_S], y_range: [-1, 1], min_border_left: 34, min_border_top: 2 });
    const { axis, xaxis, yaxis } = this.figure;
    axis.axis_line_color = axis.major_tick_line_color = axis.minor_tick_line_color = null;
    axis.major_label_text_color = colour("quiet");
    axis.major_label_text_font_size = "10px";
    axis.major_label_standoff = axis.major_tick_out = 1;
    xaxis.ticker = new Bokeh.FixedTicker({ ticks: [-8, -6, -4, -2, 0] });
    xaxis.major_label_overrides = new Map([[0, "now"], ...[2, 4, 6, 8].map((s) => [-s, `−${s} s`])]);
    this.ticker = yaxis.ticker = new Bokeh.FixedTicker({ ticks: [] });
    this.quads = this.layer("quad", ["left", "right", "bottom", "top", "fill_color"], { line_color: null });
    this.lines = this.layer("multi_line", ["xs", "ys", "line_color"], { line_width: 1.5 });
    this.rings = this.layer("scatter", ["x", "y", "line_color"], { size: 7, fill_color: null, line_width: 1.5 });
    const small = { text_font_size: "10px", text_font_style: "italic", text_color: colour("quiet") };
    this.ends = this.layer("text", ["x", "y", "text", "x_offset"], { ...small, text_baseline: "top" });
    this.mount(node);
  }

  // `samples` are {t, frame, flag, state}, oldest first. Each channel is drawn about the middle of its range.
  update(samples, estimate, system) {
    const now = samples.at(-1).t;
    const known = samples.filter((sample) => sample.state);
    const channels = known.at(-1)?.state.map((_, channel) => channel) ?? [];
    const spans = channels.map((channel) => {
      const values = known.map((sample) => sample.state[channel]);
      return [Math.min(...values), Math.max(...values)];
    });
    const middles = spans.map(([low, high]) => (low + high) / 2);
    this.#fit(Math.max(LEAST_REACH[system?.units[0]] ?? 0.05, ...spans.map(([low, high]) => (high - low) / 2)));
    const xs = Float64Array.from(samples, (sample) => sample.t - now);
    const colours = channels.map((channel) => CHANNEL_COLOURS[channel % CHANNEL_COLOURS.length]);
    this.lines({
      xs: channels.map(() => xs),
      ys: middles.map((middle, channel) => Float64Array.from(samples, (each) => (each.state?.[channel] ?? NaN) - middle)),
      line_color: colours,
    });
    const ahead = system && estimate.prediction ? channels : [];
    this.rings({
      x: ahead.map(() => Math.min(system.horizon_s, AHEAD_S)),
      y: ahead.map((channel) => estimate.prediction[channel] - middles[channel]),
      line_color: colours.slice(0, ahead.length),
    });
    this.#shade(samples, xs, estimate);
  }

  #fit(needed) {
    if (needed <= this.#reach && needed > this.#reach / 3) return;
    const decade = 10 ** Math.floor(Math.log10(needed));
    const reach = Number(([1, 2, 3, 5, 10].find((step) => step * decade >= needed) * decade).toPrecision(1));
    this.#reach = reach;
    this.figure.y_range.setv({ start: -1.35 * reach, end: 1.2 * reach });
    this.ticker.ticks = [-reach, 0, reach];
  }

  // The window, and under the curves a strip of the flags as they were.
  #shade(samples, xs, estimate) {
    const { start, end } = this.figure.y_range;
    const quads = [];
    if (estimate.b != null) quads.push([xs[samples.findIndex((each) => each.frame >= estimate.b)], 0, end, "#232c3a"]);
    const x = quads.length ? [quads[0][0], 0] : [];
    this.ends({ x, y: x.map(() => end), text: ["b", "e"].slice(0, x.length), x_offset: [3, -9].slice(0, x.length) });
    let from = 0;
    samples.forEach(({ flag }, index) => {
      if (samples[index + 1]?.flag === flag) return;
      quads.push([xs[from], xs[index + 1] ?? 0, start + STRIP_SHARE * FLAGS[flag].height * (end - start), colour(flag)]);
      from = index + 1;
    });
    const [left, right, top, fill_color] = [0, 1, 2, 3].map((column) => quads.map((quad) => quad[column]));
    this.quads({ left, right, top, fill_color, bottom: quads.map(() => start) });
  }
}

export class CirclePlot extends Plot {
  constructor(node) {
    super({ x_range: [-REACH, REACH], y_range: [-REACH, REACH], x_axis_type: null, y_axis_type: null });
    const blue = CHANNEL_COLOURS[0];
    const discs = { y: 0, fill_color: blue, fill_alpha: 0.025, line_color: blue, line_alpha: 0.28 };
    this.discs = this.layer("circle", ["x", "radius"], discs);
    this.figure.circle({ x: [0], y: [0], radius: 1, fill_color: null, line_color: colour("text"), line_alpha: 0.8 });
    this.points = this.layer("scatter", ["x", "y", "size", "fill_color"], { line_color: colour("panel") });
    this.mount(node);
  }

  update(system, flag) {
    const { re, im } = system?.eigenvalues ?? { re: [], im: [] };
    const sizes = re.map((_, index) => Math.hypot(re[index], im[index]));
    const leads = sizes.map((size) => size > Math.max(...sizes) - 1e-9);
    this.discs({ x: system?.gershgorin.centres ?? [], radius: system?.gershgorin.radii ?? [] });
    this.points({
      x: re,
      y: im,
      size: leads.map((lead) => (lead ? 9 : 5)),
      fill_color: leads.map((lead) => colour(lead ? flag : "quiet")),
    });
  }
}
