"""The loops that are the same for every model, in the subset of Python that numba compiles. They allocate nothing."""
