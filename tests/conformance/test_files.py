"""What `save` writes, `load` and the formats' own libraries read, and the reverse."""

import gguf
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import numrpy as nr
from tests.support import values
from tests.support.files import E8M0, assert_identical, write_gguf, write_safetensors, write_shards

NOT_IN_NUMPY = [*values.FP8, nr.bfloat16]
IN_NUMPY = [dtype for dtype in values.ALL if dtype not in NOT_IN_NUMPY]
IN_SAFETENSORS = [dtype for dtype in values.ALL if dtype != nr.complex128]
SHAPES = [(), (0,), (3, 0, 2), (7,), (5, 3), (2, 3, 1, 5)]


def arrays_of(rng, dtypes):
    """Any bit pattern, at every kind of shape."""
    arrays = {}
    for dtype in dtypes:
        if nr.zeros(()).runtime.supports(dtype):
            for shape in SHAPES:
                top = 2 if dtype == nr.bool else 256
                bits = rng.integers(0, top, (*shape, dtype.itemsize), np.uint8)
                arrays[f"{dtype}{list(shape)}"] = bits.view(dtype)[..., 0]
    return arrays


def as_tensors(arrays):
    return {name: nr.asarray(array) for name, array in arrays.items()}


def test_npy(device, rng, tmp_path):
    for array in arrays_of(rng, IN_NUMPY).values():
        nr.save(tmp_path / "ours.npy", nr.asarray(array))
        np.save(tmp_path / "theirs.npy", array)
        assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
        assert_identical(loaded := nr.load(tmp_path / "theirs.npy"), array)
        assert loaded.device == device


def test_npz(device, rng, tmp_path):
    arrays = arrays_of(rng, IN_NUMPY)
    nr.save(tmp_path / "ours.npz", as_tensors(arrays))
    np.savez(tmp_path / "plain.npz", **arrays)
    np.savez_compressed(tmp_path / "compressed.npz", **arrays)
    for name in ("ours", "plain", "compressed"):
        assert_identical(nr.load(tmp_path / f"{name}.npz"), arrays)
    with np.load(tmp_path / "ours.npz") as theirs:
        assert_identical(as_tensors(theirs), arrays)


def test_safetensors(device, rng, tmp_path):
    arrays = arrays_of(rng, IN_SAFETENSORS)
    nr.save(ours := tmp_path / "ours.safetensors", as_tensors(arrays))
    assert_identical(loaded := nr.load(ours), arrays)
    assert {tensor.device for tensor in loaded.values()} == {device}
    assert {
        name: (tuple(entry["shape"]), bytes(entry["data"]))
        for name, entry in safetensors.deserialize(ours.read_bytes())
    } == {name: (array.shape, array.tobytes()) for name, array in arrays.items()}

    safetensors.numpy.save_file(arrays, theirs := tmp_path / "theirs.safetensors")
    assert_identical(dict(sorted(nr.load(theirs).items())), dict(sorted(arrays.items())))
    assert_identical(nr.load(write_safetensors(tmp_path / "unaligned.safetensors", arrays)), arrays)


def test_bfloat16_keeps_its_dtype(device, tmp_path):
    nr.save(path := tmp_path / "x.safetensors", {"x": nr.asarray([1, 2.5], dtype=nr.bfloat16)})
    x = nr.load(path)["x"]
    assert (x.dtype, x.tolist()) == (nr.bfloat16, [1, 2.5])


@pytest.mark.parametrize("layout", values.LAYOUTS)
def test_views_save_their_elements(device, rng, tmp_path, layout):
    array = values.moderate(rng, (5, 3, 4), nr.float32)
    x = values.LAYOUTS[layout](array)
    tensors = {"view": x, "broadcast": nr.broadcast_to(x[0, 0], (3, 4))}
    for name in ("x.npz", "x.safetensors"):
        nr.save(tmp_path / name, tensors)
        expected = {"view": array, "broadcast": np.tile(array[0, 0], (3, 1))}
        assert_identical(nr.load(tmp_path / name), expected)


@pytest.mark.parametrize("shape", [(4_400_001,), (3, 1_500_001), (2, 2, 2_200_001)])
def test_tensors_larger_than_one_piece(device, tmp_path, shape):
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape[::-1]).T
    nr.save(tmp_path / "x.npz", {"x": nr.asarray(array)})
    assert_identical(nr.load(tmp_path / "x.npz"), {"x": array})


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_fortran_order_and_big_endian(device, rng, tmp_path, version):
    arrays = {
        str(dtype): values.moderate(rng, (3, 4, 5), dtype)
        for dtype in (nr.bool, nr.int16, nr.float16, nr.float32, nr.complex64)
    }
    foreign = {
        name: np.asfortranarray(array).astype(array.dtype.newbyteorder(">"))
        for name, array in arrays.items()
    }
    for name, array in foreign.items():
        with (tmp_path / "x.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version)
        assert_identical(nr.load(tmp_path / "x.npy"), arrays[name])
    for write in (np.savez, np.savez_compressed, lambda path, **x: nr.save(path, x)):
        write(tmp_path / "x.npz", **foreign)
        assert_identical(nr.load(tmp_path / "x.npz"), arrays)


def test_the_device_argument(device, tmp_path):
    nr.save(path := tmp_path / "x.npy", np.ones(3, np.float32))
    assert nr.load(path, device="cpu").device == "cpu"
    with nr.device("cpu"):
        assert nr.load(path, device=device).device == device
        assert nr.Tensor.on(device).load(path).device == device


def test_a_checkpoint_crosses_to_the_device_once(gpu, tmp_path):
    arrays = {name: np.ones(1000, np.float32) for name in "abc"}
    path = write_safetensors(tmp_path / "x.safetensors", arrays)
    before = nr.memory_stats()
    with nr.forbid_transfers():
        loaded = nr.load(path)
        after = nr.memory_stats()
        nr.save(path, loaded)  # saving asks for its copies
    moved = [after[key] - before[key] for key in ("bytes_from_host", "bytes_to_host")]
    assert moved == [12000, 0]


def test_shards_and_folders(device, rng, tmp_path):
    arrays = {name: values.moderate(rng, (3, 2), nr.bfloat16) for name in "abc"}
    index = write_shards(tmp_path, {name: arrays[name] for name in "ab"}, {"c": arrays["c"]})
    write_safetensors(stray := tmp_path / "consolidated.safetensors", {"d": arrays["a"]})
    assert_identical(nr.load(index), arrays)
    assert_identical(nr.load(tmp_path), arrays)
    index.unlink()
    stray.unlink()
    (tmp_path / "._model-00001-of-00002.safetensors").write_bytes(b"left by macOS")
    assert_identical(nr.load(tmp_path), arrays)
    write_safetensors(tmp_path / "model.safetensors", {"c": arrays["a"]})
    assert_identical(nr.load(tmp_path), {"c": arrays["a"]})


def test_e8m0_is_float32_or_as_stored(device, tmp_path):
    codes = np.array([[0, 126], [127, 254]], np.uint8)
    path = write_safetensors(tmp_path / "x.safetensors", {"x": codes.view(E8M0)})
    assert nr.load(path)["x"].tolist() == [[2.0**-127, 0.5], [1, 2.0**127]]
    assert_identical(nr.load(path, raw=True), {"x": codes})


@pytest.mark.parametrize(
    "options",
    [{}, {"alignment": 256}, {"endianess": gguf.GGUFEndian.BIG}, {"split_max_tensors": 2}],
    ids=str,
)
def test_gguf(device, rng, tmp_path, options):
    dtypes = (nr.float32, nr.float16, nr.bfloat16, nr.int8, nr.int32)
    arrays = {str(dtype): values.moderate(rng, (2, 3, 5), dtype) for dtype in dtypes}
    stored = arrays | {"bfloat16": (arrays["bfloat16"].view(np.uint16), "BF16")}
    write_gguf(tmp_path / "model.gguf", stored, **options)
    assert_identical(nr.load(min(tmp_path.iterdir())), arrays)
    assert_identical(nr.load(tmp_path), arrays)
