"""Train the model that ships with mien, and its detector. It needs PyTorch.

    python scripts/train_default_model.py --cache FOLDER --mediapipe PYTHON --task FILE --out FOLDER

It fetches the pictures that scripts/faces/manifest.toml names, has MediaPipe label them, and writes
default.npz and proposal.npz. Each step's result is kept in the cache, and a run that was stopped resumes.
"""

import argparse
import math
import subprocess
from pathlib import Path

import cv2
import numpy as np
from faces import meshes
from faces.appearance_training import learn_appearance
from faces.classifier_training import learn_classifier
from faces.expression_training import learn_expression
from faces.eyes import with_lids_shut
from faces.face_training import FaceSource, learn_face, new_face_network, own_label
from faces.gaze_labels import learn_gaze, with_gaze
from faces.labelling import Labelled, label_manifest
from faces.labels import Labeller, Sample, is_trusted
from faces.network_training import Trainee
from faces.part_training import PartSource, learn_parts
from faces.pictures import MANIFEST, is_held_out
from faces.proposal_training import learn_proposals
from faces.props import Props
from faces.refiner_training import learn_refiner
from faces.samples import made_of, photographs
from faces.source import Source
from faces.store import Store
from faces.turning import Turner
from peers.mediapipe_client import Label
from peers.mediapipe_client import labeller as mediapipe

from mien.stages.aam import DEFAULT_MODEL, Model
from mien.stages.aam.detection.detector import FaceDetector
from mien.stages.aam.detection.proposal import WEIGHTS, ProposalNetwork, Scanner
from mien.stages.aam.fitting.fitter import NetworkFitter
from mien.stages.aam.landmarks.networks import Networks, ReferenceShape
from mien.stages.aam.measures.expression import COEFFICIENTS
from mien.stages.aam.measures.geometry import GAP_WEIGHTS
from mien.stages.aam.training.shapes import mean_shape
from mien.stages.face_measures import EXPRESSIONS
from mien.stages.kernels.network import Network

VARIANTS = 2048  # augmented faces in one round
FIRST_ROUNDS, FACE_ROUNDS = 16, 94  # before the face network labels the profiles, and after
PART_ROUNDS = 100
CASCADE_VARIANTS = 60_000  # for each level of a cascade; the detectors' are in proportion
PROPS, RENDERED = 200, 1000  # covers of each kind, and eyes by which MediaPipe's gaze is calibrated
FRONTAL = 30  # degrees of yaw within which faces make the mean shape


def with_mirrors(samples: list[Sample]) -> list[Sample]:
    return samples + [sample.mirrored() for sample in samples]


def reference_of(photos: list[Sample], labeller: Labeller) -> ReferenceShape:
    fronts = [each for each in photos if each.kind != "tight" and abs(each.angles[0]) < FRONTAL]
    mean = mean_shape([each.example.points for each in with_mirrors(fronts)])
    return ReferenceShape(mean, Turner(labeller).yaw_limits().T.copy())


def head_commit() -> str:
    """Of this checkout, with -dirty after it if a tracked file has changed."""
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.check_output(describe, cwd=Path(__file__).parent, text=True).strip()


class Training:
    """The steps of a run, each of which is taken only if the store lacks its result."""

    def __init__(self, faces: list[Labelled], label: Label, store: Store, effort: float) -> None:
        self._once, self._store, self._effort = store.once, store, effort
        self._faces = [each for each in faces if not is_held_out(each.picture.person)]
        self._unseen = [each for each in faces if is_held_out(each.picture.person)]
        self._labeller = labeller = Labeller(self._faces)
        self._photos = store.once("photographs", photographs, self._faces, labeller)
        self._made = store.once("made", made_of, self._photos, labeller, label)
        self._gaze = store.once("gaze", learn_gaze, self._photos, labeller, label, self._scaled(RENDERED))
        self._reference = store.once("reference", reference_of, self._photos, labeller)
        self._props = store.once("props", Props, self._scaled(PROPS))

    def _scaled(self, count: int) -> int:
        return math.ceil(self._effort * count)

    def _source(self, kind: type[Source], samples: list[Sample], seed: int) -> Source:
        return kind(with_mirrors(samples), self._reference, self._props, seed)

    def model(self, commit: str) -> tuple[Model, ProposalNetwork]:
        once, reference, count = self._once, self._reference, self._scaled(CASCADE_VARIANTS)
        parts = once("parts", self._parts)
        first = once(
            "first", self._face, "first", new_face_network(reference.mean), [], None, FIRST_ROUNDS, 0
        )
        own = once("own", self._own, first.export())
        samples = self._photos + self._made + own
        rough = once("rough", lambda: learn_proposals(self._source(FaceSource, samples, 1), count // 2))
        detector = FaceDetector(None, -4.0, Scanner.of(rough))
        face = once("face", self._face, "face", first, own, detector, FACE_ROUNDS, 2)
        proposals = once("detector", lambda: learn_proposals(self._source(FaceSource, samples, 6), 2 * count))
        networks = Networks(face.export(), *parts)
        source = self._source(Source, samples, 4)
        refiner = once("refiner", learn_refiner, source, reference, networks, count)
        appearance, portrait, typical, tints = once(
            "appearance", learn_appearance, self._photos, self._faces, self._labeller
        )
        source.rng, detector = np.random.default_rng(5), FaceDetector(None, -2.0, Scanner.of(proposals))
        classifier = once(
            "classifier",
            learn_classifier,
            reference,
            networks,
            refiner,
            appearance,
            tints,
            source,
            detector,
            count,
        )
        depths = GAP_WEIGHTS.real[:, -len(meshes.INNER) :] @ self._labeller.template[meshes.INNER, 2]
        fitter = NetworkFitter(
            reference,
            networks,
            refiner,
            appearance,
            classifier,
            depths,
            np.zeros(0),
            np.zeros(0),
            np.array(True),
        )
        weights, scores = once(
            "expression",
            lambda: learn_expression(
                fitter, self._photos + self._made, photographs(self._unseen, self._labeller)
            ),
        )
        print(
            "Correlation in people left out:",
            *(f"{n} {r:.2f}" for n, r in zip(COEFFICIENTS, scores, strict=True)),
            sep="\n",
        )
        fitter = fitter._replace(expression=weights, given=np.isin(COEFFICIENTS, EXPRESSIONS) & weights.any())
        return Model(fitter, portrait, typical, commit), proposals

    def _face(
        self,
        name: str,
        face: Trainee,
        own: list[Sample],
        detector: FaceDetector | None,
        rounds: int,
        seed: int,
    ) -> Trainee:
        source = self._source(FaceSource, self._photos + self._made + own, seed)
        return learn_face(name, face, source, detector, self._scaled(rounds), VARIANTS, self._store)

    def _own(self, network: Network) -> list[Sample]:
        unfitted = [each.picture for each in self._faces if each.picture.told and not is_trusted(each)]
        return [sample for each in unfitted if (sample := own_label(network, self._reference, each))]

    def _parts(self) -> tuple[Network, Network]:
        photos = [with_gaze(each, self._labeller, self._gaze) for each in self._photos]
        source = self._source(PartSource, list(map(with_lids_shut, photos + self._made)), 3)
        return learn_parts(source, self._scaled(PART_ROUNDS), VARIANTS, self._store)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for 8 GB of pictures and results")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the two files")
    parser.add_argument(
        "--mediapipe", type=Path, metavar="PYTHON", required=True, help="one that has MediaPipe"
    )
    parser.add_argument(
        "--task", type=Path, help="its face_landmarker.task, without which no expression is learnt"
    )
    parser.add_argument("--manifest", type=Path, default=MANIFEST)
    parser.add_argument("--effort", type=float, default=1, help="a share of the usual training, for a trial")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    commit, store = head_commit(), Store(arguments.cache / f"effort-{arguments.effort:g}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    with mediapipe(arguments.mediapipe, arguments.task) as label:
        faces = label_manifest(arguments.manifest, label, arguments.cache)
        training = Training(faces, label, store, arguments.effort)
    model, proposals = training.model(commit)
    model.save(arguments.out / DEFAULT_MODEL.name)
    np.savez(arguments.out / WEIGHTS.name, **proposals._asdict())


if __name__ == "__main__":
    main()
