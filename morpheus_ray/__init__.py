"""Agents turn papers into MorpheusML models, which are simulated and scored."""

__version__ = "0.1.0"
