"""`hyper`, `regress`, `complete` and `pcr`, and `check --data` on what they save."""

import os
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import sosproof as sos
from sosproof.cli.tables import arrays


def test_hyper_agrees_with_numpy_both_ways(cli, poisoned):
    found = cli("hyper rows.csv --drop y --out c.json --json").json
    shown = sos.verify("c.json", data=poisoned.X)
    assert (shown.lower, shown.upper) == (Fraction(found["lower"]), Fraction(found["upper"]))
    assert found["lower_float"] <= shown.lower <= shown.upper <= found["upper_float"]
    along = poisoned.X @ [found["direction"][name] for name in "ab"]
    assert np.mean(along**4) / np.mean(along**2) ** 2 == pytest.approx(shown.lower, rel=1e-3)
    assert cli(f"check c.json --data rows.csv --at-most {found['upper']}").code == 0
    assert cli("check c.json --data rows.csv --at-most 1").code == 1
    stated = "check c.json --data rows.csv --parameter order=4 --parameter center="
    assert (cli(f"{stated}false").code, cli(f"{stated}true").code) == (0, 1)
    sos.hypercontractivity(poisoned.X).certificate.save("python.json")
    assert cli("check python.json --data rows.csv --columns a,b").code == 0
    assert cli("check python.json --data rows.csv").code == 1


def test_regress_flags_the_bad_rows_and_proves_intervals_around_the_truth(cli, poisoned):
    found = cli("regress rows.csv --target y --gamma 0.05 --out c.json --json").json
    assert {*np.flatnonzero(~poisoned.clean) + 1} <= {*found["flagged_rows"]}
    assert poisoned.error(np.array([*found["coefficients"].values()]), found["intercept"]) < 0.3
    for (low, high), truth in zip(found["intervals"].values(), [0, *poisoned.w], strict=True):
        assert low <= truth <= high
    assert sos.verify("c.json", data=(poisoned.X, poisoned.y)).upper == Fraction(found["radius"])
    assert "of 'a', 'b', with the target 'y'" in cli("check c.json --data rows.csv").out
    assert cli("check c.json").refused("--data")

    table = np.column_stack([poisoned.X, poisoned.y])
    np.save("same.npy", table)
    np.savetxt("moved.csv", table[:, ::-1], delimiter=";", header="y;b;a", comments="")
    assert (
        cli("check c.json --data same.npy").code == cli("check c.json --data moved.csv").code == 0
    )
    np.save("x.npy", poisoned.X)
    np.save("y.npy", poisoned.y)
    assert cli("check c.json --data x=x.npy --data y=y.npy").code == 0
    table[7, 0] = np.nextafter(table[7, 0], 0)
    np.save("other.npy", table)
    assert cli("check c.json --data other.npy").code == 1


def test_without_a_radius_there_is_a_fit_but_no_certificate(cli):
    Path("t.csv").write_text("x,y\n" + "".join(f"{x},{x + x % 3 / 10}\n" for x in range(12)))
    assert cli("regress t.csv --target y --gamma 0.45 --json").json["reason"]
    assert cli("regress t.csv --target y --gamma 0.45").code == 0
    assert cli("regress t.csv --target y --gamma 0.45 --out c.json").code == 3
    assert not Path("c.json").exists()


def test_the_way_that_a_table_was_read_travels_with_its_certificate(cli):
    Path("t.csv").write_text("id;a;b\np;1,250;2\nq;2,500;1\nr;3,125;7\n")
    assert cli("hyper t.csv --drop id --decimal comma --out c.json").code == 0
    assert cli("check c.json --data t.csv").code == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target y --gamma 0.5", "below 1/2"),
        ("--target y --gamma lots", "gamma"),
        ("--target z", "no column 'z'; the columns are 'a', 'y', 'b'"),
        ("--target y --columns y", "no column besides"),
        ("--target y --plot fit.txt", ".png"),
        ("--target y --out rows.csv", "never overwritten"),
        ("--target y --out link.csv", "never overwritten"),
        ("--target y --out .", "not an ordinary file"),
        ("", "--target"),
    ],
)
def test_bad_options_are_refused_and_the_input_survives(cli, poisoned, options, words):
    os.link("rows.csv", "link.csv")
    before = Path("rows.csv").read_bytes()
    assert cli(f"regress rows.csv {options}").refused(words)
    assert Path("rows.csv").read_bytes() == before


def test_too_few_rows_and_nan_are_refused(cli):
    Path("few.csv").write_text("a,b,y\n1,2,3\n4,5,7\n2,9,1\n")
    assert cli("regress few.csv --target y").refused("too few rows")
    Path("nan.csv").write_text("a,b\n1,2\nNaN,5\n")
    assert cli("hyper nan.csv").refused("nan.csv", "row 2", "column 'a'", "NaN")


def test_complete_keeps_what_was_observed_and_what_was_left_out(cli, gappy):
    found = cli("complete gaps.csv --drop y --out full.csv --certificate c.json --json").json
    filled, seen = np.loadtxt("full.csv", delimiter=",", skiprows=1), ~np.isnan(gappy.observed)
    assert (found["rank"], found["gaps"], found["unrecoverable"]) == (2, (~seen).sum(), 0)
    np.testing.assert_array_equal(filled[:, :-1][seen], gappy.observed[seen])
    np.testing.assert_array_equal(filled[:, -1], gappy.y)
    assert np.abs(filled[:, :-1] - gappy.truth).max() < 0.1
    assert sos.verify("c.json", data=gappy.observed).lower == Fraction(found["lower"])
    assert cli("check c.json --data gaps.csv").code == 0


def test_complete_invents_nothing(cli):
    Path("t.csv").write_text("a,b,c\n1.5,,\n0,,\n,5,\n,8,\n")
    outcome = cli("complete t.csv --out full.csv")
    assert "disconnected" in outcome.out
    assert "column 'c'" in outcome.out
    assert np.isnan(np.loadtxt("full.csv", delimiter=",", skiprows=1)).sum() == 8


def test_pcr_predicts_the_rows_that_lack_a_target(cli, gappy):
    table = np.column_stack([gappy.observed, np.where(np.arange(40) < 30, gappy.y, np.nan)])
    np.save("t.npy", table)
    found = cli("pcr t.npy --target 17 --out p.npy --certificate c.json --json").json
    assert (found["rank"], found["rows"]) == (2, 30)
    np.testing.assert_allclose(found["predictions"], gappy.signal, atol=0.1)
    np.testing.assert_array_equal(np.load("p.npy")[:, -1], found["predictions"])
    assert cli("check c.json --data t.npy").code == 0


def test_pcr_numbers_rows_as_the_file_does(cli, gappy):
    table = np.column_stack([gappy.observed, gappy.y])
    table[:3, -1] = table[[1, 9], :-1] = np.nan
    np.save("t.npy", table)
    assert cli("pcr t.npy --target 17 --json").json["diagnostics"]["empty_rows"] == [10]
    text = cli("pcr t.npy --target 17").out
    assert "row 10" in text
    assert "no prediction: 2" in text


def test_a_certificate_made_through_dask_checks_against_the_csv(cli, poisoned, monkeypatch):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pytest.importorskip("dask")
    monkeypatch.setattr(arrays, "LAZY_CELLS", 0)
    columns = {"a": poisoned.X[:, 0], "y": poisoned.y, "b": poisoned.X[:, 1]}
    pq.write_table(pa.table(columns), "rows.parquet", row_group_size=250)
    assert cli("regress rows.parquet --target y --gamma 0.05 --out c.json").code == 0
    assert cli("check c.json --data rows.csv").code == 0
    assert cli("check c.json --data rows.parquet").code == 0


def test_a_missing_extra_is_named_before_any_work(cli, monkeypatch):
    monkeypatch.setattr("sosproof.cli.extras.find_spec", lambda _: None)
    assert cli("hyper absent.csv --plot p.png").refused("extra 'plot'", "matplotlib")


def test_plot_writes_a_picture(cli, poisoned):
    pytest.importorskip("matplotlib")
    assert cli("regress rows.csv --target y --no-guarantee --plot p.PNG").code == 0
    assert Path("p.PNG").read_bytes().startswith(b"\x89PNG")
