"""Decisions, scores and unimodality checks for millions of ordinal predictions.

>>> import ordmap_fast as om
>>> om.ord_map([[0.4, 0.3, 0.3], [0.1, 0.2, 0.7]], classes=["low", "medium", "high"]).tolist()
['medium', 'high']
"""

from ._comparison import RuleComparison, compare_rules
from ._config import show_config
from ._confusion import RuleReport
from ._decisions import bayes_decision, expected_loss, mode, ord_map, quantile
from ._engine.options import Keywords
from ._errors import RowError
from ._evaluation import evaluate
from ._probabilities import to_proba
from ._report import Report
from ._scores import brier, crps, entropy, log_loss
from ._unimodality import is_unimodal, project_unimodal, unimodality_deviation

__version__ = "0.2.0"

__all__ = [
    "Keywords",
    "Report",
    "RowError",
    "RuleComparison",
    "RuleReport",
    "bayes_decision",
    "brier",
    "compare_rules",
    "crps",
    "entropy",
    "evaluate",
    "expected_loss",
    "is_unimodal",
    "log_loss",
    "mode",
    "ord_map",
    "project_unimodal",
    "quantile",
    "show_config",
    "to_proba",
    "unimodality_deviation",
]
