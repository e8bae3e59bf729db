"""Calibration against scikit-learn, probmetrics and MAPIE."""
