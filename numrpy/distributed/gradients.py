"""Averaging gradients over the ranks while the backward pass is still running."""

from collections.abc import Iterator, ValuesView
from contextlib import contextmanager
from typing import Any

from numrpy.autograd import leaves
from numrpy.autograd.tape import Node
from numrpy.core import trees
from numrpy.core.tensor import Tensor
from numrpy.distributed.communicator import Communicator
from numrpy.distributed.job import communicator_or_world
from numrpy.errors import InvalidValueError
from numrpy.layout import as_int
from numrpy.ops.creation import zeros_like
from numrpy.ops.joining import concat
from numrpy.ops.views import reshape

__all__ = ["GradientAverager"]


def _in_buckets(parameters: list[Tensor], limit: int) -> list[list[Tensor]]:
    """The last first, since a backward pass reaches those first."""
    buckets: list[list[Tensor]] = []
    filled, kind = 0, None
    for p in reversed(parameters):
        if filled + p.nbytes > limit or kind != (p.dtype, p.device):
            buckets.append([])
            filled, kind = 0, (p.dtype, p.device)
        buckets[-1].append(p)
        filled += p.nbytes
    return buckets


class GradientAverager:
    """After this, each `backward` leaves the mean over the ranks in the parameters' `grad`.

    `parameters` may be nested lists and dicts, in the order of the forward pass. Their gradients
    travel in buckets of `bucket_bytes`, each as soon as it is complete. A parameter that a rank has
    not used counts as zeros there, and one whose `requires_grad` is off is left out.

    >>> w = nr.ones(2)
    >>> w.requires_grad = True
    >>> averager = nr.distributed.GradientAverager([w])
    >>> (w * 3).sum().backward()
    >>> w.grad.tolist()
    [3.0, 3.0]
    """

    def __init__(
        self, parameters: Any, comm: Communicator | None = None, *, bucket_bytes: int = 25 << 20
    ) -> None:
        op = "GradientAverager"
        self._comm, self._is_paused = communicator_or_world(op, comm), False
        nested = list(parameters) if isinstance(parameters, Iterator | ValuesView) else parameters
        given = trees.flatten(nested)[0]
        nodes = [leaves.leaf_node(p) if isinstance(p, Tensor) else None for p in given]
        if not nodes or any(node is None or node.watcher for node in nodes):
            raise InvalidValueError(
                f"{op}: give tensors whose requires_grad has been set, and that no other "
                "averager has"
            )
        self._parameters: dict[Any, Tensor] = dict(zip(nodes, given, strict=True))
        if (limit := as_int(op, "bucket_bytes", bucket_bytes)) < 0:
            raise InvalidValueError(f"{op}: bucket_bytes must not be negative, and is {limit}")
        self._buckets = _in_buckets(list(self._parameters.values()), limit)
        for node in self._parameters:
            node.watcher = self._start_pass

    def _start_pass(self) -> "_Pass":
        return _Pass(self)

    def _average(self, bucket: list[Tensor]) -> None:
        local = [zeros_like(p) if p.grad is None else p.grad for p in bucket]
        joined = concat(local, axis=None) if len(local) > 1 else reshape(local[0], -1)
        mean, start = self._comm.all_reduce(joined, "mean"), 0
        for p, g in zip(bucket, local, strict=True):
            g[...] = reshape(mean[start : start + p.size], p.shape)
            p.grad, start = g, start + p.size

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Let gradients add up on each rank. The first `backward` after it averages the total."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def remove(self) -> None:
        """Stop averaging."""
        for node in self._parameters:
            node.watcher = None if node.watcher == self._start_pass else node.watcher


class _Pass:
    """One backward pass. Buckets go in one order on every rank, whichever fills first."""

    def __init__(self, averager: GradientAverager) -> None:
        self._averager = averager
        buckets = [] if averager._is_paused else averager._buckets[::-1]
        tracked = ([p for p in bucket if p.requires_grad] for bucket in buckets)
        self._waiting = [bucket for bucket in tracked if bucket]
        self._complete: set[Node | None] = set()

    def completed(self, node: Node) -> None:
        self._complete.add(node)
        while self._waiting and self._complete.issuperset(map(leaves.leaf_node, self._waiting[-1])):
            self._averager._average(self._waiting.pop())

    def finished(self) -> None:
        while self._waiting:
            self._averager._average(self._waiting.pop())
