"""Files written without numrpy, and exact comparison of what it loads."""

import json

import gguf
import ml_dtypes
import numpy as np

import numrpy as nr

TYPE_NAMES = {
    "bool": "BOOL",
    **{f"{sign}int{n}": f"{sign.upper() or 'I'}{n}" for sign in ("", "u") for n in (8, 16, 32, 64)},
    **{f"float{n}": f"F{n}" for n in (16, 32, 64)},
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "float8_e8m0fnu": "F8_E8M0",
    "complex64": "C64",
}
E8M0 = ml_dtypes.float8_e8m0fnu


def safetensors_bytes(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def write_safetensors(path, arrays, metadata=None):
    """In the given order and without padding, so that most tensors are unaligned."""
    header, data = ({"__metadata__": metadata} if metadata else {}), b""
    for name, array in arrays.items():
        offsets = [len(data), len(data := data + array.tobytes())]
        kind = TYPE_NAMES[array.dtype.name]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": offsets}
    path.write_bytes(safetensors_bytes(header, data))
    return path


def read_safetensors(path):
    """The arrays and the metadata."""
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header, dtypes = json.loads(content[8:end]), {kind: name for name, kind in TYPE_NAMES.items()}
    metadata, arrays = header.pop("__metadata__", None), {}
    for name, entry in header.items():
        data = content[end:][slice(*entry["data_offsets"])]
        arrays[name] = np.frombuffer(data, dtypes[entry["dtype"]]).reshape(entry["shape"])
    return arrays, metadata


def write_shards(folder, *shards):
    """The path of their index."""
    weight_map = {}
    for number, arrays in enumerate(shards, 1):
        name = f"model-{number:05}-of-{len(shards):05}.safetensors"
        write_safetensors(folder / name, arrays)
        weight_map |= dict.fromkeys(arrays, name)
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))
    return index


def write_gguf(path, tensors, alignment=None, **options):
    """A value is an array, or bytes with the name of their type."""
    writer = gguf.GGUFWriter(path, "llama", **options)
    if alignment:
        writer.add_custom_alignment(alignment)
    writer.add_token_list(["a", "bé", ""])
    writer.add_token_scores([0.5, 1.0, 2.0])
    writer.add_array("nested", [[1, 2], [3]])
    for name, value in tensors.items():
        array, kind = value if isinstance(value, tuple) else (value, None)
        writer.add_tensor(name, array.copy(), raw_dtype=kind and gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _bits(value):
    if isinstance(value, nr.quant.QuantizedTensor):
        parts = map(_bits, (value.data, value.scales, value.dequantize()))
        return value.format, value.shape, value.block, value.nbytes, *parts
    array = value.numpy() if isinstance(value, nr.Tensor) else np.asarray(value)
    return array.dtype, array.shape, array.tobytes()


def assert_identical(got, expected):
    """To the bit, NaNs' payloads included. Mappings must agree in order too."""
    if isinstance(expected, dict):
        assert list(got) == list(expected)
        for name in expected:
            assert_identical(got[name], expected[name])
    else:
        assert isinstance(got, nr.Tensor | nr.quant.QuantizedTensor)
        assert _bits(got) == _bits(expected)
