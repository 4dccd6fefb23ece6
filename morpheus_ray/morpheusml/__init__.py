"""MorpheusML: its declarations, and loading a model with diagnostics."""

from morpheus_ray.morpheusml.functions import FUNCTIONS
from morpheus_ray.morpheusml.loading import load_model, parse_model
from morpheus_ray.morpheusml.model import (
    Call,
    Element,
    Expression,
    Granularity,
    Kind,
    Model,
    Number,
    Read,
    Scope,
    Symbol,
    Term,
)
from morpheus_ray.morpheusml.problems import ModelError, Place, Problem

__all__ = [
    "FUNCTIONS",
    "Call",
    "Element",
    "Expression",
    "Granularity",
    "Kind",
    "Model",
    "ModelError",
    "Number",
    "Place",
    "Problem",
    "Read",
    "Scope",
    "Symbol",
    "Term",
    "load_model",
    "parse_model",
]
