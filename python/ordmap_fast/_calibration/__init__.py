"""Fitting a calibration: the map, the guarantee and the file."""
