"""Pickles of quantized tensors, which every later release must read."""

import pickle
from pathlib import Path

import pytest

import numrpy as nr
from numrpy.quant.tensor import restore

SAMPLE = Path(__file__).parents[1] / "samples" / "quantized_v1.pickle"
VALUES = [[4.0, 0.0] * 32, [-4.0, 0.0] * 32]  # every format holds these exactly
FORMATS = [("nf4", {"double_quant": True}), ("mxfp4", {}), ("fp8_e5m2", {"block": (1, 32)})]


def described(q):
    return q.format, q.shape, q.block, q.dequantize(nr.bfloat16).tolist()


@pytest.mark.parametrize(("format", "options"), FORMATS)
def test_round_trip(device, format, options):
    q = nr.quant.quantize(VALUES, format, **options)
    loaded = pickle.loads(pickle.dumps(q))
    assert (loaded.device, described(loaded)) == (device, described(q))


def test_version_1_opens():
    assert [described(q) for q in pickle.loads(SAMPLE.read_bytes())] == [
        ("nf4", (2, 64), 64, VALUES),
        ("mxfp4", (2, 64), 32, VALUES),
        ("fp8_e5m2", (2, 64), (1, 32), VALUES),
    ]


def test_a_newer_version_is_refused():
    with pytest.raises(nr.FormatError, match="version 2"):
        restore(2)
