"""Why a sweep or a fit did not finish."""


class StudyError(ValueError):
    """The message says what to change."""


class Cancelled(Exception):
    """The runs so far are stored, and the same call goes on from them."""
