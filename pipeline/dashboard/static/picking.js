// What the user picks on a paused frame of a video, and the command that tracks it.

import { byId, setText } from "./format.js";

const NOTHING = { boxes: [], points: [] };

export class Picking {
  choice = NOTHING;
  #t = null; // of the frame that it is on
  #hasTracked = false; // then the command stays, wherever the user goes
  #send;
  #onChange;

  constructor(send, onChange) {
    [this.#send, this.#onChange] = [send, onChange];
    byId("clear").onclick = () => this.#choose(NOTHING);
    byId("track").onclick = () => {
      this.#ask("track");
      [this.choice, this.#hasTracked] = [NOTHING, true];
      onChange();
    };
    byId("copy").onclick = () => navigator.clipboard.writeText(byId("command").textContent);
  }

  // A run follows boxes or faces, never both.
  addBox(box) {
    this.#choose({ boxes: [...this.choice.boxes, box.map(Math.round)], points: [] });
  }

  addPoint(point) {
    this.#choose({ boxes: [], points: [...this.choice.points, point.map(Math.floor)] });
  }

  takeReply({ ok, line, error }) {
    setText(byId("command"), ok ? line : `Refused: ${error}`);
  }

  show({ update }, { pick }) {
    const review = update?.review;
    byId("picking").hidden = !review?.is_video;
    byId("picking").firstElementChild.disabled = !pick;
    if (!pick || review.t !== this.#t) {
      this.choice = NOTHING;
      this.#t = pick ? review.t : null;
      if (!this.#hasTracked) pick ? this.#ask("plan") : setText(byId("command"), "");
    }
    byId("clear").disabled = this.choice === NOTHING;
  }

  #choose(choice) {
    [this.choice, this.#hasTracked] = [choice, false];
    this.#ask("plan");
    this.#onChange();
  }

  #ask(command) {
    this.#send({ command, t: this.#t, boxes: this.choice.boxes, faces: this.choice.points });
  }
}
