"""The `numrpy` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence

import numrpy as nr
from numrpy.cli import check, info, matmul, quantize

__all__ = ["main"]

_COMMANDS = {"check": check, "info": info, "matmul": matmul, "quantize": quantize}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="numrpy", description="One Tensor on NumPy, CUDA and WebGPU."
    )
    parser.add_argument("--version", action="version", version=f"numrpy {nr.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        return _COMMANDS[arguments.command].run(arguments) or 0
    except (nr.NumrpyError, OSError) as error:
        print(f"numrpy: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("numrpy: interrupted", file=sys.stderr)
        return 130
