"""Transposes small blocks in registers. An item may be narrower than its lane, as a pixel is."""

from llvmlite import ir
from numba import types

from fastops.cpu.compiler.internals import cgutils
from fastops.cpu.compiler.intrinsics import I8, I64, Builder, Value, operation, pointer
from fastops.cpu.compiler.simd import Vector, shuffled


def _bytes_at(b: Builder, value: Value, positions: list[int]) -> Value:
    whole = b.bitcast(value, ir.VectorType(I8, value.type.count * value.type.element.width // 8))
    return shuffled(b, whole, whole, positions)


def _joined(b: Builder, pieces: list[Value]) -> Value:
    while len(pieces) > 1:
        both = list(range(2 * pieces[0].type.count))
        pieces = [shuffled(b, pieces[i], pieces[i + 1], both) for i in range(0, len(pieces), 2)]
    return pieces[0]


def _transposed(b: Builder, vectors: list[Value]) -> Value:
    """Each 16-byte group by itself, which is cheap on all processors."""
    side, lanes = len(vectors), vectors[0].type.count
    half = side // 2
    low = [i // side * side + i % side // 2 + i % 2 * lanes for i in range(lanes)]
    for _ in range(side.bit_length() - 1):
        vectors = [
            shuffled(b, vectors[i], vectors[i + half], [lane + shift for lane in low])
            for i in range(half)
            for shift in (0, half)
        ]
    return cgutils.pack_array(b, vectors)


@operation(lambda kind, *_: types.UniTuple(kind, 128 // kind.bits))
def load_transposed(b: Builder, kind: Vector, address: Value, stride: Value, item: int) -> Value:
    """Read 16 bytes from each of `kind.lanes` rows, and give a vector for each column."""
    width, side = kind.bits // 8, 128 // kind.bits
    piece = ir.VectorType(kind.llvm.element, side)
    starts = [b.add(address, b.mul(stride, I64(row))) for row in range(kind.lanes)]
    rows = [b.load(pointer(b, start, piece), align=1) for start in starts]
    vectors = [_joined(b, rows[i::side]) for i in range(side)]
    if item < width:
        apart = [
            i // 16 * 16 + i % 16 // width * item + i % width for i in range(kind.lanes * width)
        ]
        vectors = [b.bitcast(_bytes_at(b, value, apart), kind.llvm) for value in vectors]
    return _transposed(b, vectors)


@operation(types.void)
def store_rows(b: Builder, address: Value, stride: Value, vectors: Value, item: int) -> None:
    for row, value in enumerate(cgutils.unpack_tuple(b, vectors)):
        lanes, width = value.type.count, value.type.element.width // 8
        if item < width:
            value = _bytes_at(b, value, [i // item * width + i % item for i in range(lanes * item)])
        start = b.add(address, b.mul(stride, I64(row)))
        b.store(value, pointer(b, start, value.type), align=1)


@operation(lambda kind, *_: types.UniTuple(kind, 128 // kind.bits))
def load_planes(b: Builder, kind: Vector, address: Value, stride: Value, count: Value) -> Value:
    """Read a vector from each plane of 16 bytes of a pixel. Those past `count` repeat the first."""
    starts = [
        b.select(b.icmp_signed("<", I64(i), count), b.add(address, b.mul(stride, I64(i))), address)
        for i in range(128 // kind.bits)
    ]
    return _transposed(b, [b.load(pointer(b, start, kind.llvm), align=1) for start in starts])


@operation(types.void)
def store_pixels(b: Builder, address: Value, stride: Value, vectors: Value) -> None:
    """Write the 16-byte groups that `load_planes` gave, in the order of their pixels."""
    values = cgutils.unpack_tuple(b, vectors)
    side = len(values)
    for pixel in range(values[0].type.count):
        value, first = values[pixel % side], pixel // side * side
        group = shuffled(b, value, value, list(range(first, first + side)))
        b.store(group, pointer(b, address, group.type), align=1)
        address = b.add(address, stride)


@operation(types.void)
def zip_planes(
    b: Builder, kind: Vector, target: Value, source: Value, step: Value, count: int
) -> None:
    """A vector from each of a few planes becomes whole pixels. LLVM knows these patterns."""
    starts = [b.add(source, b.mul(step, I64(i))) for i in range(count)]
    planes = [b.load(pointer(b, start, kind.llvm), align=1) for start in starts]
    if count == 3:
        planes.append(kind.llvm(ir.Undefined))
    first, second = _joined(b, planes[: len(planes) // 2]), _joined(b, planes[len(planes) // 2 :])
    order = [i % count * kind.lanes + i // count for i in range(count * kind.lanes)]
    pixels = shuffled(b, first, second, order)
    b.store(pixels, pointer(b, target, pixels.type), align=1)


@operation(types.void)
def unzip_pixels(
    b: Builder, kind: Vector, target: Value, source: Value, step: Value, count: int
) -> None:
    whole = ir.VectorType(kind.llvm.element, count * kind.lanes)
    pixels = b.load(pointer(b, source, whole), align=1)
    planes = [shuffled(b, pixels, pixels, list(range(i, whole.count, count))) for i in range(count)]
    for i, plane in enumerate(planes):
        b.store(plane, pointer(b, b.add(target, b.mul(step, I64(i))), plane.type), align=1)


@operation(lambda kind, *_: kind)
def load_plane(b: Builder, kind: Vector, source: Value, count: int, plane: int) -> Value:
    """One channel of a vector's worth of pixels."""
    whole = ir.VectorType(kind.llvm.element, count * kind.lanes)
    pixels = b.load(pointer(b, source, whole), align=1)
    return shuffled(b, pixels, pixels, list(range(plane, whole.count, count)))
