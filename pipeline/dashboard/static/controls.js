// The buttons, and the line under them that says what became of a command.

import { byId, setText } from "./format.js";

const REPLY_SHOWN_MS = 5000;

export class Controls {
  #replyUntil = 0;
  #recording = false;

  constructor(send) {
    byId("reset").onclick = () => send({ command: "reset" });
    byId("record").onclick = () => send({ command: this.#recording ? "stop_recording" : "start_recording" });
    byId("controls").onsubmit = (event) => {
      event.preventDefault();
      send({ command: "marker", name: byId("marker").value.trim() || "marker" });
      byId("marker").value = "";
    };
  }

  show(enabled, recording = null) {
    byId("controls").firstElementChild.disabled = !enabled;
    this.#recording = enabled && recording !== null; // a replay's status tells of its own recording
    byId("record").ariaPressed = String(this.#recording);
    setText(byId("record"), this.#recording ? "■ Stop" : "● Record");
    if (performance.now() < this.#replyUntil) return;
    const usual = enabled ? "Drag a box on the picture to follow any object." : "";
    setText(byId("hint"), this.#recording ? `Recording to ${recording}` : usual);
  }

  showReply({ ok, error, frame, file }) {
    this.#replyUntil = performance.now() + REPLY_SHOWN_MS;
    setText(byId("hint"), ok ? `Done at frame ${frame}${file ? `: ${file}` : "."}` : `Refused: ${error}.`);
  }
}
