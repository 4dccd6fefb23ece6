"""The state at the start: the lattice, its arrays, the first cells and the first values."""
