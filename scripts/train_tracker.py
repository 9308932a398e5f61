"""Train the box tracker's network, in about half an hour of one processor. It needs PyTorch.

    python scripts/train_tracker.py PHOTOS DRAWINGS --out weights.npz --checkpoint tracker.pt

PHOTOS holds JPEG portraits with the face in the middle, and DRAWINGS holds PNG files with a clear ground.
stages/tgpr/CREDITS.md names those of the network that ships, stages/tgpr/learnt/weights.npz.
 The teacher is downloaded from Hugging Face.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from tracker.training import sprites, teacher, textures
from tracker.training.loop import train
from tracker.training.scenes import Scenes
from tracker.training.student import export

THINGS_PER_PHOTO = 3


def make_scenes(photo_paths: list[Path], drawing_paths: list[Path]) -> Scenes:
    random, photos = np.random.default_rng(0), np.array([textures.read_photo(each) for each in photo_paths])
    pictures = np.concatenate([photos, [textures.generated(photos, random) for _ in photos]])
    drawings = [each for each in map(sprites.read_drawing, drawing_paths) if each is not None]
    things = sprites.make(THINGS_PER_PHOTO * len(photos), pictures, len(photos), drawings, random)
    return Scenes(pictures, len(photos), things)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("drawings", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the .npz to write")
    parser.add_argument("--checkpoint", type=Path, required=True, help="kept as it goes, and resumed from")
    parser.add_argument("--steps", type=int, default=12000)
    parser.add_argument("--most-photos", type=int, default=5000, help="each takes 0.4 MB of memory")
    parser.add_argument("--no-teacher", action="store_true", help="to measure what the teacher adds")
    parser.add_argument("--force", action="store_true", help="overwrite the .npz")
    options = parser.parse_args()
    if options.out.exists() and not options.force:
        parser.error(f"{options.out} exists; add --force to overwrite it")
    for folder in options.out.parent, options.checkpoint.parent:
        if not folder.is_dir():
            parser.error(f"there is no folder {folder}")
    if not (drawings := sorted(options.drawings.rglob("*.png"))):
        parser.error(f"{options.drawings} holds no .png file")
    if not (photos := sorted(options.photos.rglob("*.jpg"))[: options.most_photos]):
        parser.error(f"{options.photos} holds no .jpg file")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    tutor = (
        None
        if options.no_teacher
        else teacher.Teacher(hf_hub_download(teacher.REPOSITORY, "model.safetensors"))
    )
    scenes = make_scenes(photos, drawings)
    np.savez_compressed(options.out, **export(train(scenes, tutor, options.steps, options.checkpoint)))


if __name__ == "__main__":
    main()
