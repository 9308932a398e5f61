"""Train the model that ships with mien, in about 75 minutes of one processor. It needs PyTorch.

    python scripts/train_default_model.py FACES --mediapipe PYTHON --task FILE --detector --out FILE

FACES has the folders open and open_hard, with a subfolder for each source in stages/aam/CREDITS.md.
"""

import argparse
import math
from pathlib import Path

import cv2
import numpy as np
import torch
from faces import meshes
from faces.batches import PartSource, Source
from faces.classifier_training import learn_classifier, usual_tints
from faces.expression_training import learn_expression
from faces.labels import Labeller, Photo, Sample, photos
from faces.morphing import Morpher
from faces.network_training import NetworkTrainer
from faces.proposal_training import learn_proposals
from faces.refiner_training import learn_refiner
from faces.turning import Turner
from peers.mediapipe_client import face_landmarker
from tqdm import tqdm

from mien.stages.aam import Model
from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.appearance.portrait import Portrait
from mien.stages.aam.detection.proposal import WEIGHTS
from mien.stages.aam.fitting.fitter import NetworkFitter
from mien.stages.aam.landmarks.networks import ReferenceShape
from mien.stages.aam.landmarks.parts import PARTNERS
from mien.stages.aam.measures.expression import COEFFICIENTS
from mien.stages.aam.measures.geometry import GAP_WEIGHTS
from mien.stages.aam.training.annotations import read_pts
from mien.stages.aam.training.combined import build_appearance, match_of
from mien.stages.aam.training.portrait import build_portrait
from mien.stages.aam.training.shapes import Example, mean_shape
from mien.stages.face_measures import EXPRESSIONS, IBUG_POINTS
from mien.stages.image import read_image

FIRST_SHARE = 0.24  # of the networks' rounds, after which they label the faces that MediaPipe could not
FRONTAL = 30  # degrees of yaw within which faces make the mean shape
STUDIO = ("london", "congress")  # evenly lit, so they give the drawn face its look
TURNED_STEP = 3  # the cascades learn from one turned face in this many, since their labels are coarser


def with_mirrors(samples: list[Sample]) -> list[Sample]:
    return samples + [sample.mirrored() for sample in samples]


def learn_appearance(faces: list[Photo]) -> tuple[Appearance, Portrait, np.ndarray]:
    """The AAM, its picture and its usual d, from faces that are turned by at most 50 degrees."""

    def both(examples: list[Example]) -> list[Example]:
        return examples + [example.mirrored(PARTNERS[:IBUG_POINTS]) for example in examples]

    def whole(photo: Photo) -> Example:
        return Example(read_image(photo.path), read_pts(photo.path.with_suffix(".pts")).view(complex)[:, 0])

    examples = both([Example.cut(*whole(photo)) for photo in faces])
    appearance = build_appearance(examples, mean_shape([example.points for example in examples]))
    studio = [photo for photo in faces if photo.path.parent.name in STUDIO and abs(photo.angles[0]) < 10]
    portrait = build_portrait(examples, appearance, both([whole(photo) for photo in studio[::3]]))
    values = np.array([[1, *photo.angles[:2], meshes.openings(photo.mesh)[1]] for photo in faces])
    d = [match_of(appearance, example).d for example in examples]
    typical = np.linalg.lstsq(np.vstack([values, values * (1, -1, 1, 1)]), d)[0]
    return appearance, portrait, np.ascontiguousarray(typical)


def gap_depths(template: np.ndarray) -> np.ndarray:
    return GAP_WEIGHTS.real[:, -len(meshes.INNER) :] @ template[meshes.INNER, 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("faces", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--mediapipe", type=Path, metavar="PYTHON", required=True, help="one that has MediaPipe"
    )
    parser.add_argument("--task", type=Path, required=True, help="its face_landmarker.task")
    parser.add_argument("--rounds", type=int, default=101, help="of the three networks")
    parser.add_argument("--polish", type=int, default=180, help="further rounds of the eye's and the mouth's")
    parser.add_argument("--morphs", type=int, default=16_000, help="new faces for those rounds")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try it out on one picture in N")
    parser.add_argument("--samples", type=int, default=60_000, help="variants for each level of a cascade")
    parser.add_argument(
        "--detector", action="store_true", help=f"also train the detector, over {WEIGHTS.name}"
    )
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    training = [photo for photo in photos(arguments.faces) if not photo.held_out][:: arguments.every]
    labeller, rng, samples = Labeller(training), np.random.default_rng(0), []
    turner = Turner(labeller)
    with face_landmarker(arguments.mediapipe, arguments.task, "IMAGE") as ask:
        morphs = Morpher(labeller, training, np.random.default_rng(0)).samples(ask, arguments.morphs)
    for photo in tqdm([photo for photo in training if photo.mesh is not None], "Reading"):
        sample = labeller.photographed(photo)
        samples += [sample, *turner.variants(photo, sample.shaded, rng)]
    samples, limits = with_mirrors(samples), turner.yaw_limits()
    mean = mean_shape(
        [each.example.points for each in samples if each.real and abs(each.angles[0]) < FRONTAL]
    )

    learner = NetworkTrainer(mean, samples)
    first_rounds = math.ceil(FIRST_SHARE * arguments.rounds)
    with tqdm(desc="Networks", total=arguments.rounds) as bar:
        learner.learn(Source(samples, mean, limits, 0), first_rounds, lambda _: bar.update())
        own = with_mirrors(
            [each for photo in training if photo.mesh is None and (each := learner.label(photo))]
        )
        learner.learn(
            Source(samples + own, mean, limits, 1), arguments.rounds - first_rounds, lambda _: bar.update()
        )
    if arguments.detector:
        np.savez(
            WEIGHTS, **learn_proposals(Source(samples + own, mean, limits, 2), arguments.samples)._asdict()
        )

    fine = [each for each in samples if each.real] + [each for each in samples if not each.real][
        ::TURNED_STEP
    ]
    source, reference = Source(fine, mean, limits, 3), ReferenceShape(mean, limits.T.copy())
    networks = learner.export()
    refiner = learn_refiner(source, reference, networks, arguments.samples)
    plain = [photo for photo in training if photo.angles is not None]
    appearance, portrait, typical = learn_appearance(plain)
    classifier = learn_classifier(
        reference, networks, refiner, appearance, usual_tints(plain[::8]), source, arguments.samples
    )
    with tqdm(desc="Eyes and mouth", total=arguments.polish) as bar:
        parts = PartSource(samples + own + with_mirrors(morphs), mean, limits, 4)
        learner.polish(parts, arguments.polish, lambda _: bar.update())
    polished = learner.export()
    networks = networks._replace(iris=polished.eye, jaw=polished.mouth)
    depths, given = gap_depths(labeller.template), np.isin(COEFFICIENTS, EXPRESSIONS)
    fitter = NetworkFitter(reference, networks, refiner, appearance, classifier, depths, np.zeros(0), given)
    fitter = fitter._replace(expression=learn_expression(fitter, samples[: len(samples) // 2]))
    Model(fitter, portrait, typical).save(arguments.out)


if __name__ == "__main__":
    main()
