from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("mien", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("mien")


@pytest.fixture(scope="session")
def data():
    """The folder of real video and faces, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the evaluation data in ../shared/data")
    return folder


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compiles once, before the workers start. Else each would, and within its first test's timeout."""
    from mien.pipeline.graph.compiling import warm_up
    from mien.stages import aam, lds, tgpr

    warm_up([tgpr, aam, lds])
