from collections import Counter

import numpy as np
import pytest

from rugosity.core.arrays import NO_MASK
from rugosity.measures._patterns import word_counts, words
from rugosity.measures._patterns.word_maps import number_words
from rugosity.measures._patterns.word_table import WordTable
from rugosity.measures._windows import window_offsets
from rugosity.numerics.patches import make_patch
from rugosity.numerics.threads import thread_limit
from tests.patterns import ragged
from tests.twins.patterns import windows

SHAPE = (14, 17)
# A small table, one sorted limb, two sorted limbs, and hashing.
RADIXES = [2, 11, 100, 60000]


@pytest.fixture(autouse=True)
def _many_bands_tables_and_threads(monkeypatch):
    monkeypatch.setattr(words, "BAND", 1)
    monkeypatch.setattr(word_counts, "_HASH_TABLE_BYTES", 1)
    monkeypatch.setattr(word_counts, "_SECONDS_PER_WORD", 1)
    with thread_limit(4):
        yield


def case(radix, mask):
    """A patch, its 3×3 words, and those words as tuples."""
    image = (np.random.default_rng(0).random(SHAPE) < 0.15).astype(np.uint16) * (radix - 1)
    patch, letters = make_patch(image, mask, crop=False), words.alphabet((radix,) * 9)

    def write(pixels, top, codes):
        words.pack_windows(pixels.astype(np.uint16), window_offsets(SHAPE, 3), letters.places, codes)

    inside = np.ones(SHAPE, bool) if mask is None else mask
    return patch, words.Words((3, 3), letters, write), [w.tobytes() for w in windows(image, inside, 3, 3)]


@pytest.mark.parametrize("radix", RADIXES)
@pytest.mark.parametrize("mask", [None, ragged(SHAPE)], ids=["whole", "masked"])
def test_every_way_of_counting_is_exact(radix, mask):
    patch, kind, expected = case(radix, mask)
    counts, total = word_counts.count_words(patch, kind)
    assert total == len(expected)
    assert sorted(counts[counts > 0].tolist()) == sorted(Counter(expected).values())


@pytest.mark.parametrize("radix", RADIXES)
@pytest.mark.parametrize("mask", [None, ragged(SHAPE)], ids=["whole", "masked"])
def test_numbers_and_words_pair_one_to_one(radix, mask):
    patch, kind, expected = case(radix, mask)
    numbers = number_words(patch, kind)
    named = numbers[numbers > 0].tolist()
    assert len(set(zip(named, expected, strict=True))) == len(set(named)) == len(set(expected))


@pytest.mark.parametrize("mask", [None, ragged(SHAPE)], ids=["whole", "masked"])
def test_a_histogram_has_each_word_at_its_code(mask):
    image = np.random.default_rng(0).integers(0, 3, SHAPE, np.uint8)
    letters = words.alphabet((3,) * 4)

    def write(pixels, top, codes):
        words.pack_windows(pixels.copy(), window_offsets(SHAPE, 2), letters.places, codes)

    kind = words.Words((2, 2), letters, write)
    inside = np.ones(SHAPE, bool) if mask is None else mask
    expected = [np.ravel(window) @ [1, 3, 9, 27] for window in windows(image, inside, 2, 2)]
    counts = word_counts.histogram(make_patch(image, mask, crop=False), kind)
    assert counts.tolist() == np.bincount(expected, minlength=81).tolist()


def test_a_table_keeps_its_numbers_and_counts_as_it_grows():
    codes = np.random.default_rng(0).integers(0, 6, (3, 200), np.uint32)
    table = WordTable(limbs=3, capacity=1, part=0, parts=1)
    numbers = [table.add(np.ascontiguousarray(part), 10, 10, NO_MASK) for part in np.split(codes, 20, axis=1)]
    expected = Counter(map(tuple, codes.T))
    order = list(expected)
    assert np.concatenate(numbers).tolist() == [order.index(tuple(word)) + 1 for word in codes.T]
    assert table.counts.tolist() == list(expected.values())


def test_a_longer_word_costs_more():
    costs = [word_counts.counting_cost(words.alphabet((radix,) * 9), 512**2, 1e-9) for radix in RADIXES]
    assert costs == sorted(set(costs))
