import pytest


def pytest_itemcollected(item):
    """Tests of the stages, but for those that train a model or go through long real videos."""
    if "data" not in item.fixturenames and "training" not in item.path.name:
        item.add_marker(pytest.mark.kernels)
