import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
from arrays import assert_fresh, assert_same

MASKS = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]


@st.composite
def slicings(draw, shape):
    """A NumPy index, and the same in masks, with noise in every field that must be ignored."""
    count = draw(st.integers(0, len(shape)))
    before = draw(st.integers(0, count))
    extents = shape[:count]
    if draw(st.booleans()):
        extents = [*shape[:before], ..., *shape[len(shape) - count + before :]]
    extents = list(extents)
    for _ in range(draw(st.integers(0, 2))):
        extents.insert(draw(st.integers(0, len(extents))), None)

    index, entries = [], []
    masks = {name: draw(st.sampled_from([0, 0, 5])) << len(extents) for name in MASKS}
    for i, extent in enumerate(extents):
        reach = extent + 2 if isinstance(extent, int) else 3
        bounds = st.integers(-reach, reach) | st.sampled_from([0, 2**63 - 1, -(2**63), 10**30])
        begin, end = draw(bounds), draw(bounds)
        step = draw(st.sampled_from([1, 1, 1, -1, 2, -2, 3, 7, 2**70]))
        free_begin, free_end = draw(st.integers(0, 3)) < 3, draw(st.integers(0, 3)) < 3
        bits = {"begin_mask": free_begin, "end_mask": free_end}
        if extent is ... or extent is None:
            index.append(extent)
            bits["ellipsis_mask"] = extent is ...
            bits["new_axis_mask"] = extent is None or draw(st.booleans())
            bits["shrink_axis_mask"] = draw(st.booleans())
        elif extent and draw(st.integers(0, 5)) == 3:
            begin, step = draw(st.integers(-extent, extent - 1)), abs(step)
            index.append(begin)
            bits["shrink_axis_mask"] = True
        else:
            index.append(slice(None if free_begin else begin, None if free_end else end, step))
        entries.append((begin, end, step))
        for name, bit in bits.items():
            masks[name] |= bit << i
    arguments = [[entry[i] for entry in entries] for i in range(3)]
    return (*index, *[...] * (... not in index)), arguments, masks


@given(arrays.movable(), st.data())
def test_matches_numpy_indexing(ops, x, data):
    index, arguments, masks = data.draw(slicings(x.shape))
    result = ops.strided_slice(x, *arguments, **masks)
    assert_same(result, x[index])
    assert_fresh(result, x)
    assert fo.infer.strided_slice(x.shape, *arguments, **masks) == result.shape


@given(arrays.movable(max_rank=8))
def test_copy_of_any_view(ops, x):
    result = ops.copy(x)
    assert_same(result, x)
    assert_fresh(result, x)


@given(arrays.movable(arrays.MOVABLE[:4], min_rank=2, max_rank=3), st.data())
def test_copy_into_any_view(ops, x, data):
    out = data.draw(arrays.layouts(np.zeros(x.shape, x.dtype), writable=True))
    assert ops.copy(x, out=out) is out
    assert_same(out, x)


VIEWS = {
    "bgr": lambda x: x[..., ::-1],
    "mirror": lambda x: x[:, ::-1],
    "downsample": lambda x: x[::2, ::2],
    "drop_last": lambda x: x[..., :-1],
    "one_channel": lambda x: x[..., 1],
    "crop": lambda x: x[3:-3, 5:-6],
    "planar": lambda x: x[..., ::-1].transpose(2, 0, 1),
    "interleaved": lambda x: x.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "rotated": lambda x: np.rot90(x),
    "rotated_tall": lambda x: np.rot90(x.transpose(1, 0, 2).copy())[..., ::-1],
    "rotated_plane": lambda x: np.rot90(x[..., 0].copy()),
    "reversed_axes": lambda x: x.transpose(2, 1, 0).copy()[:, ::-1, ::-1].T,
    "patches": lambda x: x[:256, :512].reshape(16, 16, 32, 16, -1).transpose(0, 2, 4, 1, 3),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
@pytest.mark.large
def test_image_views(ops, view, dtype):
    for channels in (2, 3, 4, 7, 21):
        image = arrays.random_bits(np.random.default_rng(0), (259, 515, channels), np.dtype(dtype))
        assert_same(ops.copy(VIEWS[view](image)), VIEWS[view](image))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("shape", [(16, 43), (17, 130), (700, 2), (401, 3), (300, 5), (530, 85)])
def test_transposed_pixels(ops, dtype, shape):
    image = arrays.random_bits(np.random.default_rng(0), (*shape, 3), np.dtype(dtype))
    for view in image, image[::-1], image[:, ::-1]:
        assert_same(ops.copy(view.swapaxes(0, 1)), view.swapaxes(0, 1))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
@pytest.mark.parametrize("planes", [3, 5, 8, 16, 17, 47, 64])
def test_interleaved_planes(ops, dtype, planes):
    for images, pixels in (40, 64), (9, 129), (1, 20_481):
        x = arrays.random_bits(np.random.default_rng(0), (images, planes, pixels), np.dtype(dtype))
        for view in x, x[::-1, ::-1], np.broadcast_to(x[:, :1], x.shape):
            assert_same(ops.copy(view.swapaxes(1, 2)), view.swapaxes(1, 2))


@pytest.mark.parametrize("length", [9, 17, 32, 65, 255, 257])
@pytest.mark.parametrize("step", [-1, 2, -3, 4])
def test_short_rows(ops, length, step):
    shape = 3, 301, length * abs(step)
    x = arrays.random_bits(np.random.default_rng(0), shape, np.dtype("u1"))
    for view in x[:, :, ::step], x[:, ::-2, ::step]:
        assert_same(ops.copy(view), view)


FOUR = [10, 11, 12, 13]


@pytest.mark.parametrize(
    ("x", "entries", "masks", "expected"),
    [
        (FOUR, ([4], [9]), {}, []),
        (FOUR, ([-9], [-9], [-1]), {}, []),
        (FOUR, ([1], [1], [2]), {}, []),
        (FOUR, ([3], [1]), {}, []),
        ([10, 20, 30], ([-1], [0]), {"shrink_axis_mask": 1}, 30),
        (FOUR, ([0], [0], [-1]), {"begin_mask": 1, "end_mask": 1}, FOUR[::-1]),
        (FOUR, ([0, 1], [0, 3]), {"ellipsis_mask": 1}, [11, 12]),
        ([[1, 2], [3, 4], [5, 6]], ([0], [2]), {}, [[1, 2], [3, 4]]),
        ([1, 2, 3], ([-1], [2**63 - 1], [-1]), {}, []),
        ([1, 2, 3], (np.int8([-1]), np.int64([-(2**63)]), (-1,)), {}, [3, 2, 1]),
    ],
)
def test_known_answers(ops, x, entries, masks, expected):
    result = ops.strided_slice(x, *entries, **masks)
    assert_fresh(result)
    assert_same(result, np.array(expected, np.int64))


@pytest.mark.parametrize("length", [4, 1_000_003])
def test_reversal_in_place(ops, length):
    x = np.arange(length)
    assert ops.strided_slice(x, [0], [0], [-1], begin_mask=1, end_mask=1, out=x) is x
    assert_same(x, np.arange(length)[::-1])


def test_many_axes(ops):
    x = np.arange(2**14, dtype=np.uint16).reshape((2,) * 14).T
    assert_same(ops.copy(x), x)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_a_few_channels_between_pixels_and_planes(ops, count, dtype):
    pixels = arrays.random_bits(np.random.default_rng(0), (2, 131, 257, count), np.dtype(dtype))
    planes = pixels.transpose(0, 3, 1, 2).copy()
    for view in pixels, pixels[:, 3:, 1:-2, ::-1]:
        assert_same(ops.copy(view.transpose(0, 3, 1, 2)), view.transpose(0, 3, 1, 2))
    for view in planes, planes[:, ::-1, ::2, 5:]:
        assert_same(ops.copy(view.transpose(0, 2, 3, 1)), view.transpose(0, 2, 3, 1))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
@pytest.mark.parametrize("step", [-1, 2, 3, 4])
@pytest.mark.parametrize("count", [65, 127, 32_770])
@pytest.mark.large
def test_steps_that_end_with_the_array(ops, dtype, step, count):
    x = np.random.default_rng(0).integers(0, 256, (41, abs(step) * (count - 1) + 1)).astype(dtype)
    assert_same(ops.copy(x[:, ::step]), x[:, ::step])
