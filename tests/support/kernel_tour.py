"""Every OpenCL kernel and traversal on small inputs. As a script, this is for Oclgrind."""

import numpy as np

import fastops as fo
from fastops.cl.runtime import device, program, queues

import reference
from arrays import assert_same
from backends import device_view

# Added to scores.cl and indices.cl, these give each read in the source other data, as a writer could.
FADING_ELEMENTS = """
INLINE Vector faded(Vector v, int times) {
    Element *elements = (Element *)&v;
    for (int i = 0; i < LANES; i++) elements[i] -= times;
    return v;
}
INLINE Vector read_truly(global const uchar *p, const Ordering *o) { return read_vector(p, o); }
#undef read_vector
#define read_vector(p, order) faded(read_truly(p, order), __COUNTER__)
"""
SHIFTING_KEYS = """
#define read_index(p, reader, i) (read_index(p, reader, i) + 1000 * __COUNTER__)
"""


def run(queue=None):
    rng = np.random.default_rng(0)

    def there(x):
        return device_view(x, queue)

    def data(shape, dtype):
        return rng.integers(0, 100, shape).astype(dtype)

    for x, axis in [
        (data((3, 1003), "u1"), 1),
        (data(40_001, "f4")[1:], None),
        (data((70, 21), "f2"), 1),
        (data((70, 3), "f8")[1:], 1),
        (data((5, 8), "f4"), 1),
        (data((2, 5, 12), "u1"), 1),
        (data((300, 3), "i4"), 0),
        (data((70_000, 2), "i8"), 0),
        (data((4, 150, 65), "f8"), 1),
        (np.where(data((70, 5), "f4") < 9, np.nan, data((70, 5), "f4")), 1),
        (data((4, 5, 90), ">f4")[::-1], (0, 2)),
        (data((5, 2, 200, 4), "i2"), (0, 2)),
        (data((3, 40, 35), "i2").transpose(1, 0, 2), None),
        (data((2, 1001), "f8"), 1),
    ]:
        found = fo.nanargmax(there(x), axis, ties="last", return_values=True)
        for actual, expected in zip(
            found, reference.arg_extreme("nanargmax", x, axis, "last"), strict=True
        ):
            assert_same(fo.to_host(actual), expected)

    for x in [
        data((7, 4099, 3), "u1")[..., ::-1],
        data((9, 70), "f4")[::2, ::2],
        data((5, 64), "f4")[:, 4:-4],
        data((1500, 3), "f4").T,
        data((3, 70, 20), "f4").T,
        data((513, 9, 4), "u1")[..., :0:-1].transpose(1, 0, 2),
        data((2, 167, 13), "u2").transpose(0, 2, 1),
    ]:
        assert_same(fo.to_host(fo.copy(there(x))), x)
    out = there(np.zeros((*x.shape, 2), x.dtype)[..., 1])
    assert_same(fo.to_host(fo.copy(there(x), out=out)), x)

    for shape, depth, axis, dtype in [
        ((37,), 3, -1, "u1"),
        ((9,), 21, -1, "f4"),
        ((2, 16), 35, 1, "f2"),
        ((2, 9), 3, 1, "f4"),
        ((2, 513), 35, 1, "f2"),
        ((5, 2), 3, 1, "S3"),
    ]:
        labels, (on, off) = data(shape, "i2") % depth, np.array([1, 2]).astype(dtype)
        options = {"on_value": np.array(on, dtype), "off_value": np.array(off, dtype), "axis": axis}
        result = fo.one_hot(there(labels), depth, out_of_range="raise", **options)
        assert_same(fo.to_host(result), reference.one_hot(labels, depth, *options.values()))

    x, rows = data((3, 20, 5), "f4"), data((2, 150), "i8") % 20
    assert_same(fo.to_host(fo.take(there(x), there(rows), 1)), x[:, rows])
    many = data(700, "i4") % 5
    assert_same(fo.to_host(fo.take(there(x), there(many), 2)), x[..., many])
    x, strided = data((3, 2**16), "i8"), np.array([0, 2])[::-1]  # which a kernel has to check
    assert_same(fo.to_host(fo.take(there(x), there(strided), 0)), x[strided])
    keys, lookups = rng.integers(0, 900, 500), rng.integers(0, 900, 300)
    values, default = data((500, 4), "f4"), data((300, 4), "f4")
    table = fo.HashTable(there(keys), there(values))
    assert_same(fo.to_host(table.find(there(lookups))), reference.find(keys, lookups))
    result = table.lookup(there(lookups), default=there(default))
    assert_same(fo.to_host(result.values), reference.lookup(keys, values, lookups, default)[0])
    bounds, weights = np.array([0, 0, 7, 300]), data(300, "f4")
    pooled = table.lookup_pooled(there(lookups), there(bounds), mode="sum", weights=there(weights))
    assert_same(
        fo.to_host(pooled),
        reference.pooled(keys, values, lookups, bounds, "sum", weights).astype("f4"),
    )

    crowded = data((1, 8192), "f4") + 100 * (np.arange(8192, dtype="f4") % 128 < 4)
    for x, k in [
        (data((2, 21), "f8"), 5),
        (data((2, 201), "u1"), 99),
        (data((1, 1500), "f4"), 200),
        (data((2, 1000), "f2"), 3),
        (data((300, 8), "f4"), 3),
        (data((7, 300), "u1").T, 7),
        (crowded, 9),
        (data(33_001, "u1"), 2),
    ]:
        assert_same(fo.to_host(fo.top_k(there(x), k).indices), reference.top_k(x, k, -1, "largest"))

    for x, dtype in [
        (data((3, 333), "f4"), "f2"),
        (data((9, 44, 3), "u1").transpose(2, 0, 1), "f4"),
        (data((3, 9, 7), "u1").transpose(0, 2, 1), "f4"),
        (data((3, 64), ">i4")[:, ::-1], "u1"),
    ]:
        scale, rows = np.float32([1, 2, 3]).reshape(3, *[1] * (x.ndim - 1)), np.array([2, 0])
        result = fo.copy(there(x), dtype=dtype, scale=scale)
        assert_same(fo.to_host(result), reference.convert(x, dtype, scale))
        assert_same(
            fo.to_host(fo.take(there(x), there(rows), 0, dtype=dtype)), x[rows].astype(dtype)
        )
    x = data((40, 36), "f4")
    for axis in 0, 1:
        picks, where = data(x.shape, "i4") % 36, x % 7 < 1
        found = fo.take_along_axis(there(x), there(picks), axis)
        assert_same(fo.to_host(found), np.take_along_axis(x, picks, axis))
        found = fo.argmax(there(x), axis, where=there(where), fill_value=-1)
        assert_same(fo.to_host(found), reference.arg_extreme("argmax", x, axis, where=where)[1])
        assert_same(
            fo.to_host(fo.bincount(there(picks), 30, axis)), reference.bincount([picks], [30], axis)
        )
    for labels, depths in ([data(20_000, "u1")] * 2, (9, 90)), ([data(99, "i8")], (20_000,)):
        counts = fo.bincount(tuple(map(there, labels)), depths)
        assert_same(fo.to_host(counts), reference.bincount(labels, depths, None))
    codes = data((700, 2), "i2") % 5
    assert_same(
        fo.to_host(fo.one_hot(there(codes), [5, 6])),
        np.hstack([np.eye(5, dtype="f4")[codes[:, 0]], np.eye(6, dtype="f4")[codes[:, 1]]]),
    )


def shortened_calls():
    """All but the first length of each class run the launch of a longer one."""
    rng = np.random.default_rng(0)
    for length in 100, 67, 90:
        x, ids = rng.random((length, 3, 5), "f4"), rng.integers(0, 40, length)
        there, table = fo.to_device(x), fo.HashTable(np.arange(40), x[:40, 0]).to_device()
        for actual, expected in [
            *((fo.argmax(there, axis), x.argmax(axis)) for axis in (1, 2)),
            (fo.argmax(fo.to_device(x.repeat(20, 2)), 2), 20 * x.argmax(2)),
            (fo.top_k(there, 1).indices, x.argmax(2, keepdims=True)),
            (fo.one_hot(fo.to_device(ids), 40), np.eye(40, dtype="f4")[ids]),
            (fo.take(there[:40], fo.to_device(ids), 0), x[ids]),
            (table.lookup(ids).values, x[ids, 0]),
            (table.lookup_pooled(ids[:, None], mode="sum"), x[ids, 0]),
        ]:
            assert_same(fo.to_host(actual), expected)


def without_recycling():
    """The recycler rounds buffers up, which would hide an overrun."""
    queues.state_of(device.default_queue()).recycler = None


def limit(queue, portable=False, **limits):
    """Lets a queue's device seem to have other limits, and only what OpenCL 1.2 promises."""
    state = queues.state_of(queue)
    fence = device.Fence.NONE if portable else state.device.fence
    state.device = state.device._replace(**{"fence": fence, **limits})
    return state.device


def search_fading_elements(dtype):
    x = fo.to_device(np.full((3, 4096), 100, dtype))
    for ties in "first", "last":
        found = fo.to_host(fo.argmax(x, 1, ties=ties))
        assert found.min() >= 0 and found.max() < 4096
    for k in 3, 200:
        for row in fo.to_host(fo.top_k(x, k).indices):
            assert len(set(row) & set(range(4096))) == k


def build_from_shifting_keys():
    """No duplicate is recognised, so two keys ask for more slots than their groups have."""
    keys = np.arange(40_000) % 2
    rows = fo.HashTable(keys).find(np.arange(-9000, 9000, 500), backend="opencl")
    assert rows.min() >= -1 and rows.max() < len(keys)


def join_in_three_levels():
    """A simulator that runs one group at a time needs no fence for that."""
    read = program.read_source
    program.read_source = lambda name: read(name).replace("__asm__", "//")
    limit(device.default_queue(), group=16, busy_items=1 << 18, fence=device.Fence.PTX)
    x = np.random.default_rng(0).random((3000, 7), "f4")
    assert_same(fo.argmax(x, 0, backend="opencl"), x.argmax(0))


if __name__ == "__main__":
    without_recycling()
    run()
    shortened_calls()
    join_in_three_levels()
    print("toured", device.default_device().name)
