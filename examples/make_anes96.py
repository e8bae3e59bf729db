"""Write anes96.csv: out-of-fold predictions of party identification in the 1996 election study."""

from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.model_selection import StratifiedKFold

PREDICTORS = ["logpopul", "selfLR", "ClinLR", "DoleLR", "age", "educ", "income"]


def out_of_fold_predictions():
    survey = sm.datasets.anes96.load_pandas().data
    party = survey["PID"].to_numpy(dtype=int)
    design = sm.add_constant(survey[PREDICTORS]).to_numpy()
    fold = np.empty(len(party), dtype=int)
    proba = np.empty((len(party), 7))
    folds = StratifiedKFold(n_splits=10, shuffle=True, random_state=0)
    for number, (train, test) in enumerate(folds.split(design, party), start=1):
        model = sm.MNLogit(party[train], design[train]).fit(disp=False)
        fold[test] = number
        proba[test] = model.predict(design[test])
    table = pd.DataFrame({"id": np.arange(1, len(party) + 1), "fold": fold, "party": party})
    return table.join(pd.DataFrame(proba).add_prefix("p"))


if __name__ == "__main__":
    out_of_fold_predictions().to_csv(
        Path(__file__).with_name("anes96.csv"),
        index=False,
        float_format="%.5f",
        lineterminator="\n",
    )
