"""A table is declared once, as a dataclass of its row; the Arrow schema follows from the annotations."""

from __future__ import annotations

from dataclasses import fields
from datetime import datetime
from types import NoneType
from typing import Any, get_args, get_type_hints

import pyarrow as pa

VERSION_KEY = "morpheus_ray.schema_version"


def arrow_schema(row_type: Any) -> Any:
    """`X | None` is a nullable column. The row's `SCHEMA_VERSION` goes into the file's metadata."""
    arrow_types = {
        str: pa.string(),
        int: pa.int64(),
        float: pa.float64(),
        bool: pa.bool_(),
        datetime: pa.timestamp("us", tz="UTC"),
    }
    hints = get_type_hints(row_type)
    columns = []
    for field in fields(row_type):
        options = get_args(hints[field.name]) or (hints[field.name],)
        columns.append(pa.field(field.name, arrow_types[options[0]], nullable=NoneType in options))
    return pa.schema(columns, metadata={VERSION_KEY: str(row_type.SCHEMA_VERSION)})
