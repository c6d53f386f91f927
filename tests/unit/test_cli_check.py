"""`numrpy check` passes right results and reports wrong ones."""

import pytest

import numrpy as nr
from numrpy.cli import check, check_cases, main


def keep_only(monkeypatch, *names):
    monkeypatch.setattr(check, "CASES", [case for case in check.CASES if case.name in names])


def test_the_cpu_passes_every_check(capsys):
    assert main(["check", "--device", "cpu"]) == 0
    assert f"{sum(len(case.dtypes) for case in check.CASES)} passed" in capsys.readouterr().out


def test_a_gpu_passes_a_sample(gpu, monkeypatch, capsys):
    keep_only(monkeypatch, "divide", "sum", "matmul_fp8 of 3 rows")
    assert main(["check", "--device", str(gpu)]) == 0
    assert f"device {gpu}" in capsys.readouterr().out


@pytest.mark.hardware
def test_a_gpu_passes_the_checks_of_layers_and_linear_algebra(gpu, monkeypatch, capsys):
    monkeypatch.setattr(check, "CASES", list(check_cases._libraries()))
    assert main(["check", "--device", str(gpu)]) == 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("exp", lambda y: y * (1 + 2e-6), "values are wrong"),
        ("exp", nr.nan_to_num, "values are wrong"),
        ("exp", lambda y: y * nr.nan, "got nan"),
        ("sum", lambda y: y + 2, "1 of 1 values are wrong"),
        ("argmin", lambda y: y + 1, "1 of 1 values are wrong"),
        ("sort", lambda y: y[1:], "the shape is"),
        ("sort", lambda y: y.reshape(2, 2), "ShapeError"),
    ],
)
def test_a_fault_is_reported(name, spoil, message, monkeypatch, capsys):
    keep_only(monkeypatch, name)
    original = getattr(nr, name)
    monkeypatch.setattr(nr, name, lambda x: spoil(original(x)))
    assert main(["check", "--device", "cpu"]) == 1
    output = capsys.readouterr().out
    assert f"FAILED {name}, float32" in output and message in output and "bug report" in output


def test_it_says_when_time_ran_out(monkeypatch, capsys):
    monkeypatch.setattr(check, "SECONDS", -1)
    assert main(["check", "--device", "cpu"]) == 0
    assert "more did not run" in capsys.readouterr().out
