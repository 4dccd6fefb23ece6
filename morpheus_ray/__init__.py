"""Agents turn papers into MorpheusML models, which are simulated and scored."""
