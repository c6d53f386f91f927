"""Run every CUDA kernel at ragged sizes under NVIDIA's `compute-sanitizer`, which must be on PATH.

python -m tools.sanitize                            memcheck and racecheck, on every workload
python -m tools.sanitize --tools racecheck sorts    one of them, on one workload

Each run is a process of its own. A full run also fails if some `.cu` file was never launched.
"""

import argparse
import faulthandler
import itertools
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numrpy as nr
from tools.ragged_workloads import BY_GENERATION, WORKLOADS

ROOT = Path(__file__).parents[1]
TOOLS = {
    # With padding, an overrun cannot land in the next tensor.
    "memcheck": ["--padding", "4096", "--destroy-on-device-error", "kernel"],
    "racecheck": [],
    "synccheck": [],
}
_SHOWN_LINES = 25  # of each output of a run that fails


class Run(NamedTuple):
    tool: str
    workload: str
    generation: str = ""  # for NUMRPY_CUDA_ARCH


def run_here(workload: str) -> None:
    """Inside the sanitizer: run a workload, and print the kernel files that it launched."""
    import cupy

    cupy.cuda.set_allocator(None)  # a pool would hide overruns; now each tensor is one cudaMalloc
    runtime: Any = nr.empty(0, device="cuda").runtime
    prepare, launched = runtime.prepare, set()

    def noting(kernel: Any) -> Any:
        launch = prepare(kernel)
        return lambda *args: launched.add(kernel.file) or launch(*args)

    runtime.prepare = noting
    with runtime.device:
        WORKLOADS[workload]()
        nr.synchronize()
    print("launched:", *sorted(launched))


def sanitize(run: Run, timeout: float) -> tuple[bool, list[str]]:
    """Whether the run was clean, and the files that it launched. It prints its outcome."""
    command = ["compute-sanitizer", "--tool", run.tool, *TOOLS[run.tool], "--error-exitcode", "9"]
    command += ["--print-limit", "4", "--show-backtrace", "no", "--report-api-errors", "no"]
    command += [
        sys.executable,
        "-m",
        "tools.sanitize",
        "--here",
        f"--timeout={timeout}",
        run.workload,
    ]
    start = time.monotonic()
    environment = os.environ | {"NUMRPY_CUDA_ARCH": run.generation, "OMP_NUM_THREADS": "1"}
    process = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    launched = re.search(r"^launched: (.*)", process.stdout, re.MULTILINE)
    is_clean = process.returncode == 0 and launched is not None
    name = f"{run.tool} {run.workload}" + f" as sm_{run.generation}" * bool(run.generation)
    lines = [f"{'ok  ' if is_clean else 'FAIL'} {name} ({time.monotonic() - start:.0f} s)"]
    if not is_clean:
        # The first findings, and the end of any traceback.
        shown = (
            process.stdout.splitlines()[:_SHOWN_LINES] + process.stderr.splitlines()[-_SHOWN_LINES:]
        )
        lines += [f"     {line}" for line in shown]
    print("\n".join(lines), flush=True)
    return is_clean, launched[1].split() if launched else []


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", help=f"by default all: {', '.join(WORKLOADS)}")
    parser.add_argument("--tools", action="append", choices=TOOLS, help="may be repeated")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each run")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()!r}")
    if options.here:
        faulthandler.dump_traceback_later(options.timeout, exit=True)
        run_here(*options.workloads)
        return 0
    if shutil.which("compute-sanitizer") is None:
        parser.error("compute-sanitizer is not on PATH; it comes with NVIDIA's CUDA toolkit")

    names = options.workloads or list(WORKLOADS)
    variants = [(name, "") for name in names] + [(n, "80") for n in names if n in BY_GENERATION]
    tools = options.tools or ["memcheck", "racecheck"]
    runs = [Run(tool, *variant) for tool, variant in itertools.product(tools, variants)]
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts, files = zip(
            *pool.map(partial(sanitize, timeout=options.timeout), runs), strict=True
        )
    every_file = {path.stem for path in (ROOT / "kernels" / "cuda").glob("*.cu")}
    missed = every_file.difference(*files)
    print(
        f"{sum(verdicts)} of {len(runs)} runs are clean; "
        f"they launched {len(every_file - missed)} of {len(every_file)} kernel files"
    )
    if is_incomplete := bool(missed) and not options.workloads:
        print("never launched:", *sorted(missed))
    return int(is_incomplete or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
