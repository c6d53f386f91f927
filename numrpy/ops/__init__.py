"""The public functions, and the rules that validate their arguments on every device."""

from numrpy.ops import indexing, namespace, numpy_protocols, printing, transfer, views

# Tensor's methods reach these through the package.
__all__ = ["indexing", "namespace", "numpy_protocols", "printing", "transfer", "views"]
