"""Ranks arranged for data, pipeline and tensor parallelism."""

import math
from typing import Any

import numpy as np

from numrpy.distributed.communicator import Communicator
from numrpy.distributed.job import communicator_or_world
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import as_int

__all__ = ["Mesh"]


class Mesh:
    """A grid of `data` x `pipeline` x `tensor` ranks. `data` takes what is left, unless given.

    Neighbouring ranks share a tensor group, since that one talks the most. Every rank makes the
    mesh together. `shape` and `coordinates` are dicts by the three names.

    >>> nr.distributed.Mesh(tensor=1).group("data").world_size
    1
    """

    def __init__(
        self,
        comm: Communicator | None = None,
        *,
        data: int | None = None,
        pipeline: int = 1,
        tensor: int = 1,
    ) -> None:
        comm = communicator_or_world("Mesh", comm)
        inner = as_int("Mesh", "pipeline", pipeline), as_int("Mesh", "tensor", tensor)
        rest = comm.world_size // max(math.prod(inner), 1)
        sizes = (rest if data is None else as_int("Mesh", "data", data), *inner)
        self.shape = dict(zip(("data", "pipeline", "tensor"), sizes, strict=True))
        comm._agree(f"makes a Mesh of {self.shape}")
        if min(sizes) < 1 or math.prod(sizes) != comm.world_size:
            raise ShapeError(
                f"Mesh: the sizes {self.shape} must multiply to {comm.world_size} ranks"
            )
        place = [int(index) for index in np.unravel_index(comm.rank, sizes)]
        self.coordinates = dict(zip(self.shape, place, strict=True))
        self._groups: dict[str, Any] = {"world": comm}
        for axis, name in enumerate(self.shape):
            first = comm.rank - place[axis] * math.prod(sizes[axis + 1 :])
            self._groups[name] = comm.split(first, place[axis])

    def group(self, name: str) -> Communicator:
        """The ranks that differ from it only in "data", "pipeline" or "tensor"; or the "world"."""
        if not isinstance(name, str) or name not in self._groups:
            raise InvalidValueError(f"Mesh: there is no group {name!r}; use {tuple(self._groups)}")
        return self._groups[name]  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"<Mesh {self.shape}, at {self.coordinates}>"
