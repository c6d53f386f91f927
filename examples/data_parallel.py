"""Trains one network on several ranks, each with its share of every batch.

mpiexec -n 2 python examples/data_parallel.py --device cpu
"""

import argparse

import numrpy as nr

BATCH, FEATURES, HIDDEN, RATE = 256, 16, 64, 0.1


def train(comm: nr.distributed.Communicator, steps: int) -> float:
    """The last loss. It is the same, to rounding, however many ranks there are."""
    rng = nr.random.default_rng(0)  # one seed, so every rank starts from the same weights

    def normal(*shape: int) -> nr.Tensor:
        return rng.standard_normal(shape, dtype=nr.float32)

    teacher = normal(FEATURES, 1) / FEATURES**0.5
    weights = [normal(FEATURES, HIDDEN) / FEATURES**0.5, normal(HIDDEN, 1) / HIDDEN**0.5]
    for w in weights:
        w.requires_grad = True
    nr.distributed.GradientAverager(weights, comm)

    for _ in range(steps):
        x = nr.split(normal(BATCH, FEATURES), comm.world_size)[comm.rank]
        error = nr.tanh(x @ weights[0]) @ weights[1] - nr.tanh(x @ teacher)
        loss = nr.square(error).mean()
        loss.backward()
        with nr.autograd.no_grad():
            for w in weights:
                w -= RATE * w.grad
                w.grad = None
    return comm.all_reduce(loss.detach(), "mean").item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto", help='"cuda" gives each rank a GPU, in turn')
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.steps < 1:
        parser.error("--steps must be at least 1")
    comm = nr.distributed.init()
    alike = [d for d in nr.devices() if d.backend == nr.device(arguments.device).backend]
    is_shared = ":" in arguments.device or alike[0].backend != "cuda"
    with nr.device(arguments.device if is_shared else alike[comm.local_rank % len(alike)]):
        loss = train(comm, arguments.steps)
    if comm.rank == 0:
        print(f"loss {loss:.7f} on {comm.world_size} rank(s)")


if __name__ == "__main__":
    main()
