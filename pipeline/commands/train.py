"""`mien train`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.console import progress_bar
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.stages.aam.fitting.fitter import NetworkFitter
    from mien.stages.aam.training.shapes import Example

FEWEST_PICTURES, MOST_FACES = 3, 20_000
SAMPLES_A_FACE, FEWEST_SAMPLES, MOST_SAMPLES = 25, 8000, 60_000
SMALL_SET = 200  # faces
HOLD_BACK = 12  # one picture in this many
MIN_EXTENT = 4  # pixels


def _read_pictures(source: Path, fitter: "NetworkFitter") -> list[list["Example"]]:
    """The annotated faces of each picture."""
    import numpy as np

    from mien.stages.aam.training.annotations import read_annotations
    from mien.stages.aam.training.build import example_of
    from mien.stages.image import read_image

    annotations = read_annotations(source)
    if len(annotations) > MOST_FACES:
        raise InputError(f"{source} holds {len(annotations)} faces; train on at most {MOST_FACES}")
    pictures: dict[Path, list[Example]] = {}
    for annotation in progress_bar(annotations, "Reading", unit="face", leave=False):
        image = read_image(annotation.image)
        height, width, _ = image.shape
        points = annotation.pixels(height, width)
        if np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] < MIN_EXTENT / 2:
            raise InputError(f"{annotation.source}: the points lie on one line, or within a few pixels")
        if ((points >= 0) & (points < (width, height))).all(axis=1).mean() < 0.5:
            raise InputError(f"{annotation.source}: most points lie outside {annotation.image.name}")
        if example := example_of(fitter, image, points.view(complex)[:, 0]):
            pictures.setdefault(annotation.image, []).append(example)
        else:
            click.echo(
                f"\r{annotation.source}: no face is seen at these points, so they are left out", err=True
            )
    if len(pictures) < FEWEST_PICTURES:
        raise InputError(
            f"training needs {FEWEST_PICTURES} annotated pictures of faces, and {source} has {len(pictures)}"
        )
    return list(pictures.values())


@click.command(short_help="Build a face model from annotated pictures.")
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The model file to write (.npz).")
@click.option("--modes", type=click.Path(path_type=Path), help="Also draw the modes of variation (.png).")
@click.option(
    "--samples",
    type=click.IntRange(1000, 200_000),
    help="Shifted copies of the faces to learn from; more is slower and better. [default: 25 for each face]",
)
@options.named("force")
def train(source: Path, out: Path, modes: Path | None, samples: int | None, force: bool) -> None:
    """Build a face model from annotated pictures, for `mien run --model`.

    SOURCE is a folder of pictures, each with a .pts or .asf file of the same name, or an imglab XML file.
    Any markup will do, if all faces share it.
    """
    import cv2

    from mien.pipeline.outputs.destination import check_targets, whole_file
    from mien.stages.aam.training import build, review

    check_targets([out, modes] if modes else [out], force, [source])
    if modes and modes.suffix.lower() != ".png":
        raise InputError(f"--modes takes a .png file, not {modes}")
    cv2.setNumThreads(1)  # on pictures this small its threads only spin
    fitter = build.default_fitter()
    pictures = _read_pictures(source, fitter)
    held_back = [face for faces in pictures[1::HOLD_BACK] for face in faces]
    kept = [face for i, faces in enumerate(pictures) if i % HOLD_BACK != 1 for face in faces]
    samples = samples or min(max(SAMPLES_A_FACE * len(kept), FEWEST_SAMPLES), MOST_SAMPLES)
    # A small set cannot spare a picture, so it is trained twice: for the error, then whole.
    runs = [kept, kept + held_back] if len(kept) < SMALL_SET else [kept]
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with progress_bar(desc="Training", total=len(runs) * build.total_work(samples), bar_format=layout) as bar:
        models = [build.train(fitter, examples, samples, bar.update) for examples in runs]
    model = models[-1]
    with whole_file(out, force) as file:
        model.save(file)
    if modes:
        with whole_file(modes, force) as file:
            file.write_bytes(cv2.imencode(".png", review.draw_modes(model))[1].tobytes())
    click.echo(f"Wrote {out}: {len(model.appearance.mean_shape)} points, from {len(runs[-1])} faces.")
    click.echo(f"On faces held back: {review.describe_error(models[0], held_back)}.")
