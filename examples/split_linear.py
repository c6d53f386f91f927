"""Two quantized layers split across ranks, so that each holds only its share of the weights.

mpiexec -n 2 python examples/split_linear.py --device cpu
"""

import argparse

import numrpy as nr

WIDTH, HIDDEN = 256, 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    world = nr.distributed.init()
    group = nr.distributed.Mesh(world, tensor=world.world_size).group("tensor")

    rng = nr.random.default_rng(0, device=arguments.device)
    shapes = [(4, WIDTH), (HIDDEN, WIDTH), (WIDTH, HIDDEN)]
    x, up, down = (rng.standard_normal(shape, dtype=nr.float32) for shape in shapes)

    def forward(up: nr.Tensor, down: nr.Tensor) -> nr.Tensor:
        packed = [nr.quant.quantize(weight, "nf4") for weight in (up, down)]
        return nr.quant.linear(nr.nn.relu(nr.quant.linear(x, packed[0])), packed[1])

    # Each rank takes some of the hidden units: rows of one weight, and columns of the other. Its
    # result is a partial sum, so both layers together need only one collective.
    own_up = nr.split(up, group.world_size, axis=0)[group.rank]
    own_down = nr.split(down, group.world_size, axis=1)[group.rank]
    y = group.all_reduce(forward(own_up, own_down))

    if group.rank == 0:
        whole = forward(up, down)
        error = (nr.abs(y - whole).max() / nr.abs(whole).max()).item()
        print(f"difference {error:.1e} from the unsplit layers, on {group.world_size} rank(s)")


if __name__ == "__main__":
    main()
