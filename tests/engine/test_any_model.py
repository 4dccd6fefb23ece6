"""No model crashes the engine or makes it touch memory out of bounds."""

import os
import subprocess
import sys
from pathlib import Path

MODELS = 250


def test_generated_and_mutated_models_run_or_are_refused():
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-m", "tests.engine.fuzzing", "0", str(MODELS)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"at seed {done.stdout.splitlines()[-1:]}:\n{done.stderr}"
    assert done.stdout.count("ran") > MODELS / 4
