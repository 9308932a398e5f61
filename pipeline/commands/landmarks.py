"""`mien landmarks`."""

from pathlib import Path

import click

from mien.pipeline.commands import options
from mien.pipeline.commands.console import progress_bar
from mien.stages.errors import InputError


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

    from mien.pipeline.outputs.destination import check_targets, whole_file
    from mien.stages.aam import DEFAULT_MODEL, Model
    from mien.stages.aam.detection.search import FaceSearch
    from mien.stages.aam.training.annotations import write_pts
    from mien.stages.image import read_image

    search = FaceSearch(Model.load(model_path or DEFAULT_MODEL), yunet)
    files = _image_files(images)
    written = unreadable = 0
    try:
        out.mkdir(parents=True, exist_ok=True)
        for file in files:
            check_targets([out / f"{file.stem}.pts"], force)
        for file in progress_bar(files, "Fitting", unit="picture", leave=False):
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
