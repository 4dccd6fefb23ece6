"""The simulator: MorpheusML models run as machine code."""
