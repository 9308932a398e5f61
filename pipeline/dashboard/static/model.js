// All that the page knows.

import { Log } from "./log.js";

const MAX_SAMPLES = 20000;

export class Model {
  update = null; // the newest
  isConnected = false;
  slot = 0;
  samples = [];
  log = new Log();
  timeline = {}; // how far a file has been read
  fit = null; // its modes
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
    if (isNewRun) this.samples = [];
    if (update.review ? update.timeline?.is_new : isNewRun) this.log.clear();
    if (isNewRun || picture || update.review?.has_picture === false) {
      for (const bitmap of [this.picture?.bitmap, ...(this.picture?.faces ?? [])]) bitmap?.close();
      this.picture = picture;
    }
    this.#run = update.run;
    this.update = update;
    this.isConnected = true;
    const samples = this.samples.concat(update.samples).slice(-MAX_SAMPLES);
    this.samples = samples.filter((sample) => sample.t >= samples.at(-1).t - update.span_s);
    this.log.add(update.events, { isEndless: !update.review });
    this.timeline = update.timeline ?? this.timeline;
    if ("fit" in update) this.fit = update.fit;
    if (update.states.length && this.slot >= update.states.length) this.slot = 0;
  }
}

async function decoded(picture, blobs) {
  const next = (isThere) => (isThere ? createImageBitmap(blobs.shift()) : null);
  const [bitmap, ...faces] = await Promise.all([picture.jpeg, ...picture.faces].map(next));
  return { ...picture, bitmap, faces };
}
