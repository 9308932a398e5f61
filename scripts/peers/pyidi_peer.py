"""pyIDI's Lucas-Kanade as a peer, run in the interpreter that has pyIDI.

Its argument is a folder with frames.npy and boxes.npy, whose boxes have one odd size. It adds peer.npz,
with `shifts` (frames x boxes x 2, across and down) and the processor `seconds` that they took.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyidi


def shifts_in(frames: np.ndarray, boxes: np.ndarray, folder: Path) -> np.ndarray:
    method = pyidi.LucasKanade(pyidi.VideoReader(frames, root=str(folder)))
    method.set_points((boxes[:, :2] + boxes[:, 2:] // 2)[:, ::-1])
    method.configure(roi_size=boxes[0, :1:-1].tolist(), verbose=0, show_pbar=False)
    return method.get_displacements(autosave=False).transpose(1, 0, 2)[..., ::-1]


def main() -> None:
    folder = Path(sys.argv[1])
    frames, boxes = np.load(folder / "frames.npy"), np.load(folder / "boxes.npy")
    shifts_in(frames[:3], boxes, folder)  # compiles
    start = time.process_time()
    shifts = shifts_in(frames, boxes, folder)
    np.savez(folder / "peer.npz", seconds=time.process_time() - start, shifts=shifts)


if __name__ == "__main__":
    main()
