import pytest

from tests.toolkit.workbench import Workbench


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path / "run_1")
