"""Numbers that describe a run, computed from its recorded states and addressed by text such as `count(cancer)`."""

from morpheus_ray.measurements.catalogue import MEASUREMENTS, Measurement
from morpheus_ray.measurements.errors import MeasurementError
from morpheus_ray.measurements.formula import Formula

__all__ = ["MEASUREMENTS", "Formula", "Measurement", "MeasurementError"]
