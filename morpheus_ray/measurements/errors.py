"""Why something cannot be measured."""


class MeasurementError(ValueError):
    """The message says what to write instead."""


class NotKept(MeasurementError):
    """The state lacks a part that was dropped to save memory."""
