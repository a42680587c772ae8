"""dtype, scale and offset on the operators that move."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import COMPARABLE, assert_same, assert_same_numbers


def edges(dtype):
    """Every narrow value. Of wider ones: around each power of two, each tie, and each limit."""
    if dtype.kind == "b":
        return np.arange(4, dtype="u1").view(bool)
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    if dtype.kind in "iu":
        ties = [
            2**e + odd * 2**e // 2**p
            for e in range(65)
            for p in (8, 11, 24, 53)
            for odd in (0, 1, 3)
        ]
        limits, near = (
            np.iinfo(dtype),
            {s * (n + d) for n in ties for d in (-1, 0, 1) for s in (1, -1)},
        )
        return np.array(sorted(n for n in near if limits.min <= n <= limits.max), dtype)
    powers = 2.0 ** np.r_[-1074, -1023, -151:-124, -135, -27:66, 127, 128, 1023][:, None]
    ties = powers * [
        1,
        1.25,
        1.5,
        *(1 + odd * 2.0**-p for p in (8, 11, 24) for odd in (-0.5, 1, 3)),
    ]
    with np.errstate(all="ignore"):
        x = np.r_[ties.ravel(), (powers - 0.5).ravel(), (powers - 1).ravel(), 0:260:0.5].astype(
            dtype
        )
        x = np.r_[x, np.nextafter(x, 0), np.nextafter(x, np.inf), arrays.special_values(dtype)]
    return np.r_[x, -x]


@pytest.mark.parametrize("old", COMPARABLE, ids=str)
def test_the_edges_of_every_pair_of_types(ops, old, request):
    x = edges(old)
    clean = x.view("u1") != 0 if old.kind == "b" else x
    few = ops.uses_opencl and not request.config.option.long  # each pair is two programs
    if ops.backend == "opencl":
        few = True  # "device" runs the same kernels
    for new in COMPARABLE[1:5:3] if few else COMPARABLE:
        held = reference.fits(clean, new) if new.kind in "iu" else ...
        if new != old:
            assert_same_numbers(ops.copy(x[held], dtype=new), reference.convert(clean[held], new))
        for scale, offset in (1, None), (0.37, -3.5):
            result = ops.copy(x, dtype=new, scale=scale, offset=offset)
            assert_same_numbers(result, reference.convert(clean, new, scale, offset))


@pytest.mark.parametrize("old", COMPARABLE[:-1], ids=str)
def test_a_value_that_does_not_fit_is_named(ops, old):
    x = edges(old)
    for new in arrays.INTEGERS[:: 7 if ops.uses_opencl else 1]:
        unfit = reference.as_numbers(x[~reference.fits(x, new)])
        with np.errstate(invalid="ignore"):
            nearest = np.argsort(abs(abs(unfit.astype(float)) - np.iinfo(new).max))
        for value in [*unfit[nearest[:3]], *unfit[:1], *unfit[-1:]]:
            data = np.zeros((3, 50), old)
            data[2, 47] = value
            with pytest.raises(ValueError, match=rf"x\[2, 47\] is .*{new} cannot hold"):
                ops.copy(data, dtype=new)


@given(arrays.comparable(max_rank=4, most=100_000), st.sampled_from(COMPARABLE), st.data())
def test_scaling_any_layout_along_any_axis(ops, x, dtype, data):
    rng, shape = data.draw(arrays.generators), [1] * x.ndim
    if x.ndim and data.draw(st.integers(0, 3)):
        axis = data.draw(st.integers(0, x.ndim - 1))
        shape[axis] = x.shape[axis]
    scale, offset = rng.normal(size=(2, *shape))
    scale, offset = data.draw(
        st.sampled_from([(scale, offset), (scale, None), (0.5, offset), (None, 3)])
    )
    if dtype.kind in "iuf" and not data.draw(st.integers(0, 5)):
        dtype = dtype.newbyteorder()
    if dtype.name == "bfloat16":  # whose reference is slow
        x = x if x.size < 3000 else np.ones_like(x)
    out = data.draw(st.none() | arrays.layouts(np.zeros(x.shape, dtype), writable=True))
    result = ops.copy(x, dtype=dtype, scale=scale, offset=offset, out=out)
    assert_same_numbers(result, reference.convert(x, dtype, scale, offset))


def test_a_frame_becomes_a_models_input(ops):
    frame = np.random.default_rng(0).integers(0, 256, (201, 333, 3), np.uint8)
    mean, std = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    planes, factors = frame[..., ::-1].transpose(2, 0, 1), (1 / (255 * std), -mean / std)
    result = ops.copy(planes, scale=factors[0], offset=factors[1])
    assert_same(result, planes * factors[0] + factors[1])
    assert_same(
        ops.copy(result.transpose(1, 2, 0), scale=255 * std.T, offset=255 * mean.T, dtype="u1"),
        frame[..., ::-1],
    )
    cropped = ops.strided_slice(frame, [9, 300], [99, 0], [1, -2], scale=[1, 2, 3], dtype="f2")
    assert_same(cropped, frame[9:99, 300:0:-2] * np.float16([1, 2, 3]))


def test_the_default_dtype(ops):
    x = np.arange(6, dtype="i2")
    assert_same(ops.copy(x, scale=0.5), np.float32(x / 2))
    assert_same(ops.copy(x.astype("f2"), offset=1), np.float16(x + 1))
    assert_same(ops.copy(x, scale=0.5, out=np.empty(6, "u1")), np.uint8([0, 0, 1, 2, 2, 2]))
    with pytest.raises(TypeError, match="out has dtype"):
        ops.copy(x, out=np.empty(6, "f4"))


def test_factors_that_change_between_calls():
    x, scale = np.ones((2, 3), "f4"), np.ones(3)
    for rows in [*range(20, 40), 2, 2, 2]:
        scale += 1
        assert_same(fo.copy(x[:1].repeat(rows, 0), scale=scale), np.float32([scale] * rows))
        column = np.arange(rows, dtype="f4")[:, None]
        assert_same(fo.copy(x[:1].repeat(rows, 0), scale=column), column * x[0])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scale": np.ones((2, 3))}, ValueError, "only one is allowed"),
        ({"scale": np.ones(3), "offset": np.ones((2, 1))}, ValueError, "only one is allowed"),
        ({"offset": np.ones(2)}, ValueError, "must broadcast"),
        ({"scale": np.ones((1, 1, 1))}, ValueError, "must broadcast"),
        ({"scale": "big"}, ValueError, "scale='big'"),
        ({"offset": [1, None, 2]}, ValueError, "real numbers"),
        ({"dtype": "c8"}, TypeError, "complex64"),
        ({"dtype": "no such"}, TypeError, "must name"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        fo.copy(np.ones((2, 3), "u1"), **options)


@pytest.mark.parametrize("side", [2, 90])
@pytest.mark.parametrize("scale", [None, 2, [[1], [2], [3]], np.arange(4).reshape(4, 1, 1, 1)])
def test_a_list_is_stacked(ops, side, scale):
    images = np.random.default_rng(0).integers(0, 256, (4, side, side, 3), np.uint8)
    parts = tuple(image.transpose(0, 2, 1) for image in images)
    expected = reference.convert(np.stack(parts), "f2", scale)
    assert_same(ops.copy(parts, dtype="f2", scale=scale), expected)
    out = np.zeros((5, side + 1, 3, side), "f2")[1:, 1:]
    assert ops.copy(parts, dtype="f2", scale=scale, out=out) is out
    assert_same(out, expected)
    with pytest.raises(ValueError, match=r"x\[0, .*int8 cannot hold"):
        ops.copy(parts, dtype="i1")


def test_a_list_may_be_stacked_over_itself():
    x = np.arange(3 * 9000).reshape(3, -1)
    expected = x[::-1].copy()
    assert_same(fo.copy(list(x[::-1]), out=x), expected)
    assert_same(fo.copy([x[0].astype("i4"), x[1] / 2]), np.stack([x[0], x[1] / 2]))


@pytest.mark.parametrize("options", [{}, {"scale": 2}])
@pytest.mark.parametrize("place", [np.s_[1:-1, 8:-8, 0], np.s_[2:, 16:, 1]])
def test_a_strided_out_needs_no_temporary_and_keeps_its_gaps(options, place):
    whole, x = np.full((502, 1016, 2), 7, "f4"), np.ones((1000, 500), "f4").T
    expected = whole.copy()
    expected[place] = x * options.get("scale", 1)
    fo.copy(x, out=whole[place], **options)
    tracemalloc.start()
    fo.copy(x, out=whole[place], **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(whole, expected)
    assert peak < x.nbytes / 10


def test_gaps_on_a_device_are_kept(opencl):
    whole = fo.to_device(np.full((9, 40), 7, "u1"))
    fo.copy(fo.to_device(np.ones((7, 12), "f4")), scale=3, out=whole[1:-1, 3:39:3])
    fo.copy(fo.to_device(np.zeros((1, 5), "u1")), out=whole[:1, 1:6])
    expected = np.full((9, 40), 7, "u1")
    expected[1:-1, 3:39:3], expected[0, 1:6] = 3, 0
    assert_same(fo.to_host(whole), expected)


@given(
    arrays.comparable(min_rank=1, max_rank=3, most=20_000, empty=False),
    st.sampled_from([*arrays.FLOATS[:2], arrays.FLOATS[3], np.dtype(bool)]),
    st.data(),
)
def test_take_and_lookup_convert(ops, x, dtype, data):
    rng, axis = data.draw(arrays.generators), data.draw(st.integers(0, x.ndim - 1))
    rows, converted = rng.integers(0, x.shape[axis], (3, 9)), reference.convert(x, dtype)
    assert_same_numbers(ops.take(x, rows, axis, dtype=dtype), converted.take(rows, axis))
    keys, lookups = 2 * np.arange(len(x)), rng.integers(0, 2 * len(x), 30)
    default = data.draw(st.sampled_from([None, 1, np.ones((30, *x.shape[1:]), dtype)]))
    found = ops.HashTable(keys, x).lookup(lookups, dtype=dtype, default=default)
    assert_same_numbers(found.values, reference.lookup(keys, converted, lookups, default)[0])


def test_only_the_rows_that_are_taken_have_to_fit(ops):
    x = np.array([[1, 2], [3, 300]])
    table = ops.HashTable(np.array([5, 6]), x)
    assert_same(ops.take(x, np.array([0, 9]), 0, dtype="u1", default=7), np.uint8([[1, 2], [7, 7]]))
    assert_same(table.lookup(np.array([5, 9]), dtype="u1").values, np.uint8([[1, 2], [0, 0]]))
    with pytest.raises(ValueError, match=r"result\[1, 1\] is 300"):
        ops.take(x, np.array([0, 1]), 0, dtype="u1")
    with pytest.raises(ValueError, match=r"result\[0, 1\] is 300"):
        table.lookup(np.array([6]), dtype="u1")
    with pytest.raises(IndexError, match=r"indices\[1\] is 2"):
        ops.take(x, np.array([0, 2]), 0, dtype="u1")
    with pytest.raises(TypeError, match="strings"):
        fo.HashTable([1], np.array(["a"], object)).lookup([1], dtype="f4")


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_a_pooled_result_rounds_once(ops, half, mode):
    rng = np.random.default_rng(0)
    values, bags = rng.integers(0, 256, (9, 37)).astype(half), rng.integers(0, 9, (5, 64))
    exact = getattr(np, mode)(values.astype("f8")[bags], 1)
    table = ops.HashTable(np.arange(9), values)
    for dtype in "f4", "f8", "f2":
        assert_same(table.lookup_pooled(bags, mode=mode, dtype=dtype), exact.astype(dtype))


def test_a_mutable_table_converts():
    live = fo.MutableHashTable([1], np.float16([[0.5]]))
    assert_same(live.lookup([1], dtype="f4").values, np.float32([[0.5]]))
    assert_same(live.lookup_pooled([[1, 1]], mode="sum", dtype="i4"), np.int32([[1]]))


@pytest.mark.parametrize("count", [3, 4, 2])
@pytest.mark.parametrize(("old", "new"), [("u1", "f2"), ("f4", "u1")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_few_channels_between_pixels_and_planes(ops, count, old, new, order):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 50, 168, count)).astype(old)
    planes, scale = pixels.transpose(0, 3, 1, 2).copy(), np.arange(1, count + 1) / 3
    for view, factor in [
        (pixels[:, 1:, 8:, ::order].transpose(0, 3, 1, 2), scale[:, None, None]),
        (planes[:, ::order].transpose(0, 2, 3, 1), scale),
        (planes[:, ::order].transpose(0, 2, 3, 1), np.arange(168)[:, None]),
    ]:
        assert_same(ops.copy(view, dtype=new, scale=factor), reference.convert(view, new, factor))
