"""`tools/sanitize.py`, as far as it goes without a GPU."""

import pytest

import numrpy as nr
from tools import sanitize
from tools.ragged_workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_makes_valid_calls(name):
    before = nr.memory_stats("cpu")["launches"]
    with nr.device("cpu"):
        WORKLOADS[name]()
    assert nr.memory_stats("cpu")["launches"] > before


@pytest.mark.parametrize(
    ("script", "arguments", "status", "printed"),
    [
        ("echo launched: map", ["scans"], 0, "2 of 2 runs are clean"),
        ("echo launched: map", [], 1, "never launched: add_positions"),
        ("echo Invalid write; echo launched: map; exit 9", ["scans"], 1, "Invalid write"),
        ("true", ["scans"], 1, "0 of 2 runs are clean"),
    ],
)
def test_the_verdict(tmp_path, monkeypatch, capsys, script, arguments, status, printed):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text(f"#!/bin/sh\n{script}\n")
    sanitizer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.argv", ["sanitize", *arguments])
    assert sanitize.main() == status
    assert printed in capsys.readouterr().out
