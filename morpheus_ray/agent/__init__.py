"""The one agent loop, over the event log."""

from morpheus_ray.agent.session import Limits, Session, Turn
from morpheus_ray.agent.tools import ANSWER_TOOL, logged_call

__all__ = ["ANSWER_TOOL", "Limits", "Session", "Turn", "logged_call"]
