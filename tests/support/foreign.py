"""Arrays as another library would offer them."""

from numrpy import dtypes as dt

NUMPY_DTYPES = [dtype for dtype in dt.ALL if dtype not in (dt.bfloat16, *dt.FP8)]
LAYOUTS = [  # of a matrix
    lambda x: x,
    lambda x: x.T,
    lambda x: x[1:, 1::2],
    lambda x: x[::-1, ::-3],
    lambda x: x[2:3, 3:4].reshape(()),
    lambda x: x[:0],
]


class Foreign:
    """Offers an array through DLPack alone."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class CudaArray:
    """Offers an array through the CUDA array interface alone."""

    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__
