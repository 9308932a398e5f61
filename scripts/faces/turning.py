"""Turns a photographed face further by its mesh (after Zhu et al.'s face profiling, CVPR 2016)."""

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

from faces import meshes
from faces.labels import Labeller, Photo, Sample, rotation_of
from mien.stages.aam.appearance.portrait import Portrait, paint
from mien.stages.aam.landmarks.parts import POINTS
from mien.stages.image import read_image

SURROUND = 3.0  # times the face's outline, out to which hair and background move with it
# Only faces between these yaws are turned: the side shows, and the mesh is reliable.
LEAST_YAW, MOST_YAW = 14, 48
MOST_TURN, MOST_NOD = 52, 28  # degrees; more would stretch too few pixels too far
CLEARANCE = 0.12  # of the distance between the outer eye corners, by which a surface must be nearer to hide
FAR_JAW = 60.0  # degrees of yaw past which the far jaw is no longer the outline


class Turner:
    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._triangles = Delaunay(labeller.template[meshes.SKIN, :2]).simplices.astype(np.int64)

    def variants(self, photo: Photo, shaded: bool, rng: np.random.Generator) -> list[Sample]:
        """Further to the side if it is turned already, and sometimes further up or down."""
        yaw, pitch, roll = self._labeller.angles(photo.mesh)
        goals = []
        if LEAST_YAW < abs(yaw) < MOST_YAW:
            for _ in range(1 + (abs(yaw) > 2 * LEAST_YAW)):
                wider = min(abs(yaw) + MOST_TURN * rng.uniform(0.3, 1), 89)
                goals.append((np.sign(yaw) * wider, pitch + rng.normal(0, 7), roll))
        if abs(yaw) < MOST_YAW and rng.random() < 0.3:
            goals.append(
                (yaw, pitch + np.sign(pitch + rng.normal(3, 6)) * MOST_NOD * rng.uniform(0.4, 1), roll)
            )
        image = read_image(photo.path).mean(axis=2, dtype=np.float32) if goals else None
        turns = [rotation_of(goal) @ rotation_of((yaw, pitch, roll)).T for goal in goals]
        samples = [
            self._labeller.sample(*self._turned(image, photo.mesh, turn), photo.person) for turn in turns
        ]
        return [
            sample._replace(angles=np.array(goal), real=False, shaded=shaded)
            for sample, goal in zip(samples, goals, strict=True)
        ]

    def _turned(self, grey: np.ndarray, mesh: np.ndarray, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
        # A source left of the picture would count as none.
        before = np.maximum(before.real, 0) + 1j * before.imag
        canvas, opaque = grey.astype(np.uint8)[:, :, None], np.ones((5, *grey.shape), np.float32)
        paint(Portrait(opaque, opaque[0], mesh, before, before, triangles), grey, after, canvas)
        return canvas, moved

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
