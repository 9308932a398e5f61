"""`mien train` and `mien landmarks`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mien.pipeline.commands import options
from mien.stages.errors import InputError

if TYPE_CHECKING:
    from mien.stages.aam.fitter import NetworkFitter
    from mien.stages.aam.training.shapes import Example

FEWEST_PICTURES, MOST_FACES = 3, 20_000
SAMPLES_A_FACE, FEWEST_SAMPLES, MOST_SAMPLES = 25, 8000, 60_000
SMALL_SET = 200  # faces
HOLD_BACK = 12  # one picture in this many
MIN_EXTENT = 4  # pixels


def _read_pictures(source: Path, fitter: "NetworkFitter") -> list[list["Example"]]:
    """The annotated faces of each picture."""
    import numpy as np
    from tqdm import tqdm

    from mien.stages.aam.training.annotations import read_annotations
    from mien.stages.aam.training.build import example_of
    from mien.stages.image import read_image

    annotations = read_annotations(source)
    if len(annotations) > MOST_FACES:
        raise InputError(f"{source} holds {len(annotations)} faces; train on at most {MOST_FACES}")
    pictures: dict[Path, list[Example]] = {}
    for annotation in tqdm(annotations, "Reading", unit="face", leave=False):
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
    help="Displaced examples for each level: more is slower and better. [default: 25 for each face]",
)
@options.named("force")
def train(source: Path, out: Path, modes: Path | None, samples: int | None, force: bool) -> None:
    """Build a face model from annotated pictures, for `mien run --model`.

    SOURCE is a folder of pictures, each with a .pts or .asf file of the same name, or an imglab XML file.
    Any markup will do, if all faces share it.
    """
    import cv2
    from tqdm import tqdm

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
    with tqdm(desc="Training", total=len(runs) * build.total_work(samples), bar_format=layout) as bar:
        models = [build.train(fitter, examples, samples, bar.update) for examples in runs]
    model = models[-1]
    with whole_file(out, force) as file:
        model.save(file)
    if modes:
        with whole_file(modes, force) as file:
            file.write_bytes(cv2.imencode(".png", review.draw_modes(model))[1].tobytes())
    click.echo(f"Wrote {out}: {len(model.appearance.mean_shape)} points, from {len(runs[-1])} faces.")
    click.echo(f"On faces held back: {review.describe_error(models[0], held_back)}.")


@click.command(short_help="Write the landmarks of still pictures.")
@click.argument("images", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The folder for NAME.pts files.")
@click.option("--model", "model_path", type=click.Path(path_type=Path), help="A model from `mien train`.")
@click.option("--yunet", type=click.Path(path_type=Path), help="Detect faces with this YuNet .onnx file.")
@options.named("force")
def landmarks(
    images: tuple[Path, ...], out: Path, model_path: Path | None, yunet: Path | None, force: bool
) -> None:
    """Fit the most prominent face of each picture, and write its points as NAME.pts (1-based).

    IMAGES are pictures or folders of them. Correct the points, put them beside their pictures, and
    `mien train` will learn from them. A picture without a face, or that cannot be read, is named and skipped.
    """
    from tqdm import tqdm

    from mien.pipeline.outputs.destination import check_targets, whole_file
    from mien.stages.aam import DEFAULT_MODEL, Model
    from mien.stages.aam.search import Search
    from mien.stages.aam.training.annotations import write_pts
    from mien.stages.image import read_image

    search = Search(Model.load(model_path or DEFAULT_MODEL), yunet)
    files = _image_files(images)
    written = unreadable = 0
    try:
        out.mkdir(parents=True, exist_ok=True)
        for file in files:
            check_targets([out / f"{file.stem}.pts"], force)
        for file in tqdm(files, "Fitting", unit="picture", leave=False):
            try:
                image = read_image(file)
            except InputError as error:
                click.echo(f"\r{error}", err=True)
                unreadable += 1
                continue
            if faces := search.everywhere(image):
                with whole_file(out / f"{file.stem}.pts", force) as pts:
                    write_pts(pts, faces[0].points)
                written += 1
            else:
                click.echo(f"\rno face found in {file}", err=True)
    except OSError as error:
        raise InputError(f"cannot write in {out}: {error.strerror}") from None
    click.echo(f"Wrote the points of {written} of {len(files)} pictures to {out}.")
    if unreadable or not written:
        raise InputError(
            f"{unreadable} of the pictures could not be read" if unreadable else "no face was found"
        )


def _image_files(paths: tuple[Path, ...]) -> list[Path]:
    from mien.stages.image import IMAGE_SUFFIXES

    by_name: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        files = [path]
        if path.is_dir():
            files = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in IMAGE_SUFFIXES]
        if not files:
            raise InputError(f"{path} holds no pictures")
        for file in files:
            if (other := by_name.setdefault(file.stem.lower(), file)) != file:
                raise InputError(
                    f"{other} and {file} would both give {file.stem}.pts; fit them to two folders"
                )
    return list(by_name.values())
