"""Hypothesis strategies for arrays as users hold them, at sizes that reach vectors and threads.

Hypothesis draws the shape, dtype, layout and a seed. NumPy draws the elements, which is fast.
"""

import math

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

INTEGERS = [np.dtype(f"{kind}{width}") for kind in "iu" for width in (1, 2, 4, 8)]
FLOATS = [np.dtype(t) for t in (np.float32, np.float16, ml_dtypes.bfloat16, np.float64)]
COMPARABLE = [*FLOATS, *INTEGERS, np.dtype(bool)]
MOVABLE = [
    np.dtype(t)
    for t in ["u1", "f4", "f2", "i8", "?", "c16", "S3", "U5", "M8[s]", "V33", "V64", "S70", "u1,f4"]
]

# Around the lengths of vectors, blocks and tiles.
EXTENTS = st.one_of(
    st.integers(1, 5),
    st.integers(1, 40),
    st.sampled_from([15, 16, 17, 63, 64, 65, 255, 256, 257, 1023, 1025, 2049, 4097, 70_001]),
    st.integers(1, 3000),
)
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def shapes(draw, min_rank=0, max_rank=5, most=400_000, empty=True):
    shape = draw(st.lists(EXTENTS, min_size=min_rank, max_size=max_rank))
    while math.prod(shape) > most:
        longest = shape.index(max(shape))
        shape[longest] = shape[longest] // 3 + 1
    if empty and shape and draw(st.integers(0, 24)) == 12:
        shape[draw(st.integers(0, len(shape) - 1))] = 0
    return tuple(shape)


@st.composite
def layouts(draw, array, writable=False):
    """The same elements, permuted in memory, spaced out, reversed, unaligned or byte-swapped."""
    rank, dtype = array.ndim, array.dtype
    order, steps, margins = range(rank), [1] * rank, [0] * rank
    if draw(st.booleans()):
        order = draw(st.permutations(order))
    if draw(st.booleans()):
        steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -2, 3])) for _ in order]
        margins = [draw(st.sampled_from([0, 0, 1, 5])) for _ in order]
    full = [n * abs(step) + m for n, step, m in zip(array.shape, steps, margins, strict=True)]
    if math.prod(full) * dtype.itemsize > 40e6:
        return array
    if not writable and dtype.kind in "iuf" and draw(st.integers(0, 7)) == 4:
        dtype = dtype.newbyteorder()
    misalignment = draw(st.sampled_from([0, 0, 0, 1, dtype.itemsize]))
    memory = np.full(math.prod(full) * dtype.itemsize + misalignment, 0x7B, np.uint8)
    base = np.ndarray([full[i] for i in order], dtype, memory, misalignment)
    spaced = base.transpose(np.argsort(order))[(*(slice(None, None, s) for s in steps), ...)]
    view = spaced[(*map(slice, array.shape), ...)]
    view[...] = array
    if not writable and rank and draw(st.integers(0, 11)) == 6:
        axis = draw(st.integers(0, rank - 1))
        view = np.broadcast_to(view[(slice(None),) * axis + (slice(1),)], view.shape)
    view.flags.writeable = writable or draw(st.booleans())
    return view


def random_bits(rng, shape, dtype):
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    memory = rng.integers(0, 256, math.prod(shape) * dtype.itemsize, np.uint8)
    return memory.view(dtype).reshape(shape)


@st.composite
def movable(draw, dtypes=MOVABLE, **shape_options):
    dtype = draw(st.sampled_from(dtypes))
    shape_options.setdefault("most", 1_500_000 // dtype.itemsize)
    return draw(layouts(random_bits(draw(generators), draw(shapes(**shape_options)), dtype)))


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max], dtype)
    tiny, huge = ml_dtypes.finfo(dtype).smallest_subnormal, ml_dtypes.finfo(dtype).max
    return np.array([0.0, -0.0, tiny, -tiny, huge, -huge, np.inf, -np.inf, np.nan, -np.nan], dtype)


@st.composite
def comparable(draw, **shape_options):
    """Random, tied, sorted and constant data, with special values planted in it."""
    dtype, rng = draw(st.sampled_from(COMPARABLE)), draw(generators)
    shape, specials = draw(shapes(**shape_options)), special_values(dtype)
    style = draw(st.sampled_from(["smooth", "bits", "few", "rising", "falling", "constant"]))
    if style == "bits":
        x = random_bits(rng, shape, dtype)
    elif style == "few":
        x = rng.choice(rng.choice(specials, 3), shape)
    elif style == "constant":
        x = np.full(shape, rng.choice(specials))
    else:
        x = rng.uniform(0 if dtype.kind == "u" else -100, 100, math.prod(shape))
        x = {"smooth": x, "rising": np.sort(x), "falling": np.sort(x)[::-1]}[style].reshape(shape)
    x = np.array(x, order="C").astype(dtype)
    if x.size and draw(st.booleans()):
        places = [0, x.size - 1, *rng.integers(0, x.size, 4)]
        x.flat[rng.choice(places, 3)] = rng.choice(specials, 3)
    return draw(layouts(x))


def assert_same(actual, expected):
    """The same shape, dtype and bits."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.tobytes() != expected.tobytes():
        raw = f"V{actual.itemsize}"
        wrong = np.argwhere(actual.view(raw) != expected.view(raw))
        first = tuple(wrong[0])
        raise AssertionError(
            f"{len(wrong)} differ; at {first}: {actual[first]!r} != {expected[first]!r}"
        )


def assert_same_numbers(actual, expected):
    """As `assert_same`, but for the payloads of NaNs."""
    actual, expected = np.array(actual), np.array(expected)
    with np.errstate(invalid="ignore"):
        for x in (actual, expected) if expected.dtype.kind not in "biu" else ():
            x[x != x] = np.nan
    assert_same(actual, expected)


@st.composite
def masks(draw, shape):
    """Any layout of a mask that broadcasts to the shape, from nearly all false to all true."""
    own = [1 if draw(st.integers(0, 4)) == 2 else n for n in shape]
    own = own[draw(st.sampled_from([0, 0, 0, 1])) :]
    share = draw(st.sampled_from([0.5, 0.02, 0.97, 0.2, 0, 1]))
    return draw(layouts(np.asarray(draw(generators).random(own) < share)))


def assert_fresh(result, *inputs):
    assert type(result) is np.ndarray and result.flags.c_contiguous and result.flags.writeable
    assert not any(np.may_share_memory(result, x) for x in inputs)
