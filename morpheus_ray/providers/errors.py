"""How a request to a model can fail."""

from __future__ import annotations


class ProviderError(Exception):
    """A model cannot be used. The message is one line and holds no key."""

    def __init__(self, message: str, fatal: bool = True) -> None:
        super().__init__(message)
        self.fatal = fatal
        """Every other job would fail in the same way, so there is no use in starting one."""


class ContextOverflowError(ProviderError):
    """The conversation is longer than the model can read."""
