"""The energy of the cellular Potts model, emitted as one function of a proposed copy."""
