"""What is lost when the AAM's match has no say."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from tables import Table

from faces.identity import identity
from faces.seen import covers
from mien.stages.aam import Model
from mien.stages.aam.appearance.templates import Template

MATCH = slice(3, None)  # of the weights that classify a point


def without_match(model: Model, data: Path) -> Table:
    weights = model.fitter.classifier.uncovered[[0, 0]]
    weights[:, MATCH] = weights[:, 0] = 0
    classifier = model.fitter.classifier._replace(uncovered=weights)
    blind = replace(model, fitter=model.fitter._replace(classifier=classifier))
    with patch.object(Template, "likeness", lambda *_: None):
        yield from covers(blind, data)
        yield from identity(blind, data)
