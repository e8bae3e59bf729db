"""Decisions, scores and unimodality checks for millions of ordinal predictions.

>>> import ordmap_fast as om
>>> om.ord_map([[0.4, 0.3, 0.3], [0.1, 0.2, 0.7]], classes=["low", "medium", "high"]).tolist()
['medium', 'high']
"""

from ._calibration.calibrating import calibrate
from ._calibration.calibration import Calibration
from ._calibration.fitting import calibration_rows
from ._calibration.trial import CalibrationTrial
from ._config import show_config
from ._engine.keywords import Backend, Keywords, Kind
from ._errors import Message, RowError
from ._intake.declared import declared_classes
from ._intake.spelling import column_sets
from ._reports.comparing import compare_models
from ._reports.confusion import RuleReport
from ._reports.differences import ModelComparison
from ._reports.evaluation import evaluate
from ._reports.groups import Reports
from ._reports.profile import Profile
from ._reports.reliability import Reliability, reliability
from ._reports.report import Report
from ._reports.rules import RuleComparison, compare_rules
from ._rows.decisions import interval, mode, ord_map, quantile
from ._rows.losses import bayes_decision, expected_loss
from ._rows.moments import exceedance, mean, to_proba, variance
from ._rows.scores import brier, crps, entropy, log_loss
from ._rows.several import score
from ._rows.unimodality import is_unimodal, project_unimodal, unimodality_deviation
from ._stored import restore
from ._tables.scan import Overview, Scan, scan

__version__ = "0.4.0"

__all__ = [
    "Backend",
    "Calibration",
    "CalibrationTrial",
    "Keywords",
    "Kind",
    "Message",
    "ModelComparison",
    "Overview",
    "Profile",
    "Reliability",
    "Report",
    "Reports",
    "RowError",
    "RuleComparison",
    "RuleReport",
    "Scan",
    "bayes_decision",
    "brier",
    "calibrate",
    "calibration_rows",
    "column_sets",
    "compare_models",
    "compare_rules",
    "crps",
    "declared_classes",
    "entropy",
    "evaluate",
    "exceedance",
    "expected_loss",
    "interval",
    "is_unimodal",
    "log_loss",
    "mean",
    "mode",
    "ord_map",
    "project_unimodal",
    "quantile",
    "reliability",
    "restore",
    "scan",
    "score",
    "show_config",
    "to_proba",
    "unimodality_deviation",
    "variance",
]
