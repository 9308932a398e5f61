// Markers, events and changes of flag, in the order in which they began, and the user's filter of them.

const MOST_OF_A_KIND = 5000; // in a run, which may never end

// A file's timeline also has a change where a flag starts or stops.
export const isListed = ({ kind, flag, previous }) => kind !== "flag_changed" || (flag !== null && previous !== null);

// Each list is replaced when it changes. An entry's `at` is the time to go to; one that `isOpen` has not ended.
export class Log {
  hidden = new Set(["flag_changed"]); // kinds
  #all = [];

  constructor() {
    this.#sortOut();
  }

  clear() {
    this.#all = [];
    this.#sortOut();
  }

  add(events, { isEndless }) {
    if (!events.length) return;
    const nameOf = ({ slot, kind, begin_t }) => `${slot} ${kind} ${begin_t}`;
    const open = new Map(this.#all.filter((each) => each.isOpen).map((each) => [nameOf(each), each]));
    for (const event of events) {
      const entry = event.kind === "began" ? { ...event, kind: event.name, isOpen: true } : event;
      entry.at = entry.frame_t ?? entry.begin_t ?? entry.t;
      const begun = entry.end_t != null && open.get(nameOf(entry));
      if (begun) Object.assign(begun, entry, { isOpen: !open.delete(nameOf(entry)) });
      else this.#all.push(entry);
      if (entry.isOpen) open.set(nameOf(entry), entry);
    }
    this.#all.sort((a, b) => a.at - b.at);
    if (isEndless) {
      const later = countKinds(this.#all);
      this.#all = this.#all.filter(({ kind }) => later.set(kind, later.get(kind) - 1).get(kind) < MOST_OF_A_KIND);
    }
    this.#sortOut();
  }

  toggle(kind) {
    if (!this.hidden.delete(kind)) this.hidden.add(kind);
    this.#sortOut();
  }

  #sortOut() {
    const ofKind = (wanted) => this.#all.filter(({ kind }) => kind === wanted);
    const events = this.#all.filter((each) => each.kind !== "marker" && isListed(each));
    [this.markers, this.flags, this.people, this.damage] = ["marker", "flag_changed", "person changed", "file damaged"].map(ofKind);
    this.counts = countKinds(events);
    this.shown = events.filter(({ kind }) => !this.hidden.has(kind));
  }
}

const countKinds = (entries) => entries.reduce((counts, { kind }) => counts.set(kind, (counts.get(kind) ?? 0) + 1), new Map());
