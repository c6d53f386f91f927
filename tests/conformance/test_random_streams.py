"""The bit generators: known answers, NumPy's streams, and states that can be saved."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import numrpy as nr
from numrpy.random.engines import jump_polynomial
from numrpy.random.replay import recording_draws, replaying_draws
from tests.support.narrow import has_64_bits

NAMES = ["Philox", "PCG64", "Threefry", "Xoshiro256"]
ONES, MASK = 2**256 - 1, 2**64 - 1
# Each call leaves the next one another place in a block, with or without a spare half.
CALLS = [
    (1, "f4"),
    (1, "f8"),
    (1, "f4"),
    (1, "f4"),
    (1, "f4"),
    (7, "f4"),
    (1021, "f8"),
    (2041, "f4"),
]
CALLS += [(0, "f4"), (2040, "f4"), (3, "f4"), (2, "f8"), (140_001, "f4"), (70_003, "f8"), (2, "f4")]


def generator_on(name, seed=5, **options):
    return nr.random.Generator(getattr(nr.random, name)(seed, **options))


@pytest.mark.wide
@pytest.mark.parametrize(
    ("name", "counter", "key", "answer"),
    [
        ("Philox", 0, 0, "16554d9eca36314c db20fe9d672d0fdc d7e772cee186176b 7e68b68aec7ba23b"),
        ("Philox", ONES, 2**128 - 1,
         "87b092c3013fe90b 438c3c67be8d0224 9cc7d7c69cd777b6 a09caebf594f0ba0"),
        ("Threefry", 0, 0, "09218ebde6c85537 55941f5266d86105 4bd25e16282434dc ee29ec846bd2e40b"),
        ("Threefry", ONES, ONES,
         "29c24097942bba1b 0371bbfb0f6f4e11 3c231ffa33f83a1c cd29113fde32d168"),
    ],
)  # fmt: skip
def test_random123_known_answers(device, name, counter, key, answer):
    """The counter goes up before each block, as in NumPy."""
    source = getattr(nr.random, name)(counter=(counter - 1) % 2**256, key=key)
    assert source.random_raw(4).tolist() == [int(word, 16) for word in answer.split()]


def xoshiro(state, count):
    def rotated(x, places):
        return (x << places | x >> 64 - places) & MASK

    s, words = list(state), []
    for _ in range(count):
        words.append(rotated(s[0] + s[3] & MASK, 23) + s[0] & MASK)
        shifted = s[1] << 17 & MASK
        for target, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotated(s[3], 45)
    return words


@pytest.mark.wide
def test_xoshiro_known_answers_and_leaps(device):
    source = nr.random.Xoshiro256(0)
    source.state = source.state | {"state": {"state": [1, 2, 3, 4]}}
    got = [word for size in (4, 70_001, 300, 1) for word in source.random_raw(size).tolist()]
    assert got[:4] == [41943041, 58720359, 3588806011781223, 3591011842654386]
    assert got == xoshiro([1, 2, 3, 4], len(got))
    # The authors' own jump of 2**128 steps vouches for the leaps that no test can walk.
    assert (
        jump_polynomial(128)
        == 0x39ABDC4529B1661C_A9582618E03FC9AA_D5A61266F0C9392C_180EC6D33CFD0ABA
    )


@pytest.mark.wide
@pytest.mark.parametrize("name", NAMES)
def test_successive_calls_follow_numpy_or_else_the_cpu(device, name):
    ours = generator_on(name)
    has_twin = hasattr(np.random, name)
    twin = (
        np.random.Generator(getattr(np.random, name)(5))
        if has_twin
        else generator_on(name, device="cpu")
    )
    for size, dtype in CALLS:
        np.testing.assert_array_equal(ours.random(size, dtype).numpy(), twin.random(size, dtype))
    assert ours.bytes(11) == twin.bytes(11)
    assert (
        ours.bit_generator.random_raw((2, 3)).tolist()
        == twin.bit_generator.random_raw((2, 3)).tolist()
    )
    np.testing.assert_equal(ours.bit_generator.state, twin.bit_generator.state | {"version": 1})


@pytest.mark.hardware
@pytest.mark.parametrize("name", NAMES)
def test_a_large_draw(gpu, name):
    ours, twin = generator_on(name), generator_on(name, device="cpu")
    for size in (3, 2**25 + 3, 5):
        np.testing.assert_array_equal(ours.random(size, "f4").numpy(), twin.random(size, "f4"))


@pytest.mark.wide
@pytest.mark.parametrize("counter", [2**32 - 9, 2**64 - 9, 2**192 - 300, 2**256 - 2])
def test_the_counter_carries(device, counter):
    ours, numpys = nr.random.Philox(1, counter), np.random.Philox(1, counter)
    for size in (1501, 7):
        assert ours.random_raw(size).tolist() == numpys.random_raw(size).tolist()


@pytest.mark.wide
@pytest.mark.parametrize("name", ["Philox", "PCG64"])
def test_seeds_spawns_jumps_and_states_are_numpys(device, name):
    def assert_same(ours, numpys):
        assert ours.device == device
        assert ours.random_raw(5).tolist() == numpys.random_raw(5).tolist()

    for seed in (0, 2**200, [1, 2, 3], np.random.SeedSequence(4, spawn_key=(1,))):
        ours, numpys = (getattr(m.random, name)(copy.deepcopy(seed)) for m in (nr, np))
        np.testing.assert_equal(ours.state, numpys.state | {"version": 1})
    for pair in zip(ours.spawn(2) + ours.spawn(1), numpys.spawn(3), strict=True):
        assert_same(*pair)
    assert_same(ours, numpys)
    assert_same(ours.jumped(3), numpys.jumped(3))
    assert_same(ours.advance(2**70), numpys.advance(2**70))
    assert_same(nr.random.default_rng(np.random.Generator(numpys)).bit_generator, numpys)
    numpys.state = ours.state
    assert_same(ours, numpys)
    ours.state = numpys.state = numpys.state | {"buffer_pos": 0}
    assert_same(ours, numpys)


def test_default_rng(device):
    generator = nr.random.default_rng(3)
    assert generator.device == device and nr.random.default_rng(generator) is generator
    got, wanted = generator.random(3), np.random.Generator(np.random.Philox(3)).random(3)
    np.testing.assert_allclose(got.numpy(), wanted, 0, 0 if has_64_bits() else 2**-24)
    assert nr.random.default_rng().random().item() != nr.random.default_rng().random().item()
    children = generator.spawn(2)
    assert len({each.random().item() for each in (generator, *children)}) == 3
    with nr.device("cpu"):
        assert generator.random(2).device == device
        assert nr.Tensor.on(device).random.default_rng(0).device == device
        assert nr.random.Generator(nr.random.PCG64(0), device=device).random(2).device == device


@pytest.mark.parametrize("name", NAMES)
def test_states_pickles_and_copies_resume(device, name):
    generator = generator_on(name)
    generator.random(3, "f4"), generator.spawn(1)
    elsewhere = generator_on(name, 99, device="cpu")
    elsewhere.bit_generator.state = generator.bit_generator.state
    twins = [pickle.loads(pickle.dumps(generator)), copy.deepcopy(generator)]
    wanted, child = generator.random(9, "f4").tolist(), generator.spawn(1)[0].random().item()
    assert [each.random(9, "f4").tolist() for each in (elsewhere, *twins)] == [wanted] * 3
    assert [(each.device, each.spawn(1)[0].random().item()) for each in twins] == [
        (device, child)
    ] * 2


def test_the_pickles_of_version_1_still_load():
    stored = pickle.loads(
        (Path(__file__).parents[1] / "samples" / "generators_v1.pickle").read_bytes()
    )
    for name, generator in zip(NAMES, stored, strict=True):
        fresh = generator_on(name, 2024, device="cpu")
        fresh.random(3, "f4")
        assert generator.random(4, "f4").tolist() == fresh.random(4, "f4").tolist()
        assert generator.spawn(1)[0].random().item() == fresh.spawn(1)[0].random().item()


def test_a_pickle_from_an_absent_device_loads_on_the_cpu():
    restore, (*fields, _) = nr.random.Philox(1, device="cpu").__reduce__()
    with pytest.warns(UserWarning, match="loaded on the CPU"):
        assert restore(*fields, "cuda:99").device == "cpu"
    with pytest.raises(nr.FormatError, match="version 2"):
        restore(2)


def test_bad_seeds_and_states():
    source = nr.random.Philox(1)
    source.random_raw(1)
    good = source.state
    for error, text, state in [
        (TypeError, "a dict", 3),
        (nr.FormatError, "version 2", good | {"version": 2}),
        (ValueError, "of 'PCG64'", nr.random.PCG64(1).state),
        (ValueError, "damaged", good | {"state": {}}),
        (ValueError, "damaged", good | {"uinteger": 2**32}),
        (ValueError, "buffer", good | {"buffer_pos": 5}),
        (ValueError, "buffer", good | {"state": good["state"] | {"key": [1, 2]}}),
    ]:
        with pytest.raises(error, match=text):
            source.state = state
    np.testing.assert_equal(source.state, good)
    zeros = nr.random.Xoshiro256(0).state | {"state": {"state": [0] * 4}}
    for error, text, call in [
        (ValueError, "cannot seed", lambda: nr.random.default_rng(-1)),
        (TypeError, "cannot seed", lambda: nr.random.default_rng(1.5)),
        (TypeError, "not one of", lambda: nr.random.Generator(3)),
        (TypeError, "not one of", lambda: nr.random.default_rng(np.random.MT19937(0))),
        (TypeError, "only a base", lambda: nr.random.BitGenerator(0)),
        (ValueError, "only one", lambda: nr.random.Philox(1, key=1)),
        (ValueError, "key is", lambda: nr.random.Philox(key=2**128)),
        (TypeError, "no seed", lambda: nr.random.Philox(key=1).spawn(1)),
        (ValueError, "all zeros", lambda: setattr(nr.random.Xoshiro256(0), "state", zeros)),
    ]:
        with pytest.raises(error, match=text):
            call()


@pytest.mark.wide
def test_threads_share_one_stream_without_repeats(device):
    source = nr.random.Philox(8)
    with ThreadPoolExecutor(4) as pool:
        pieces = list(pool.map(source.random_raw, [1001] * 24))
    got = np.concatenate([piece.numpy() for piece in pieces])
    np.testing.assert_array_equal(np.sort(got), np.sort(np.random.Philox(8).random_raw(got.size)))


def test_a_draw_moves_nothing_between_host_and_device(gpu):
    generator = nr.random.default_rng(0)
    before = nr.memory_stats(gpu)
    generator.normal(1, 2, 5, dtype=nr.float32), generator.integers(9, size=3)
    after = nr.memory_stats(gpu)
    assert all(after[key] == before[key] for key in ("bytes_to_host", "bytes_from_host"))


def test_recorded_draws_can_be_replayed(device):
    first, second, twin = (nr.random.default_rng(seed) for seed in (1, 2, 1))

    def work():
        return [each.random(3, "f4").tolist() for each in (first, second, first)]

    with recording_draws() as outer:
        first.random(1, "f4")
        with recording_draws() as inner:
            drawn = work()
    first.random(2, "f4")
    with replaying_draws(inner):
        assert work() == drawn
    with pytest.raises(KeyError), replaying_draws(outer):
        assert first.random(4, "f4").tolist()[1:] == drawn[0]
        raise KeyError
    assert first.random(2, "f4").tolist() == twin.random(11, "f4").tolist()[9:]


@pytest.mark.parametrize("name", ["Philox", "PCG64"])
def test_a_captured_graph_draws_what_plain_calls_would(device, name):
    def step(rng, x):
        fixed = nr.random.default_rng(1).random(3, "f4")
        return [fixed, nr.nn.dropout(x, rng=rng), rng.normal(0, x, dtype="f4"), rng.categorical(x)]

    ours, twin, x = generator_on(name), generator_on(name), nr.ones(33, nr.float32)
    start = ours.bit_generator.state
    graph = nr.capture(lambda x: step(ours, x), x)
    results = [graph.outputs, graph(x), graph(x), step(ours, x), graph(x)]
    wanted = [[each.tolist() for each in step(twin, x)] for _ in results]
    wanted[0] = wanted[-1]  # each replay overwrites `outputs`
    assert [[each.tolist() for each in result] for result in results] == wanted
    ours.bit_generator.state = twin.bit_generator.state = start
    assert graph(x)[2].tolist() == step(twin, x)[2].tolist()
    with pytest.raises(ValueError, match="normal: scale must be at least 0"):
        graph(-x)[0].tolist()


def test_a_fused_function_draws_afresh(device):
    def step(rng, x):
        return nr.nn.dropout(x + 1, rng=rng) * rng.normal(x, dtype="f4")

    ours, twin, x = generator_on("Philox"), generator_on("Philox"), nr.ones(33, nr.float32)
    fused = nr.fuse(lambda x: step(ours, x))
    assert [fused(x).tolist() for _ in range(3)] == [step(twin, x).tolist() for _ in range(3)]


def test_gradients_reach_location_scale_and_what_dropout_keeps(device):
    def total(loc, scale, x):
        rng = generator_on("Philox")
        return rng.normal(loc, scale, dtype="f4").sum() + nr.nn.dropout(x, rng=rng).sum()

    twin, x = generator_on("Philox"), nr.ones(33, nr.float32)
    wanted = [x, twin.standard_normal(33, "f4"), nr.nn.dropout(x, rng=twin)]
    got = nr.autograd.grad(total, (0, 1, 2))(x, x, x)
    assert [each.tolist() for each in got] == [each.tolist() for each in wanted]


def test_a_bound_namespace_makes_its_generators_on_its_device(device):
    random = nr.Tensor.on(device).random
    with nr.device("cpu"):
        made = [random.Philox(1), random.PCG64(1), random.Threefry(key=1), random.Xoshiro256(1)]
        made += [random.default_rng(1), random.default_rng(nr.random.default_rng(1))]
        made.append(random.Generator(nr.random.Philox(1)))
    assert [each.device for each in made] == [device] * len(made)
