"""Seeded mutations of every fixture. benchmarks/fuzz_readers.py is the long, guided run."""

import random
import time

import pytest

from launchcfg import InputError, kernels
from tests.support.fixtures import FIXTURES, all_fixtures
from tests.support.fuzzing import read_everything

MUTATIONS = 80
EDGES = (0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, 1 << 40, (1 << 64) - 1)

every_fixture = pytest.mark.parametrize(
    "path", all_fixtures(), ids=lambda path: str(path.relative_to(FIXTURES))
)


def mutated(original, rng):
    data = bytearray(original)
    for _ in range(rng.choice((1, 1, 2, 8))):
        # Headers and tables lie at the two ends; elsewhere, zero padding is not worth a try.
        near = int(rng.expovariate(1 / 300)) % len(data)
        anywhere = next((at for at in rng.sample(range(len(data)), 20) if data[at]), 0)
        at = rng.choice((near, len(data) - 1 - near, anywhere, anywhere))
        kind = rng.random()
        if kind < 0.45:
            data[at] ^= 1 << rng.randrange(8)
        elif kind < 0.85:
            width = rng.choice((1, 2, 4, 8))
            at -= at % width
            data[at : at + width] = rng.choice(EDGES).to_bytes(8, "little")[:width]
        elif kind < 0.95:
            start = rng.randrange(len(data))
            piece = data[start : start + 32]
            data[at : at + len(piece)] = piece
        else:
            data[at:at] = rng.randbytes(rng.randrange(1, 9))
    return bytes(data)


@every_fixture
def test_a_mutated_file_is_read_or_refused_cleanly(path):
    rng, original = random.Random(path.name), path.read_bytes()
    for _ in range(MUTATIONS):
        data = mutated(original, rng)
        started = time.process_time()
        read_everything(data)
        assert time.process_time() - started < 2, "a hang"


@every_fixture
@pytest.mark.filterwarnings("error")
def test_a_file_cut_anywhere_is_refused(path):
    original = path.read_bytes()
    # Some writers pad the end, which is no loss.
    length = len(original.rstrip(b"\0\n"))
    rng = random.Random(path.name)
    for size in {*range(70), *rng.sample(range(length), 40), length - 1}:
        with pytest.raises(InputError):
            kernels(original[:size])
