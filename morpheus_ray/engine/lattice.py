"""Lattice geometry: sizes, boundaries, neighbourhoods, and the padded flat layout that kernels index."""
