"""Exports under construction."""

__all__: list[str] = []
