"""Measures the table of special.md: `python docs/special_table.py [POINTS [PROCESSES]]`.

It needs mpmath, a CUDA card and a WebGPU adapter with float64.
"""

import multiprocessing
import sys
from functools import partial
from pathlib import Path

import numpy as np

import numrpy as nr

PAGE = Path(__file__).with_name("special.md")
DEVICES = ("cpu", "cuda", "webgpu")
sys.path.insert(0, str(PAGE.parents[1]))

from tests.support.special_functions import BOUNDS, ENTRIES, errors, reference  # noqa: E402


def cell(name: str, dtype: np.dtype, device: str, points: int) -> str:
    columns, exact = reference(name, dtype, points)
    with nr.device(device):
        error = errors(name, ENTRIES[name](*columns), columns, exact, device)
    worst, refused = np.nanmax(error), np.isnan(error).sum()
    text = f"{worst:.0e}" if worst <= BOUNDS[dtype] else f"**{worst:.0e}**"
    return text.replace("0e+00", "0") + (f", {refused} NaN" if refused else "")


def row(name: str, points: int) -> str:
    cells = [cell(name, dtype, device, points) for dtype in BOUNDS for device in DEVICES]
    line = f"| `{name}` | {' | '.join(cells)} |"
    print(line, flush=True)
    return line


def main(points: int = 300, processes: int = 4) -> None:
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        rows = pool.map(partial(row, points=points), ENTRIES, chunksize=1)
    titles = [f"{dtype} {device}" for dtype in BOUNDS for device in DEVICES]
    head = [f"| Function | {' | '.join(titles)} |", "|---|" + "--:|" * len(titles)]
    text = PAGE.read_text("utf-8").partition("| Function |")[0]
    PAGE.write_text(text + "\n".join([*head, *rows, ""]), "utf-8")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
