"""Arguments that several tools take, as an agent is told of them."""

from typing import Annotated

from pydantic import Field

from morpheus_ray.toolkit.measuring import Value
from morpheus_ray.toolkit.reading import MAX_CHARS

RunId = Annotated[str | None, Field(description="Default: the current run.")]
AttemptId = Annotated[str | None, Field(description="Such as attempt_002. Default: the latest.")]
Count = Annotated[int, Field(ge=1)]
Offset = Annotated[
    int, Field(ge=-MAX_CHARS, description="The character to start at. A negative one counts from the end.")
]
Seeds = Annotated[int, Field(ge=1, le=100, description="How many seeds to repeat each simulation with.")]
Measurements = Annotated[
    tuple[str, ...],
    Field(
        max_length=50,
        description="Such as count(tumour), area(), mixing(), clusters(A), mean(u, where=A), spots(u), period(x), "
        "speed(), count(at=start); lookup_element('measurements') lists them. Default: some that suit the model.",
    ),
]
Changes = Annotated[
    dict[str, Value] | None,
    Field(
        description='Values for this call only, by symbol or by path: {"k": 2, "Time/StopTime/@value": 100, '
        '"CPM/Interaction/Contact[2]/@value": 8}. Positions count from 1.'
    ),
]
Grid = Annotated[
    dict[str, list[Value] | Value],
    Field(description='The values to try, by symbol or by path: {"J": [2, 4, 8], "Time/StopTime/@value": 500}.'),
]
