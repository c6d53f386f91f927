"""examples/heat.py against the analytic solution."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import numrpy as nr


@pytest.fixture(scope="module")
def heat():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "heat.py"))


def test_the_error_is_of_second_order(device, heat):
    errors = []
    for size in (33, 65):
        x = np.linspace(0, np.pi, size)
        mode = np.outer(np.sin(2 * x), np.sin(3 * x))
        with nr.forbid_transfers():
            end = heat["solve"](nr.asarray(mode.astype(np.float32)), 0.05)
        errors.append(abs(end.numpy() - mode * np.exp(-13 * 0.05)).max())
    assert errors[1] < 1e-3 and 3.5 < errors[0] / errors[1] < 4.5


def test_it_saves_a_plot(device, heat, tmp_path, capsys):
    path = tmp_path / "plot.png"
    heat["main"](["--device", str(device), "--size", "33", "--output", str(path)])
    assert float(capsys.readouterr().out.split(": ")[1].split(";")[0]) < 5e-3
    assert path.read_bytes().startswith(b"\x89PNG")
