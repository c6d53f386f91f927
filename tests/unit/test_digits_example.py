"""examples/digits.py learns the digits."""

import re

from examples import digits


def test_it_learns_and_saves_a_plot(device, tmp_path, capsys):
    path = tmp_path / "plot.png"
    digits.main(["--device", str(device), "--epochs", "4", "--output", str(path)])
    assert float(re.search(r"accuracy ([\d.]+)%", capsys.readouterr().out)[1]) > 93
    assert path.read_bytes().startswith(b"\x89PNG")
