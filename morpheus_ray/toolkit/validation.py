"""A model checked without running it: the original's section rules, and all that `check` finds."""

from __future__ import annotations

import os
from pathlib import Path

from lxml import etree
from pydantic import BaseModel

from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.model_xml import escapes, parse_xml, skim
from morpheus_ray.toolkit.results import ToolResult
from morpheus_ray.toolkit.xsd import UnusableSchema, schema_findings

SECTIONS = ("Description", "Space", "Time", "Analysis")
VERSIONS = ("4", "5")
MESSAGES_SHOWN = 20
MESSAGES_SHOWN_BY_KIND = 5


class Checks(BaseModel):
    has_root: bool
    has_version: bool
    has_description: bool
    has_space: bool
    has_time: bool
    has_analysis: bool
    has_gnuplotter: bool
    has_logger: bool
    has_model_graph: bool


class Findings(BaseModel):
    ok: bool
    valid: bool
    graph_generation_ready: bool
    errors: list[str]
    """All of the three kinds below."""
    warnings: list[str]
    xml_parse_errors: list[str]
    required_section_errors: list[str]
    schema_errors: list[str]
    """Why the model does not load. The element declarations take the place of an XSD, unless the user names one too."""
    schema_path: str | None = None
    schema_validation_enabled: bool = True
    schema_valid: bool


class CompactValidation(Findings):
    error_count: int
    warning_count: int
    schema_error_count: int
    checks: Checks


class CheckedModel(ToolResult):
    valid: bool
    errors: list[str]
    warnings: list[str]
    message: str


class Validation(Checks, Findings):
    unchecked: list[str]

    def with_schema(self, xml: bytes, name: str, schema: Path) -> Validation:
        """An XSD's findings are reported, and never make a model invalid."""
        try:
            found = schema_findings(xml, name, schema)
        except UnusableSchema as error:
            return self.model_copy(update={"warnings": [*self.warnings, str(error)]})
        changes = {"schema_errors": self.schema_errors + found, "schema_valid": self.schema_valid and not found}
        return self.model_copy(update=changes | {"schema_path": str(schema)})

    def brief(self) -> CheckedModel:
        errors, warnings = self.errors[:MESSAGES_SHOWN], self.warnings[:MESSAGES_SHOWN]
        if errors:
            message = "Mend the errors with edit_model_xml; one call takes several edits."
        else:
            message = "Read the warnings, then simulate" if warnings else "Simulate"
            message += " with run_morpheus_model."
        if unshown := len(self.errors) + len(self.warnings) - len(errors) - len(warnings):
            message += f" {unshown} more problems are not shown."
        message += "".join(f" Note: {note}." for note in self.unchecked)
        return CheckedModel(valid=self.valid, errors=errors, warnings=warnings, message=message)

    def compact(self) -> CompactValidation:
        """The form that agents are sent."""
        fields = dict(self)
        fields |= {name: fields[name][:MESSAGES_SHOWN] for name in ("errors", "warnings")}
        fields["schema_errors"] = self.schema_errors[:MESSAGES_SHOWN_BY_KIND]
        return CompactValidation(
            **fields,
            error_count=len(self.errors),
            warning_count=len(self.warnings),
            schema_error_count=len(self.schema_errors),
            checks=Checks(**fields),
        )


def validate_model(xml: bytes, name: str, run: RunFolder) -> Validation:
    """`name` is the model's place in the run, where it need not be saved."""
    root, parse_errors = skim(xml), []
    try:
        parse_xml(xml)
    except etree.XMLSyntaxError as error:
        parse_errors = [f"{name}:{error.lineno}: error: {error.msg}"]
    checks = _checks(root)
    section_errors = [] if parse_errors else _section_errors(root, checks)
    load_errors, warnings, unchecked = (
        _diagnose(xml, root, name, run) if checks.has_root or parse_errors else ([], [], [])
    )
    if explained := [error for error in load_errors if "not well-formed" in error]:
        parse_errors, load_errors = explained, [error for error in load_errors if error not in explained]
    errors = parse_errors + section_errors + load_errors
    return Validation(
        **dict(checks),
        ok=not errors,
        valid=not errors,
        graph_generation_ready=not errors and checks.has_gnuplotter and checks.has_logger and checks.has_model_graph,
        errors=errors,
        warnings=warnings + (_output_warnings(checks) if checks.has_root else []),
        unchecked=unchecked,
        xml_parse_errors=parse_errors,
        required_section_errors=section_errors,
        schema_errors=load_errors,
        schema_valid=checks.has_root and not parse_errors and not load_errors,
    )


def _diagnose(xml: bytes, root: etree._Element, name: str, run: RunFolder) -> tuple[list[str], ...]:
    """Errors, warnings and what was not checked. The check opens side files, so they must be known to be inside."""
    from morpheus_ray.toolkit.checking import check_text  # It imports NumPy, which a server's start can do without.

    if problems := list(escapes(root, run.root / name, run)):
        return [str(problem) for problem in problems], [], []
    report = check_text(xml, name, (run.root / name).parent)
    folder = f"{run.root}{os.sep}"
    errors, warnings = ([str(each).replace(folder, "") for each in found] for found in (report.errors, report.warnings))
    return errors, warnings, [note.partition("; --thorough")[0] for note in report.unchecked if not errors]


def _checks(root: etree._Element) -> Checks:
    def has(path: str) -> bool:
        return root.find(path) is not None

    return Checks(
        has_root=root.tag == "MorpheusModel",
        has_version=root.get("version") in VERSIONS,
        **{f"has_{section.lower()}": has(section) for section in SECTIONS},
        has_gnuplotter=has("Analysis/Gnuplotter/Terminal[@name='png']"),
        has_logger=has("Analysis/Logger/Output/TextOutput"),
        has_model_graph=has("Analysis/ModelGraph"),
    )


def _section_errors(root: etree._Element, checks: Checks) -> list[str]:
    if not checks.has_root:
        return [f"The root element must be MorpheusModel, not {root.tag!s}."]
    missing = [f"MorpheusModel needs a {section} section." for section in SECTIONS if root.find(section) is None]
    return missing if checks.has_version else ['MorpheusModel needs version="4".', *missing]


def _output_warnings(checks: Checks) -> list[str]:
    wanted = {
        'a Gnuplotter with <Terminal name="png"/>, so there will be no frames': checks.has_gnuplotter,
        "a Logger with Output/TextOutput, so there will be no CSV": checks.has_logger,
        "a ModelGraph, so there will be no model_graph.dot": checks.has_model_graph,
    }
    return [f"Analysis lacks {what}." for what, present in wanted.items() if not present]
