import json
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn.exceptions import ConvergenceWarning
from statsmodels.miscmodels.ordinal_model import OrderedModel

from bench.papers.delgado import tasks
from ordmap_fast.models import CumulativeLinkModel

pytestmark = pytest.mark.filterwarnings("error")

DISTRIBUTIONS = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "loglog": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
    "cauchit": stats.cauchy,
}
LINKS = list(DISTRIBUTIONS)
STRUCTURES = ["flexible", "symmetric", "symmetric2", "equidistant"]
links, structures = st.sampled_from(LINKS), st.sampled_from(STRUCTURES)
seeds = st.integers(0, 2**32 - 1)


def sample(seed=0, n_rows=300, n_classes=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    latent = X @ [1, -0.5, 0] + rng.logistic(size=n_rows)
    return X, np.digitize(latent, np.quantile(latent, np.arange(1, n_classes) / n_classes))


def log_likelihood(link, thresholds, latent, y):
    edges, cdf = np.r_[-np.inf, thresholds, np.inf], DISTRIBUTIONS[link].cdf
    return np.log(cdf(edges[y + 1] - latent) - cdf(edges[y] - latent)).sum()


@pytest.mark.parametrize("name", ["wine", "wvs"])
def test_every_link_and_structure_matches_r(data_folder, name):
    reference = json.loads((data_folder / "reference/clm_fits.json").read_text())["datasets"][name]
    table = pd.read_csv(data_folder / "datasets" / reference["file"])
    X = pd.get_dummies(table[reference["predictors"]], prefix_sep="")[reference["columns"]]
    assert len(reference["fits"]) == 20
    for fit in reference["fits"]:
        model = CumulativeLinkModel(fit["link"], fit["threshold"], reference["classes"])
        model.fit(X, table[reference["target"]].astype(str))
        # R's cauchit stops short of infinity in the tails, which moves its maximum.
        close = {"rtol": 0, "atol": 2e-4 if fit["link"] == "cauchit" else 1e-6}
        assert model.log_likelihood_ == pytest.approx(fit["loglik_exact"], abs=1e-6)
        assert_allclose(model.coef_, fit["coefficients"], **close)
        assert_allclose(model.thresholds_, fit["thresholds"], **close)
        proba = pd.DataFrame(model.predict_proba(X[:3]), columns=model.classes_)
        assert_allclose(proba[reference["classes"]], fit["proba_first3_exact"], **close)


def test_it_converges_on_every_fold_where_polr_failed(data_folder):
    failed = pd.read_csv(data_folder / "reference/procedure1.csv").query("status != 'ok'")
    assert len(failed) == 80
    for name, folds in failed.groupby("dataset"):
        task = tasks.load(data_folder, name)
        X = task.dummies()
        for link, fold in zip(folds.link, folds.fold, strict=True):
            train = task.folds != fold
            assert CumulativeLinkModel(link).fit(X[train], task.y[train]).converged_


@pytest.mark.parametrize("name", tasks.NAMES[3:])
def test_it_converges_in_every_cell_where_the_papers_clm_failed(data_folder, name):
    task = tasks.load(data_folder, name)
    X, failed = task.dummies(), LINKS if name == "ces11" else ["probit", "loglog", "cloglog"]
    for link, structure, fold in product(failed, STRUCTURES, range(1, 11)):
        train = task.folds != fold
        assert CumulativeLinkModel(link, structure).fit(X[train], task.y[train]).converged_


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_it_matches_statsmodels_on_more_rows_than_a_block(link):
    X, y = sample(n_rows=13_000, n_classes=3)
    peer = OrderedModel(y, X, distr=link).fit(method="bfgs", gtol=1e-7, disp=False)
    model = CumulativeLinkModel(link).fit(X, y)
    assert_allclose(model.coef_, peer.params[:3], atol=1e-5)
    assert_allclose(model.predict_proba(X), peer.predict(X), atol=1e-5)


@pytest.mark.parametrize("link", LINKS)
def test_without_information_the_thresholds_are_quantiles_of_the_shares(link):
    model = CumulativeLinkModel(link).fit(np.full((10, 1), 0.1), [0] * 4 + [1] * 3 + [2] * 3)
    assert_allclose(model.thresholds_, DISTRIBUTIONS[link].ppf([0.4, 0.7]))
    assert model.coef_ == 0
    assert model.predict([[5]]) == 1
    assert model.set_params(loss="zero_one").predict([[5]]) == 0


@given(seeds, links, structures, st.integers(2, 7))
def test_the_log_likelihood_is_that_of_the_reported_parameters(seed, link, structure, n_classes):
    X, y = sample(seed, n_classes=n_classes)
    model = CumulativeLinkModel(link, structure).fit(X, y)
    expected = log_likelihood(link, model.thresholds_, X @ model.coef_, y)
    assert model.log_likelihood_ == pytest.approx(expected)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@given(seeds, links, structures)
def test_a_weight_counts_as_that_many_copies(seed, link, structure):
    X, y = sample(seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(y))
    weighted = CumulativeLinkModel(link, structure).fit(X, y, sample_weight=counts)
    copied = CumulativeLinkModel(link, structure).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.coef_, copied.coef_, atol=1e-7)
    assert weighted.log_likelihood_ == pytest.approx(copied.log_likelihood_)


@given(seeds, links, structures, st.lists(st.integers(-150, 150), min_size=3, max_size=3))
def test_units_and_redundant_columns_change_no_probability(seed, link, structure, exponents):
    X, y = sample(seed)
    awkward = np.column_stack([X * 10.0 ** np.array(exponents), X[:, 0] - 3 * X[:, 1], 0 * y])
    plain = CumulativeLinkModel(link, structure).fit(X, y)
    model = CumulativeLinkModel(link, structure).fit(awkward, y)
    assert_allclose(model.predict_proba(awkward), plain.predict_proba(X), atol=1e-8)


def test_timestamps_raw_powers_and_full_dummies_are_taken_as_they_come():
    X, y = sample()
    year, group = np.round(2010 + 5 * X[:, 0]), np.eye(3)[np.arange(len(y)) % 3]
    raw = np.column_stack([year, year**2, year**3, 1.7e9 + 10 * X[:, 1], group])
    tidy = np.column_stack([np.vander((year - 2010) / 5, 4)[:, :3], X[:, 1], group[:, 1:]])
    expected = CumulativeLinkModel().fit(tidy, y).predict_proba(tidy)
    assert_allclose(CumulativeLinkModel().fit(raw, y).predict_proba(raw), expected, atol=1e-6)


def test_a_repeated_column_shares_its_coefficient():
    X, y = sample()
    single = CumulativeLinkModel().fit(X[:, :1], y).coef_[0]
    assert_allclose(CumulativeLinkModel().fit(X[:, [0, 0]], y).coef_, [single / 2] * 2)


@pytest.mark.parametrize("link", LINKS[:4])
def test_a_far_row_on_its_own_side_changes_nothing(link):
    X, y = sample()
    model = CumulativeLinkModel(link).fit(np.vstack([X, [1e6, 0, 0]]), np.append(y, 4))
    assert_allclose(model.coef_, CumulativeLinkModel(link).fit(X, y).coef_, atol=1e-7)


def test_a_row_whose_probability_underflows_is_still_fitted():
    X, y = sample(n_classes=2)
    X, y, weights = np.vstack([X, [-200, 0, 0]]), np.append(y, 1), np.append(np.ones(300), 1e-4)
    model = CumulativeLinkModel("probit").fit(X, y, sample_weight=weights)
    oracle = optimize.minimize(
        lambda p: -weights @ special.log_ndtr((2 * y - 1) * (X @ p[1:] - p[0])), np.zeros(4)
    )
    assert model.predict_proba(X[-1:])[0, 1] == 0
    assert model.log_likelihood_ == pytest.approx(-oracle.fun)


@pytest.mark.parametrize("link", LINKS)
def test_small_probabilities_keep_their_digits_in_both_tails(link):
    X, y = sample()
    model = CumulativeLinkModel(link).fit(X[:, :1], y)
    for x, column, tail in [(30, 0, "cdf"), (-30, -1, "sf")]:
        z = model.thresholds_[column] - x * model.coef_[0]
        expected = getattr(DISTRIBUTIONS[link], tail)(z)
        assert_allclose(model.predict_proba([[x]])[0, column], expected, rtol=1e-9)


@pytest.mark.parametrize("missing", [[0], [2], [4], [0, 1], [1, 3], [0, 4]])
def test_flexible_thresholds_give_a_class_without_rows_no_probability(missing):
    X, y = sample()
    kept = ~np.isin(y, missing)
    model = CumulativeLinkModel(classes=range(5)).fit(X[kept], y[kept])
    proba = model.predict_proba(X)
    assert_array_equal(proba[:, missing], 0)
    expected = CumulativeLinkModel().fit(X[kept], y[kept]).predict_proba(X)
    assert_allclose(np.delete(proba, missing, axis=1), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("structure", "missing"), list(product(STRUCTURES[1:], [[0], [1], [2], [1, 3], [0, 4]]))
)
def test_a_structure_is_kept_on_the_whole_scale_when_classes_have_no_rows(structure, missing):
    X, y = sample()
    X, y = X[~np.isin(y, missing), :1], y[~np.isin(y, missing)]

    def loss(point):
        slope, centre, inner, outer = point
        half = inner / 2 + (inner if structure == "equidistant" else outer)
        thresholds = np.array([-half, -inner / 2, inner / 2, half])
        shift = 0 if structure == "symmetric2" else centre
        return -log_likelihood("logit", thresholds + shift, slope * X[:, 0], y)

    bounds = [(-2, 2), (-3, 3), (1e-9, 4), (1e-9, 20)]
    oracle = optimize.minimize(loss, [0, 0, 1, 1], bounds=bounds, tol=1e-13)
    model = CumulativeLinkModel(thresholds=structure, classes=range(5)).fit(X, y)
    assert model.log_likelihood_ == pytest.approx(-oracle.fun, abs=1e-4)


@pytest.mark.parametrize(("link", "structure"), list(product(LINKS, STRUCTURES)))
def test_complete_separation_is_reported(link, structure):
    X, y = np.linspace(-1, 1, 30)[:, None], np.arange(30) // 10
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = CumulativeLinkModel(link, structure).fit(X, y)
    assert not model.converged_
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize(("link", "n_rows"), list(product(LINKS, [100, 10_000])))
def test_a_category_with_one_row_in_the_top_class_is_reported_and_spares_the_rest(link, n_rows):
    X, y = sample(n_rows=n_rows)
    rare = np.arange(n_rows) == y.argmax()
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = CumulativeLinkModel(link).fit(np.column_stack([X, rare]), y)
    expected = CumulativeLinkModel(link).fit(X[~rare], y[~rare]).coef_
    assert_allclose(model.coef_[:3], expected, atol=1e-4)


def test_one_overlapping_pair_is_enough_for_a_finite_maximum():
    y = np.arange(200) // 100
    y[[99, 100]] = 1, 0
    assert CumulativeLinkModel().fit(np.arange(200)[:, None], y).converged_


def test_running_out_of_steps_is_not_called_separation():
    with pytest.warns(ConvergenceWarning, match="did not converge in 1 steps: raise max_iter"):
        assert not CumulativeLinkModel(max_iter=1).fit(*sample()).converged_


@pytest.mark.parametrize(
    ("parameters", "weights", "message"),
    [
        ({"link": "logistic"}, None, "link must be one of"),
        ({"thresholds": "free"}, None, "thresholds must be one of"),
        ({"max_iter": 0}, None, "max_iter"),
        ({"classes": range(5000)}, None, "the limit is 4096"),
        ({}, [1, 1, -1, 1], "Negative"),
        ({}, [1, np.nan, 1, 1], "sample_weight contains NaN"),
        ({}, [0, 0, 0, 0], "zero"),
        ({}, [1, 0, 1, 0], "1 class"),
        ({}, [1, 1], "inconsistent numbers"),
    ],
)
def test_bad_arguments_are_refused(parameters, weights, message):
    with pytest.raises(ValueError, match=message):
        CumulativeLinkModel(**parameters).fit([[0], [0], [1], [1]], [0, 1, 0, 1], weights)


def test_it_does_not_import_torch():
    code = "import sys; from ordmap_fast.models import CumulativeLinkModel; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
