"""What an entry of the case table holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tests.support.values import ALL


class Sample:
    """The arguments of one call. Its NumPy arrays become tensors in the layout under test."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs


@dataclass
class Case:
    name: str  # under `numrpy`
    samples: Callable  # (rng, dtype) -> Samples: ragged, 0-d and empty ones among them
    oracle: Callable  # a sample's arguments -> an Expected, or an array that must match exactly
    dtypes: Sequence = tuple(ALL)
    reads_scalars: bool = False  # whether it may read a few numbers back from the device


CASES: dict[str, Case] = {}


def case(*args, **kwargs):
    entry = Case(*args, **kwargs)
    assert entry.name not in CASES
    CASES[entry.name] = entry


TESTED_APART: dict[str, str] = {}


def tested_apart(file, names):
    """For functions that do not compute a tensor from tensors: the file under tests/ that does."""
    TESTED_APART.update(dict.fromkeys(names.split(), file))


tested_apart(
    "conformance/test_devices.py",
    "default_device device devices forbid_transfers memory_stats synchronize",
)
tested_apart("conformance/test_dispatch.py", "dispatch_table register_kernel")
tested_apart("conformance/test_views.py", "broadcast_shapes shares_memory empty empty_like")
tested_apart(
    "conformance/test_promotion.py",
    "__array_namespace_info__ can_cast finfo iinfo isdtype result_type",
)
