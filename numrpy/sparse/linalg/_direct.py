"""The exports that rest on factorizations and orderings."""

__all__: list[str] = []
