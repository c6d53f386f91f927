"""The exports that rest on eigenvalues and singular values."""

__all__: list[str] = []
