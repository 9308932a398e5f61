"""Turns a photographed face further by its mesh (after Zhu et al.'s face profiling, CVPR 2016)."""

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

from faces import meshes
from faces.labels import Labeller, Sample, rotation_of
from faces.reshaping import warped
from mien.stages.aam.landmarks.parts import POINTS

SURROUND = 3.0  # times the face's outline, out to which hair and background move with it
# Only faces between these yaws are turned: the side shows, and the mesh is reliable.
LEAST_YAW, MOST_YAW = 14, 48
MOST_TURN, MOST_NOD = 52, 28  # degrees; more would stretch too few pixels too far
NOD_SHARE = 0.12  # of the faces that could be turned to the side
CLEARANCE = 0.12  # of the distance between the outer eye corners, by which a surface must be nearer to hide
FAR_JAW = 60.0  # degrees of yaw past which the far jaw is no longer the outline


class Turner:
    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._triangles = Delaunay(labeller.template[meshes.SKIN, :2]).simplices.astype(np.int64)

    def turned(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """Further to the side if it is turned already, and else further up or down."""
        yaw, pitch, roll = angles = self._labeller.angles(sample.mesh)
        if abs(yaw) > LEAST_YAW and rng.random() > NOD_SHARE:
            goal = (
                np.sign(yaw) * min(abs(yaw) + MOST_TURN * rng.uniform(0.3, 1), 89),
                pitch + rng.normal(0, 7),
                roll,
            )
        else:
            goal = yaw, pitch + np.sign(pitch + rng.normal(3, 6)) * MOST_NOD * rng.uniform(0.4, 1), roll
        turn = rotation_of(goal) @ rotation_of(angles).T
        new = self._labeller.sample(
            *self._turned(sample.example.image, sample.mesh.astype(float), turn), "turned"
        )
        # MediaPipe's other coefficients change with the view, so they are unknown in the new one.
        jaw = {name: value for name, value in sample.expression.items() if name == "jawOpen"}
        return new._replace(
            angles=np.array(goal), covered=sample.covered, expression=jaw, sharpness=sample.sharpness
        )

    def _turned(self, image: np.ndarray, mesh: np.ndarray, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = mesh.mean(axis=0)
        moved = (mesh - centre) @ turn.T + centre
        hull = ConvexHull(mesh[meshes.SKIN, :2]).vertices
        reach = (SURROUND - 1) * meshes.flat(mesh[hull] - centre)
        before, after = (
            np.append(meshes.flat(each), meshes.flat(each[hull]) + reach) for each in (mesh, moved)
        )
        outer = len(mesh) + np.arange(len(hull))
        surround = [(hull, outer, np.roll(outer, -1)), (hull, np.roll(outer, -1), np.roll(hull, -1))]
        far_first = self._triangles[np.argsort(-moved[self._triangles, 2].sum(axis=1))]
        triangles = np.vstack([*map(np.column_stack, surround), far_first])
        return warped(image, before, after, triangles), moved

    def yaw_limits(self) -> np.ndarray:
        """(POINTS, 2): the yaws between which the average head does not hide each point."""
        template, limits = self._labeller.template, np.tile([-180.0, 180.0], (POINTS, 1))
        limits[:8, 0], limits[9:17, 1] = -FAR_JAW, FAR_JAW
        for yaw in sorted(range(-90, 91), key=lambda yaw: -abs(yaw)):
            mesh = template @ rotation_of((yaw, 0, 0)).T
            corners, points = mesh[self._triangles], mesh[meshes.INNER]
            planes = np.linalg.pinv(np.dstack([corners[:, :, :2], np.ones(corners.shape[:2])]))
            blend = np.c_[points[:, :2], np.ones(len(points))] @ planes
            nearer = np.einsum("tpk,tk->tp", blend, corners[:, :, 2]) < points[:, 2] - CLEARANCE
            limits[17:][((blend >= 0).all(axis=2) & nearer).any(axis=0), int(yaw > 0)] = yaw
        return limits
