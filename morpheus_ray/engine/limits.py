"""The sizes past which a model is refused, before anything of that size is allocated."""

GIB = 2**30

MOST_SITES = 2**30
MOST_LATTICE_BYTES = 16 * GIB
MOST_MOMENT = 2**64  # sites times the square of the longest side; no cell's second moment is above a quarter of it
MOST_CELLS = 2**22
MOST_CELL_BYTES = 4 * GIB  # reserved, and only used as cells appear
MOST_NEIGHBORS = 200
MOST_MEMBRANE_NODES = 2**20
MOST_STEPS = 10**12  # of any one process
MOST_INSTRUCTIONS = 1_000_000
MOST_WRITES = 10**8  # of any one output
MOST_VALUES_WRITTEN = 10**11  # by any one output, which as text is about a terabyte
MOST_PICTURES = 10**6
