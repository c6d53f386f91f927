"""Branches that the host takes for a whole batch, which under `vmap` includes every example."""

from numrpy.core.tensor import Tensor
from numrpy.core.tracing import innermost

__all__: list[str] = []


def with_all_examples(x: Tensor) -> Tensor:
    """The tensor to read in place of `x`. Each enclosing `vmap` adds an axis in front."""
    inner = innermost(x)
    return x if inner is None else inner


def anywhere(mask: Tensor) -> bool:
    return bool(with_all_examples(mask).any().item())
