"""Solve the heat equation on a square with cold edges, and plot it with its error.

python examples/heat.py --device webgpu    (needs matplotlib)
"""

import argparse

from matplotlib.figure import Figure

import numrpy as nr

# Each is (amplitude, half-waves along x, half-waves along y), and decays at a rate of its own.
MODES = [(1.0, 1, 1), (0.6, 3, 2), (0.4, 2, 5)]


def exact(size: int, time: float) -> nr.Tensor:
    """The solution of du/dt = laplacian(u), on a grid of size x size points."""
    x = nr.linspace(0, nr.pi, size, dtype=nr.float32)
    y = x[:, None]
    return sum(
        amplitude * nr.e ** (-(m**2 + n**2) * time) * nr.sin(m * x) * nr.sin(n * y)
        for amplitude, m, n in MODES
    )


def solve(start: nr.Tensor, time: float) -> nr.Tensor:
    """Take explicit steps with the five-point stencil."""
    u = start.copy()
    spacing = nr.pi / (len(u) - 1)
    steps = int(5 * time / spacing**2) + 1  # A step above spacing**2 / 4 would be unstable.
    rate = time / steps / spacing**2
    for _ in range(steps):
        neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += rate * (neighbours - 4 * u[1:-1, 1:-1])
    return u


def plot(panels: dict[str, nr.Tensor], path: str) -> None:
    figure = Figure(figsize=(4 * len(panels), 3.3), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        figure.colorbar(axes.imshow(values.numpy(), origin="lower", extent=(0, nr.pi, 0, nr.pi)))
        axes.set_title(title)
    figure.savefig(path)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto", help="cpu, cuda, webgpu or auto (the default)")
    parser.add_argument("--size", type=int, default=128, help="grid points along each side")
    parser.add_argument("--time", type=float, default=0.1, help="how long the heat spreads")
    parser.add_argument("--output", default="heat.png", help="where to save the plot")
    options = parser.parse_args(argv)
    if options.size < 3 or not 0 <= options.time < nr.inf:
        parser.error("--size must be at least 3, and --time finite and not negative")

    with nr.device(options.device) as device:
        start = exact(options.size, 0)
        end = solve(start, options.time)
        error = end - exact(options.size, options.time)
    plot({"t = 0": start, f"t = {options.time}": end, "computed - exact": error}, options.output)
    print(f"largest error on {device}: {abs(error).max().item():.1e}; saved {options.output}")


if __name__ == "__main__":
    main()
