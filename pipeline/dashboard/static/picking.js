// What the user picks on a paused frame of a video, and the command that tracks it.

import { byId, setText } from "./format.js";
import { recall, remember } from "./memory.js";

const NOTHING = { boxes: [], faces: [], references: [], corners: [], size_mm: [null, null] };
const SAME_FACE_PX = 20; // half of the smallest face
const ADVICE = {
  targets: "While it is paused, drag a box round each object, or click each face.",
  references: "Drag a box round something fixed, to take out the camera's motion. A second, far off, takes out zoom.",
  corners: "Click the corners of a rectangle in the plane of motion, clockwise from the top left, and give its size.",
};

const keyOf = (pick) => JSON.stringify([pick?.t, ...Object.keys(NOTHING).map((key) => pick?.[key])]);
const isEmpty = ({ boxes, faces, references, corners }) => ![boxes, faces, references, corners].flat().length;

// A pick belongs to one frame, and stays until it is changed. The server holds the one that was last tracked.
export class Picking {
  #draft = recall("draft"); // or null, if nothing has been changed since
  #earlier = []; // for Undo
  #tool = "targets";
  #plan = {}; // the `key` of the pick that was last asked about, and the reply's `line` or `error`
  #refusal = null;
  #model;
  #send;
  #onChange;

  constructor(model, send, { onSeek, onChange }) {
    [this.#model, this.#send, this.#onChange] = [model, send, onChange];
    byId("track").onclick = () => {
      if (isEmpty(this.#pick)) this.#edit({});
      send({ command: "track", pick: this.#pick });
    };
    byId("clear").onclick = () => this.#edit(NOTHING);
    byId("undo").onclick = () => this.#setDraft(this.#earlier.pop());
    byId("copy").onclick = () => navigator.clipboard.writeText(byId("command").textContent);
    byId("size").oninput = () => {
      const size_mm = [...byId("size").querySelectorAll("input")].map(({ valueAsNumber }) => valueAsNumber || null);
      this.#setDraft({ ...this.#pick, size_mm });
    };
    for (const button of byId("tools").children) {
      button.onclick = () => {
        [this.#tool, this.#refusal] = [button.value, null];
        if (button.value === "references" && !this.#isHere) onSeek(this.#pick.t); // where its targets are
        onChange();
      };
    }
  }

  get isEdited() {
    return this.#draft !== null && keyOf(this.#draft) !== keyOf(this.#review?.latest?.pick);
  }

  // Once it is tracked, the results stand for all of it but the plane.
  get drawn() {
    if (!this.#review?.is_video) return {};
    const isCovered = !this.isEdited && !this.#review.latest?.error && this.#model.state;
    return isCovered ? { corners: this.#pick.corners } : { ...this.#pick, isElsewhere: !this.#isHere };
  }

  get #review() {
    return this.#model.update?.review;
  }

  get #pick() {
    const { t, frame, latest } = this.#review;
    const pick = this.#draft ?? latest?.pick ?? NOTHING;
    return isEmpty(pick) ? { ...pick, t, frame } : pick;
  }

  get #isHere() {
    return this.#pick.t === this.#review.t;
  }

  // What is drawn on another frame than a tracked pick's begins a new pick, in the same plane.
  get #extended() {
    const { corners, size_mm } = this.#pick;
    return this.isEdited || this.#isHere ? this.#pick : { ...NOTHING, corners, size_mm };
  }

  addBox(box) {
    const [x, y, w, h] = (box = box.map(Math.round));
    const pick = this.#extended;
    if (this.#tool === "corners") this.#editPlane([[x, y], [x + w, y], [x + w, y + h], [x, y + h]]);
    else if (this.#tool === "references") this.#edit({ ...pick, references: [...pick.references, box] });
    else this.#edit({ ...pick, boxes: [...pick.boxes, box], faces: [] }); // a run follows boxes or faces, never both
  }

  addPoint([x, y]) {
    const { corners } = this.#pick;
    const isNear = (points, px) => points.some((point) => Math.hypot(point[0] - x, point[1] - y) < px);
    if (this.#tool === "corners") {
      const corner = [x, y].map((value) => Number(value.toFixed(1)));
      if (!isNear(corners.slice(-1), 2)) this.#editPlane([...(corners.length < 4 ? corners : []), corner]);
    } else if (this.#tool === "targets" && this.#pick.boxes.length) {
      this.#refusal = "A run follows boxes or faces, not both. To pick a face, press Clear first.";
      this.#onChange();
    } else if (this.#tool === "targets" && !isNear(this.#extended.faces, SAME_FACE_PX)) {
      this.#edit({ ...this.#extended, faces: [...this.#extended.faces, [x, y].map(Math.floor)] });
    }
  }

  takeReply({ pick }, { line, error }) {
    if (keyOf(pick) === this.#plan.key) this.#plan = { key: this.#plan.key, line, error };
    this.#onChange();
  }

  show({ pick: mayPick }) {
    const review = this.#review;
    byId("picking").hidden = !review?.is_video;
    byId("guide").hidden = !review?.is_video || Boolean(review.trial);
    if (!review?.is_video) return;
    const { latest, trial } = review;
    if (!this.isEdited) this.#draft = null; // the server has it now
    remember("draft", this.#draft);
    const pick = this.#pick;
    if (mayPick && keyOf(pick) !== this.#plan.key) {
      this.#plan = { ...this.#plan, key: keyOf(pick) };
      this.#send({ command: "plan", pick });
    }
    const isTracked = keyOf(pick) === keyOf(latest?.pick) && !latest.error;
    for (const fieldset of byId("picking").querySelectorAll("fieldset")) fieldset.disabled = !mayPick;
    for (const button of byId("tools").children) button.ariaPressed = String(button.value === this.#tool);
    byId("track").disabled = isTracked || Boolean(this.#plan.error);
    const done = latest?.is_running ? "Tracking…" : "Tracked";
    setText(byId("track"), isTracked ? done : this.#isHere ? "Track from here" : `Track from frame ${pick.frame}`);
    byId("clear").disabled = isEmpty(pick);
    byId("undo").disabled = !this.#earlier.length;
    byId("size").hidden = this.#tool !== "corners" && !pick.corners.length;
    byId("size").querySelectorAll("input").forEach((input, side) => input.matches(":focus") || (input.value = pick.size_mm[side] ?? ""));
    const isDrawingPlane = this.#tool === "corners" && pick.corners.length < 4;
    const refusal = this.#refusal ?? (this.#plan.error && !isDrawingPlane && `Cannot track yet: ${this.#plan.error}.`);
    const isLeft = this.isEdited && !this.#isHere && this.#tool !== "corners";
    setText(byId("advice"), refusal || (isLeft ? `The dashed pick is of frame ${pick.frame}. Adding to it here moves all of it to this frame.` : ADVICE[this.#tool]));
    byId("advice").classList.toggle("refusal", Boolean(refusal));
    const isBehindResults = trial && keyOf(this.#draft ?? latest.pick) === keyOf(trial.pick);
    setText(byId("whose"), isBehindResults ? "These results are from" : "Track will run");
    setText(byId("command"), isBehindResults ? trial.line : (this.#plan.line ?? ""));
    byId("command").parentElement.hidden = !byId("command").textContent;
    byId("ran").parentElement.hidden = !trial || isBehindResults;
    setText(byId("ran"), trial?.line ?? "");
  }

  // The plane does not move, so it can be drawn on any frame.
  #editPlane(corners) {
    this.#earlier.push(this.#pick);
    this.#setDraft({ ...this.#pick, corners });
  }

  #edit(pick) {
    const { t, frame } = this.#review;
    this.#earlier.push(this.#pick);
    this.#setDraft({ ...this.#pick, ...pick, t, frame });
  }

  #setDraft(draft) {
    [this.#draft, this.#refusal] = [draft, null];
    this.#onChange();
  }
}
