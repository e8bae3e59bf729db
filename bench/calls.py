"""Each public function as a call on labels and predictions, named as its rivals are."""

import ordmap_fast as om


def _unlabelled(function, *arguments, **fixed):
    return lambda y, p, *more, **keywords: function(p, *arguments, *more, **fixed, **keywords)


OURS = {
    "ord_map": _unlabelled(om.ord_map),
    "mode": _unlabelled(om.mode),
    "quantile": _unlabelled(om.quantile, 0.9),
    "bayes_decision": _unlabelled(om.bayes_decision),
    "expected_loss": _unlabelled(om.expected_loss),
    "crps": om.crps,
    "brier": om.brier,
    "log_loss": om.log_loss,
    "entropy": _unlabelled(om.entropy),
    "is_unimodal": _unlabelled(om.is_unimodal),
    "to_proba": _unlabelled(om.to_proba),
    "unimodality_deviation": _unlabelled(om.unimodality_deviation),
    "project_unimodal": _unlabelled(om.project_unimodal),
    "from_logits": _unlabelled(om.ord_map, kind="logits"),
    "from_coral": _unlabelled(om.ord_map, kind="coral"),
    "from_corn": _unlabelled(om.ord_map, kind="corn"),
    "evaluate": om.evaluate,
}
