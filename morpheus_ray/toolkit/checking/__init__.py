"""A model checked without running it: everything that is wrong or misleading, each with its line and a fix."""

from morpheus_ray.toolkit.checking.checker import check_file, check_text
from morpheus_ray.toolkit.checking.report import Finding, Report

__all__ = ["Finding", "Report", "check_file", "check_text"]
