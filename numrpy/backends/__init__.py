"""The three runtimes and their kernels. `gpu` holds what CUDA and WebGPU share."""

__all__: list[str] = []
