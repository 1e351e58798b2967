"""Each picture shows the result that it was given."""

from pathlib import Path

import numpy as np
import pytest

import sosproof as sos
from benchmarks import workloads
from sosproof.estimators.robust import robust_fit
from sosproof.logic.outline import Outline

pytest.importorskip("matplotlib")
from sosproof.export import plots


@pytest.mark.parametrize("columns", [1, 3])
def test_a_fit_shows_its_outliers_and_its_band(columns):
    X, y, *_ = workloads.regression(400, columns, 0.05, "cluster", 10, 10, seed=0)
    fit = robust_fit(X, y, 0.05)
    left, right = plots.plot_regression(fit, X, y, fit.certify(X, y)).axes
    _, flagged, band = left.collections
    np.testing.assert_array_equal(flagged.get_offsets()[:, 1], y[fit.flagged])
    assert band.get_label() == "certified band"
    distances, residuals = right.collections[1].get_offsets().T
    assert np.ma.median(distances) > 8
    np.testing.assert_allclose(
        residuals * fit.scale, (y - X @ fit.coef - fit.intercept)[fit.flagged]
    )


def test_an_exact_fit_numbers_its_outlier_and_draws_any_name(tmp_path):
    X, y = np.arange(1.0, 17)[:, None], np.append(np.arange(1.0, 16), 1000)
    model = sos.RobustRegressor().fit(X, y)
    figure = plots.plot_fit(model, X, y, target=r"$\nonsense{$ 中")
    assert [text.get_text() for text in figure.axes[0].texts] == ["16"]
    assert "no band" in figure.axes[0].get_title()
    assert np.isfinite(plots.plot_leverage(model, X, y).axes[0].collections[1].get_offsets()).all()
    plots.save(figure, tmp_path / "fit.svg")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.svg"]


def test_the_worst_direction_points_at_the_heavy_column():
    X = np.random.default_rng(0).normal(size=(500, 3))
    X[:, 1] = X[:, 1] ** 3 / 1000
    rows, weights = plots.plot_direction(sos.hypercontractivity(X), X, list("abc")).axes
    assert sum(bar.get_height() for bar in rows.patches) == 500
    assert np.argmax([abs(bar.get_width()) for bar in weights.patches]) == 1


def test_completion_shows_the_pattern_and_the_spectrum():
    problem = workloads.completion(30, 20, 2, 0.6, 0.01, "corner", seed=0)
    result = sos.complete(problem.observed, 0.01)
    pattern, spectrum = plots.plot_completion(result, problem.observed).axes
    np.testing.assert_array_equal(pattern.images[0].get_array(), ~np.isnan(problem.observed))
    np.testing.assert_array_equal(spectrum.lines[0].get_ydata(), result.singular_values[:2])
    model = sos.SemirandomPCR().fit(problem.observed, problem.y)
    errors = plots.plot_pcr(model, problem.observed, problem.y).axes[1]
    assert errors.lines[1].get_xdata()[0] == model.rank_


def test_a_dependency_graph_has_a_downward_arrow_for_each_citation_and_no_overlap():
    path = Path(__file__).parents[2] / "proofs/robust_regression.cert.json"
    script = sos.Certificate.load(path)
    entries = {entry.name: entry for entry in Outline.of(script).entries if entry.kind != "let"}
    (axes,) = plots.plot_dependencies(script).axes
    assert len(axes.patches) == sum(len(entries.keys() & {*e.uses}) for e in entries.values())
    assert all(np.diff(arrow.get_path().vertices[[0, -1], 1]) < 0 for arrow in axes.patches)
    boxes = [text.get_window_extent() for text in axes.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    with pytest.raises(sos.InputError, match="proof script"):
        plots.plot_dependencies(sos.prove("x**2 >= 0"))
