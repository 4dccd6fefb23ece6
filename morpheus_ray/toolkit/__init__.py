"""The modelling tools, as plain typed methods on one run folder, and the technical score."""

from morpheus_ray.toolkit.attempts import Attempt, AttemptSummary, Command, list_attempts
from morpheus_ray.toolkit.results import Picture, ToolError, ToolResult
from morpheus_ray.toolkit.running import ModelRun, SimulationSettings
from morpheus_ray.toolkit.score import TechnicalEvaluation
from morpheus_ray.toolkit.simulator import SimulationRequest, SimulationResult, Simulator
from morpheus_ray.toolkit.tools import Toolkit

__all__ = [
    "Attempt",
    "AttemptSummary",
    "Command",
    "ModelRun",
    "Picture",
    "SimulationRequest",
    "SimulationResult",
    "SimulationSettings",
    "Simulator",
    "TechnicalEvaluation",
    "ToolError",
    "ToolResult",
    "Toolkit",
    "list_attempts",
]
