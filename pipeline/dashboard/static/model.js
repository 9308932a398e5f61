// All that the page knows.

const MAX_SAMPLES = 20000;
const MAX_EVENTS = 200;
const MAX_MARKERS = 5000;

export class Model {
  update = null; // the newest
  isConnected = false;
  slot = 0;
  samples = [];
  events = [];
  markers = [];
  timeline = {}; // of a file
  picture = null; // with the states of its own frame, its `bitmap`, and a bitmap or null for each of `faces`
  #run;

  get state() {
    return this.update?.states[this.slot];
  }

  // The fitted systems of the chosen slot, unless they are of an earlier target.
  get systems() {
    const { slot, track } = this.state ?? {};
    return this.update.systems.find((each) => each.slot === slot && each.track === track)?.signals ?? {};
  }

  // A new connection is sent everything again.
  expectAll() {
    this.#run = undefined;
  }

  async take(update, blobs) {
    const picture = update.picture && (await decoded(update.picture, blobs));
    const isNewRun = update.run !== this.#run;
    if (isNewRun) Object.assign(this, { samples: [], events: [], markers: [] });
    if (isNewRun || picture || update.review?.has_picture === false) {
      for (const bitmap of [this.picture?.bitmap, ...(this.picture?.faces ?? [])]) bitmap?.close();
      this.picture = picture;
    }
    if (update.timeline) this.markers = [];
    this.#run = update.run;
    this.update = update;
    this.isConnected = true;
    const samples = this.samples.concat(update.samples).slice(-MAX_SAMPLES);
    this.samples = samples.filter((sample) => sample.t >= samples.at(-1).t - update.span_s);
    if (update.events.length) this.events = this.events.concat(update.events).slice(-MAX_EVENTS);
    if (update.markers.length) this.markers = this.markers.concat(update.markers).slice(-MAX_MARKERS);
    this.timeline = update.timeline ?? this.timeline;
    this.markers = this.timeline.markers ?? this.markers;
    if (update.states.length && this.slot >= update.states.length) this.slot = 0;
  }
}

async function decoded(picture, blobs) {
  const next = (isThere) => (isThere ? createImageBitmap(blobs.shift()) : null);
  const [bitmap, ...faces] = await Promise.all([picture.jpeg, ...picture.faces].map(next));
  return { ...picture, bitmap, faces };
}
