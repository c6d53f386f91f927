"""Kernel sources: `cuda/` and `wgsl/`."""
