"""Between quantized weights and the several tensors that a checkpoint stores for each."""

__all__: list[str] = []
