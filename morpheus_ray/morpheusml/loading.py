"""From a file to a model."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path

from morpheus_ray.morpheusml.binding import bind
from morpheus_ray.morpheusml.consistency import check_consistency
from morpheus_ray.morpheusml.diagnostics import Diagnostics
from morpheus_ray.morpheusml.document import MAX_BYTES, read_document
from morpheus_ray.morpheusml.expressions import complete
from morpheus_ray.morpheusml.model import Model
from morpheus_ray.morpheusml.overrides import override
from morpheus_ray.morpheusml.problems import ModelError, Problem
from morpheus_ray.morpheusml.scopes import SymbolTable
from morpheus_ray.morpheusml.structure import build_structure
from morpheus_ray.morpheusml.upgrade import upgrade


def load_model(path: str | PathLike[str], overrides: Mapping[str, str] | None = None) -> Model:
    """Load a `.xml` or `.xml.gz` file, or raise a `ModelError` with everything that is wrong in it."""
    return parse_model(read_model_file(path), fspath(path), Path(path).absolute().parent, overrides)


def read_model_file(path: str | PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        cause = f"the file cannot be read: {error.strerror}"
        raise Diagnostics(fspath(path)).fatal(1, cause, "give the path of a .xml or .xml.gz file") from None


def parse_model(
    text: str | bytes, name: str = "model.xml", folder: Path = Path(), overrides: Mapping[str, str] | None = None
) -> Model:
    """Like `load_model`. Messages call the text `name`, and its side files are looked for in `folder`."""
    model, errors = draft_model(text, name, folder, overrides)
    if errors:
        raise ModelError(*errors, *model.warnings)  # the warnings often explain the errors
    return model


def draft_model(
    text: str | bytes, name: str, folder: Path, overrides: Mapping[str, str] | None = None
) -> tuple[Model, list[Problem]]:
    """As much of the model as makes sense, and its errors. Where there are any, required values may be absent."""
    diagnostics = Diagnostics(name)
    document = read_document(text, diagnostics)
    is_after_2_2 = upgrade(document, diagnostics)
    override(document, overrides or {}, diagnostics)
    structure = build_structure(document, diagnostics)
    table = SymbolTable(structure, diagnostics)
    symbols = complete(bind(structure, table, diagnostics), table.symbols, diagnostics)
    check_consistency(structure.root, diagnostics)
    return Model(
        structure.root, folder, structure.cell_types, symbols, diagnostics.warnings, is_after_2_2
    ), diagnostics.errors
