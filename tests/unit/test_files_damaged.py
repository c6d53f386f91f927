"""A damaged file gets a `FormatError` that names the cause, and never any other outcome."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors
from hypothesis import given, settings
from hypothesis import strategies as st

import numrpy as nr
from tests.support.files import (
    assert_identical,
    read_safetensors,
    safetensors_bytes,
    write_gguf,
    write_safetensors,
    write_shards,
)

TESTS = Path(__file__).parents[1]
EXTENSIONS = [".npy", ".npz", ".safetensors", ".safetensors.index.json", ".gguf"]
ARRAYS = {"a": np.arange(6, dtype=np.float32).reshape(2, 3), "b": np.arange(16, dtype=np.int16)}
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n" % (b"0" * 64)


def refused(path, content, cause):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(nr.FormatError, match=cause) as caught:
        nr.load(path)
    assert str(path) in str(caught.value) and len(str(caught.value)) < 1000


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (LFS_POINTER, "Git LFS pointer.*git lfs pull"),
        (b"<!DOCTYPE html><html>Sign in</html>", "web page|invalid JSON"),
        (b"1,2,3\n4,5,6\n7,8,9\n", "is not a|invalid JSON"),
    ],
)
def test_not_the_file_it_claims(tmp_path, extension, content, cause):
    refused(tmp_path / f"x{extension}", content, cause)


def test_other_extensions_and_missing_files(tmp_path):
    refused(tmp_path, None, r"no \.safetensors")
    refused(tmp_path / "pytorch_model.bin", b"PK", "pickle")
    refused(tmp_path, None, r"pickle pytorch_model\.bin")
    refused(tmp_path / "x.txt", b"1", r"does not end in \.npy")
    for name in ("absent", *(f"absent{extension}" for extension in EXTENSIONS)):
        with pytest.raises(FileNotFoundError):
            nr.load(tmp_path / name)


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def npy_of(shape, data=b"", descr="<f4"):
    return npy(repr({"descr": descr, "fortran_order": False, "shape": shape}), data)


def zipped(*members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy_of((3,), bytes(8)), "truncated.*12 bytes, and 8"),
        (npy_of((1,), bytes(8)), "inconsistent.*4 bytes, and 8"),
        (npy_of((10**15,)), "truncated"),
        (npy_of((-1,), bytes(4)), "impossible shape"),
        (npy_of((0, 2**62, 4)), "impossible shape"),
        (npy_of((1,) * 65, bytes(4)), "impossible shape"),
        (npy_of((1,), bytes(8), "O"), "pickled"),
        (npy_of((1,), bytes(2), "V2"), r"bfloat16.*\.safetensors"),
        (npy_of((1,), bytes(4), "<U1"), "only booleans and numbers"),
        (npy_of((1,), bytes(4), [("x", "<f4")]), "only booleans and numbers"),
        (npy("{'descr': '<f4', 'shape': ("), "damaged header"),
        (npy("(" * 5000), "damaged header"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f", "past the limit of 10,000"),
        (b"\x93NUMPY\x09\x00\x00\x00\x00\x00", r"version \(9, 0\)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npy_alone_and_in_an_archive(tmp_path, content, cause):
    refused(tmp_path / "x.npy", content, cause)
    for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        refused(tmp_path / "x.npz", zipped(("a.npy", content), compression=compression), cause)


def test_npz(tmp_path):
    path, array = tmp_path / "x.npz", npy_of((9000,), b"mark" + bytes(35996))
    refused(path, zipped(("data.pkl", b"\x80\x04")), r"not a \.npy array")
    refused(path, zipped(("a.npy", array), ("a", array)), "two arrays named 'a'")
    refused(path, zipped(("a.npy", array)).replace(b"mark", b"murk"), "CRC")


def entry(shape=(1,), offsets=(0, 4), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    ("header", "nbytes", "cause"),
    [
        ({"a": entry()}, 3, "truncated: tensor 'a'"),
        ({"a": entry()}, 5, "1 bytes follow"),
        ({"a": entry((2,))}, 4, "takes 8 bytes, and its data_offsets span 4"),
        ({"a": entry(), "b": entry(offsets=(2, 6))}, 8, "'b' overlaps"),
        ({"a": entry(offsets=(4, 8))}, 8, "'a' follows a gap"),
        ({"a": entry(offsets=(4, 0))}, 4, "span -4"),
        ({"a": entry(offsets=(-4, 0))}, 4, r"data_offsets \[-4, 0\]"),
        ({"a": entry(offsets=(0, 4.0))}, 4, "data_offsets"),
        ({"a": entry((-1, -1))}, 4, "impossible shape"),
        ({"a": entry((True,))}, 4, "impossible shape"),
        ({"a": entry((0, 2**62, 2**62), (0, 0))}, 0, "impossible shape"),
        ({"a": entry(dtype="F8_E4M3FNUZ")}, 4, "dtype 'F8_E4M3FNUZ'"),
        ({"a" * 10**5: {}}, 0, "lacks a dtype"),
        ({"__metadata__": [1]}, 0, "__metadata__"),
        ({"__metadata__": {"numrpy": '{"version": 2}'}}, 0, "version 2.*upgrade numrpy"),
        ({"__metadata__": {"numrpy": '{"version": 1, "fp8_blocks": {"w": [0]}}'}}, 0, "FP8 block"),
        ([], 0, "JSON object"),
        (b'{"a": {}, "a": {}}', 0, "duplicate key 'a'"),
        (b'{"\xff": 1}', 0, "invalid JSON"),
        pytest.param(b"[" * 10**6, 0, "invalid JSON", id="deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_safetensors(tmp_path, header, nbytes, cause):
    refused(tmp_path / "x.safetensors", safetensors_bytes(header, bytes(nbytes)), cause)


@pytest.mark.parametrize("length", [100_000_001, 2**64 - 1])
def test_a_header_past_the_limit(tmp_path, length):
    with (path := tmp_path / "x.safetensors").open("wb") as file:
        file.write(length.to_bytes(8, "little") + b"{")
        file.truncate(200_000_000)
    refused(path, None, "past the limit of 100,000,000")


def test_shards(tmp_path):
    index = write_shards(tmp_path, {"a": ARRAYS["a"]}, {"b": ARRAYS["b"]})
    first, second = sorted(tmp_path.glob("*.safetensors"))
    second.write_bytes(LFS_POINTER)
    refused(tmp_path, None, f"{second.name} is a Git LFS pointer")
    write_safetensors(second, {"c": ARRAYS["b"]})
    refused(index, None, f"puts tensor 'b' in {second.name}")
    second.unlink()
    refused(index, None, f"{second.name}', which is missing")
    for shard in (f"../{tmp_path.name}/{first.name}", str(first)):
        refused(index, json.dumps({"weight_map": {"a": shard}}).encode(), "within its folder")
    for shard in ("", "a\0b", "\ud800", "x" * 5000):
        refused(index, json.dumps({"weight_map": {"a": shard}}).encode(), "missing")
    for text in (b"{}", b'{"weight_map": {"a": 1}}'):
        refused(index, text, "no weight_map")
    index.unlink()
    refused(tmp_path, None, f"{second.name} is missing")
    write_safetensors(second, ARRAYS)
    refused(tmp_path, None, "repeats tensor 'a'")


def gguf_with(tensors=0, fields=0, rest=b"", version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, fields) + rest


KEY = struct.pack("<Q", 1) + b"k"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gguf_with(version=1), "version 1"),
        (gguf_with(tensors=2**60), "past the limit"),
        (gguf_with(fields=1000), "truncated"),
        (gguf_with(0, 1, KEY + struct.pack("<IIQ", 9, 4, 2**62)), "past the limit"),
        (gguf_with(0, 1, KEY + struct.pack("<IIQ", 9, 8, 10**6)), "truncated"),
        (gguf_with(0, 1, KEY + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 5000), "nests"),
        (gguf_with(1, 0, KEY + struct.pack("<IQIQ", 1, 4, 999, 0)), "unknown type 999"),
        (gguf_with(1, 0, KEY + struct.pack("<IQIQ", 1, 33, 39, 0)), "partial block"),
        (gguf_with(1, 0, KEY + struct.pack("<IQIQ", 1, 1, 0, 2) + bytes(64)), "misaligned"),
        (gguf_with(0, 0, KEY + struct.pack("<IQIQ", 1, 1, 0, 0) + bytes(39)), "bytes follow"),
        (gguf_with(2, 0, (KEY + struct.pack("<IQIQ", 1, 1, 0, 0)) * 2), "two tensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_gguf(tmp_path, content, cause):
    refused(tmp_path / "x.gguf", content, cause)


def test_gguf_folders(tmp_path):
    write_gguf(tmp_path / "x.gguf", ARRAYS, split_max_tensors=1)
    write_gguf(tmp_path / "y.gguf", ARRAYS)
    refused(tmp_path, None, r"y\.gguf; name the one")
    (tmp_path / "x-00002-of-00002.gguf").unlink()
    refused(tmp_path / "x-00001-of-00002.gguf", None, r"x-00002-of-00002\.gguf is missing")


def nf4_layer(**changes):
    arrays = read_safetensors(TESTS / "golden" / "bnb_linear4bit_double.safetensors")[0]
    key = "proj.weight.quant_state.bitsandbytes__nf4"
    text = json.dumps(json.loads(arrays[key].tobytes()) | changes)
    return arrays | {key: np.frombuffer(text.encode(), np.uint8)}


def test_a_quantized_weight_needs_each_part_whole(tmp_path):
    path, arrays = tmp_path / "x.safetensors", nf4_layer()
    for key in sorted(arrays.keys() - {"proj.bias"}):
        write_safetensors(path, {name: x for name, x in arrays.items() if name != key})
        refused(path, None, f"'{key}' is missing")
        write_safetensors(path, arrays | {key: arrays[key][1:]})
        refused(path, None, r"proj\.weight")
    write_safetensors(path, {name: x for name, x in arrays.items() if "nested" not in name})
    refused(path, None, "nested_absmax is missing")


def test_mxfp4_parts_must_agree(tmp_path):
    path, scales = tmp_path / "x.safetensors", np.ones((2, 3), np.uint8)
    blocks = np.ones((2, 3, 16), np.uint8)
    for arrays, cause in [
        ({"w_blocks": blocks, "w_scales": scales.T}, "do not go with"),
        ({"weight_packed": blocks.reshape(3, 32), "weight_scale": scales}, "16 bytes for each"),
        ({"w_blocks": blocks, "w_scales": scales, "w": scales}, "another tensor of that name"),
        ({"w_blocks": blocks, "w_scales": scales, "w.blocks": blocks, "w.scales": scales}, "two"),
    ]:
        refused(write_safetensors(path, arrays), None, cause)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A sound file of each kind."""
    folder = tmp_path_factory.mktemp("whole")
    np.save(folder / "a.npy", ARRAYS["a"])
    np.savez(folder / "plain.npz", **ARRAYS)
    np.savez_compressed(folder / "compressed.npz", **ARRAYS)
    write_safetensors(folder / "plain.safetensors", ARRAYS)
    write_gguf(folder / "a.gguf", {"q": (np.ones((2, 17), np.uint8), "MXFP4"), **ARRAYS})
    sample = (TESTS / "samples" / "metadata_v1.safetensors").read_bytes()
    (folder / "quantized.safetensors").write_bytes(sample)
    return folder


FILES = "a.npy plain.npz compressed.npz plain.safetensors quantized.safetensors a.gguf".split()


@pytest.mark.parametrize("name", FILES)
def test_every_truncation(whole, name):
    content, path = (whole / name).read_bytes(), whole / f"cut-{name}"
    for length in range(1, len(content)):
        refused(path, content[:length], "truncated")


def outcome(path):
    """What loads, which must be usable; None for a refusal."""
    try:
        loaded = nr.load(path)
    except nr.FormatError:
        return None
    for value in loaded.values() if isinstance(loaded, dict) else [loaded]:
        if isinstance(value, nr.quant.QuantizedTensor):
            assert value.dequantize().shape == value.shape
    return loaded


@pytest.mark.parametrize("name", FILES)
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
@settings(max_examples=300)
@given(data=st.data())
def test_any_changed_bytes(whole, name, data):
    content, path = bytearray((whole / name).read_bytes()), whole / f"changed-{name}"
    patches = st.binary(min_size=1, max_size=8) | st.sampled_from([b"\xff" * 8, b"-", b"9", b"0"])
    for _ in range(data.draw(st.integers(1, 3))):
        start, patch = data.draw(st.integers(0, len(content) - 1)), data.draw(patches)
        content[start : start + len(patch)] = patch
    path.write_bytes(content)
    if (loaded := outcome(path)) is None:
        return
    if name.endswith(".npz"):  # it has checksums, so no damage may pass
        assert_identical(loaded, ARRAYS)
    elif name == "a.npy":
        assert_identical(loaded, (theirs := np.load(path)).astype(theirs.dtype.newbyteorder("=")))
    elif name == "plain.safetensors":
        theirs = {key: bytes(e["data"]) for key, e in safetensors.deserialize(bytes(content))}
        assert {key: x.numpy().tobytes() for key, x in loaded.items()} == theirs


SIZES = st.integers(-1, 300) | st.sampled_from([2**31, 2**63, 10**400])
JSON = st.recursive(
    st.none() | st.booleans() | SIZES | st.floats() | st.sampled_from(["", "row", "U8", "F64"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
) | st.lists(SIZES, max_size=3)


@settings(max_examples=300)
@given(data=st.data(), value=JSON)
def test_any_value_in_a_header(whole, data, value):
    content = (whole / "quantized.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    record = json.loads(header["__metadata__"]["numrpy"])
    parent = data.draw(st.sampled_from([header, record, record["fp8_blocks"], *header.values()]))
    metadata = header["__metadata__"]
    parent[data.draw(st.sampled_from(sorted(parent)))] = value
    if parent is not metadata:
        metadata["numrpy"] = json.dumps(record)
    (path := whole / "edited.safetensors").write_bytes(safetensors_bytes(header, content[end:]))
    loaded = outcome(path)
    assert loaded is None or "nf4" in loaded


@settings(max_examples=200)
@given(st.sampled_from(["shape", "blocksize", "nested_blocksize", "nested_offset"]), JSON)
def test_any_value_in_a_quant_state(whole, field, value):
    loaded = outcome(write_safetensors(whole / "state.safetensors", nf4_layer(**{field: value})))
    assert loaded is None or np.prod(loaded["proj.weight"].shape) in (1023, 1024)


@settings(max_examples=100)
@given(JSON, st.sampled_from(["weight_block_size", "config_groups"]))
def test_any_value_in_a_config(tmp_path, value, field):
    (tmp_path / "config.json").write_text(json.dumps({"quantization_config": {field: value}}))
    arrays = {"w": np.ones((130, 2), nr.float8_e4m3fn), "w_scale_inv": np.float32([[2], [3]])}
    loaded = outcome(write_safetensors(tmp_path / "model.safetensors", arrays))
    assert loaded is None or list(loaded["w"].block) in (value, [128, 128])
