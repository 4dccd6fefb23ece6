"""A model checked without running it: the original's section rules, and the language's own diagnostics."""

from __future__ import annotations

from pathlib import Path

from lxml import etree
from pydantic import BaseModel

from morpheus_ray.morpheusml import ModelError, Problem, parse_model
from morpheus_ray.toolkit.model_xml import escapes, parse_xml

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
    """Why the model does not load. The element declarations take the place of an XSD."""
    schema_path: str | None = None
    schema_validation_enabled: bool = True
    schema_valid: bool


class CompactValidation(Findings):
    error_count: int
    warning_count: int
    schema_error_count: int
    checks: Checks


class Validation(Checks, Findings):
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


def validate_model(xml: bytes, name: str, folder: Path) -> Validation:
    """`name` is what messages call the file; `folder` holds its side files."""
    try:
        root, parse_errors = parse_xml(xml), []
    except etree.XMLSyntaxError as error:
        root, parse_errors = etree.Element("nothing"), [f"{name}:{error.lineno}: error: {error.msg}"]
    checks = _checks(root)
    section_errors = [] if parse_errors else _section_errors(root, checks)
    problems = _diagnose(xml, name, folder) if checks.has_root else []
    load_errors = [str(problem) for problem in problems if problem.severity == "error"]
    load_errors = load_errors or [str(problem) for problem in escapes(root, name)]
    warnings = [str(problem) for problem in problems if problem.severity == "warning"]
    errors = parse_errors + section_errors + load_errors
    return Validation(
        **dict(checks),
        ok=not errors,
        valid=not errors,
        graph_generation_ready=not errors and checks.has_gnuplotter and checks.has_logger and checks.has_model_graph,
        errors=errors,
        warnings=warnings + (_output_warnings(checks) if checks.has_root else []),
        xml_parse_errors=parse_errors,
        required_section_errors=section_errors,
        schema_errors=load_errors,
        schema_valid=checks.has_root and not load_errors,
    )


def _diagnose(xml: bytes, name: str, folder: Path) -> list[Problem]:
    try:
        return parse_model(xml, name, folder).warnings
    except ModelError as error:
        return list(error.problems)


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
