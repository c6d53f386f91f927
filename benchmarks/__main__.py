"""Runs the suites that this machine has the devices for, and writes a table and JSON."""

import argparse
import dataclasses
import importlib
import json
import pkgutil
import sys
from pathlib import Path

import benchmarks
import numrpy as nr
from benchmarks.harness import SUITES, Row

HEADER = """| Work | numrpy, µs | Peer | Peer, µs | Ratio | Target | Error |
|---|--:|---|--:|--:|---|--:|"""


def format_row(row: Row) -> str:
    verdict = (
        ""
        if row.target is None
        else f"{row.target:.2f}{'' if row.ratio >= row.target else ' missed'}"
    )
    cells = (
        row.work,
        f"{row.ours_us:,.2f}",
        row.peer,
        f"{row.peer_us:,.2f}",
        f"{row.ratio:.2f}",
        verdict,
        f"{row.error:.1e}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"benchmarks.{module.name}")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {' '.join(SUITES)}")
    parser.add_argument("--output", type=Path, default=Path("benchmarks/results"), help="a folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"there is no suite {' '.join(unknown)}; choose among {' '.join(SUITES)}")

    hardware: dict[str, dict[str, str]] = {}
    rows: list[Row] = []
    print(HEADER)
    for name in arguments.suites or SUITES:
        if missing := [device for device in SUITES[name].needs if device not in nr.devices()]:
            print(f"{name} is left out: there is no {' or '.join(missing)} device", file=sys.stderr)
            continue
        hardware |= {d: nr.empty(0, device=d).runtime.describe() for d in SUITES[name].needs}
        for row in SUITES[name].rows():
            print(format_row(row), flush=True)
            rows.append(row)

    peers = {
        name: sys.modules[name].__version__
        for name in ("numpy", "torch", "cupy", "wgpu")
        if name in sys.modules
    }
    results = [{**dataclasses.asdict(row), "ratio": row.ratio} for row in rows]
    arguments.output.mkdir(parents=True, exist_ok=True)
    report = json.dumps({"hardware": hardware, "versions": peers, "rows": results}, indent=1)
    (arguments.output / "results.json").write_text(report + "\n", "utf-8")
    (arguments.output / "results.md").write_text(
        "\n".join([HEADER, *map(format_row, rows), ""]), "utf-8"
    )
    print(*(f"{device}: {about['name']}" for device, about in hardware.items()), sep="\n")


if __name__ == "__main__":
    main()
