"""What a user would write to judge a window: a least-squares F on lagged samples, and its spectrum."""

import numpy as np

LAGS = (0, 1, 3, 10)


def _embed(series: np.ndarray) -> np.ndarray:
    return np.hstack([series[LAGS[-1] - lag : len(series) - lag] for lag in LAGS])


def numpy_spectrum(window: np.ndarray) -> tuple[object, ...]:
    """F, g, the radius with its standard error, and Gershgorin's bound."""
    x = _embed(window)
    mean0, mean1 = x[:-1].mean(axis=0), x[1:].mean(axis=0)
    x0, x1 = x[:-1] - mean0, x[1:] - mean1
    inverse = np.linalg.pinv(x0, rcond=1e-10)
    transition = (inverse @ x1).T
    values, right = np.linalg.eig(transition)
    top = np.abs(values).argmax()
    noise = np.linalg.norm((x1 - x0 @ transition.T) @ np.linalg.inv(right)[top])
    error = noise * np.linalg.norm(right[:, top] @ inverse) / np.sqrt(len(x0) - x.shape[1] - 1)
    return transition, mean1 - transition @ mean0, abs(values[top]), error, np.abs(transition).sum(1).max()
