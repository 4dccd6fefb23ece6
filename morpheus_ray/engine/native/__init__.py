"""Two ways to machine code, and the calls between them.

What does not depend on the model is written in Python (`engine/kernels/`), compiled by numba once and cached.
What does is emitted as LLVM IR on each run (`ir.py`), which takes milliseconds where numba takes seconds.
"""

import os


def checks_bounds() -> bool:
    """Whether every array access is checked, in kernels and emitted code alike. A violation aborts the process."""
    return os.environ.get("NUMBA_BOUNDSCHECK") == "1"
