"""Transforms that save launches: `fuse` and `capture`."""

__all__: list[str] = []
