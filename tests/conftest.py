import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from morpheus_ray.providers.access import forget_clients

# No test keeps the real machine awake. Those of sleep leases turn this on again, with a bus of their own.
os.environ["MORPHEUS_RAY_KEEP_AWAKE"] = "0"
# At Ray's usual 15, actors get a thirtieth of a core that they share with another test.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
# In a script's background job Ctrl+C is ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):  # The same holds for a closed terminal under nohup.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis would also draw the literals of whichever of our modules the worker's earlier tests have imported.
providers.is_local_module_file = lambda _: False


def pytest_collection_finish():
    """A full collection of all that was imported would stop some test for most of a second, within its time limits."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_state(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="module")
def anyio_backend():
    """Collected during a test, the clients of closed event loops would close on the test's own, and so fail it."""
    forget_clients()
    gc.collect()
    return "asyncio"


@pytest.fixture(scope="session")
def shared():
    """Third-party papers and models, kept beside the clone and not in it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no third-party material beside the clone")
    return folder
