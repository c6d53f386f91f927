"""The `numrpy` command."""

import re

import numpy as np
import pytest

from numrpy.cli import main


def errors_in(output):
    return [float(number) for number in re.findall(r"(\S+) against", output)]


def test_info_lists_the_device(device, capsys):
    assert main(["info"]) == 0
    assert re.search(rf"^{device}: (?!unavailable)", capsys.readouterr().out, re.MULTILINE)


def test_matmul_on_built_in_data(capsys):
    assert main(["matmul"]) == 0
    kernel, quantization = errors_in(capsys.readouterr().out)
    assert kernel < 2e-4 and 0.02 < quantization < 0.05


def test_matmul_on_files(device, rng, tmp_path, capsys):
    np.save(tmp_path / "a b.npy", np.asfortranarray(rng.standard_normal((30, 50))).astype(">f8"))
    np.save(tmp_path / "b.npy", rng.integers(-9, 9, (50, 20)))
    assert (
        main(
            ["matmul", str(tmp_path / "a b.npy"), str(tmp_path / "b.npy"), "--device", str(device)]
        )
        == 0
    )
    output = capsys.readouterr().out
    assert f"device  {device}:" in output and "30 x 50 times 50 x 20" in output
    assert errors_in(output)[0] < 2e-4


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("1,2\n3,4\n"), "not a .npy"),
        (lambda path: np.save(path, np.array([{}])), "pickled"),
        (lambda path: np.save(path, np.ones(3)), r"shape \(3,\)"),
        (lambda path: np.save(path, np.ones((2, 3))), "3 columns meet 2 rows"),
    ],
)
def test_matmul_explains_a_bad_file(tmp_path, capsys, write, message):
    write(tmp_path / "a.npy")
    assert main(["matmul", *[str(tmp_path / "a.npy")] * 2, "--device", "cpu"]) == 1
    assert re.search(message, capsys.readouterr().err)
