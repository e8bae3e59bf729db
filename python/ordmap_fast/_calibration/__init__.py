"""Fitting a calibration: the map, the guarantee and the file."""

from .calibration import Calibration
from .fitting import fit, useful_rows

__all__ = ["Calibration", "fit", "useful_rows"]
