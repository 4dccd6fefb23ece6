"""The meaning of expressions, written once: it emits code for processes and computes with NumPy for the rest."""
