"""Converts a run of contiguous numbers.

A kernel for each pair of formats would take minutes to compile. So only the usual pairs have one,
and the others share a kernel that chooses its formats as it goes, once for every four registers.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastops.cpu.compiler import floats, simd
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, quotient, scratch, store
from fastops.cpu.compiler.simd import (
    Vec,
    Vector,
    bits,
    resize,
    select,
    splat,
    swap_lane_bytes,
    vector,
)
from fastops.cpu.compiler.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.convert.routes import ANY, FORMATS, Converter
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.elements import WIDTHS
from fastops.cpu.shared.memory import copy_bytes, write_ahead
from fastops.plan.conversion import (
    BFLOAT16,
    BOOL,
    FLOAT,
    FLOAT16,
    SIGNED,
    UNSIGNED,
    Conversion,
    Format,
)

BLOCK_BYTES = 4 * VECTOR_BYTES
# Adding 1.5 times the float whose last place is 1 leaves an integer in the low bits.
MAGIC = {4: 0x4B40_0000, 8: 0x4338 << 48}
# Low bits that rounding to odd gives up: of an integer that no float64 holds, and of a float64 on
# its way to a half, so that float32 holds it even among its subnormals.
INTEGER_ODD_BITS, HALF_ODD_BITS = 11, 40


@helper
def _to_odd(value: Vec, dropped: int) -> Vec:
    low = (1 << dropped) - 1
    return (value | (value & low) + low) & ~low


def _reader(kind: Vector, width: int) -> Any:
    stored, nbytes = vector(width, kind.lanes), width * kind.lanes

    @helper
    def read(address: int, form: Format, ahead: int) -> Vec:
        for line in range(0, nbytes, LINE_BYTES):
            prefetch(address + ahead + line)
        raw = load(stored, address)
        raw = swap_lane_bytes(raw) if form.swapped else raw
        return resize(kind, raw, True) if form.kind == SIGNED else resize(kind, raw, False)

    return read


def _writer(lanes: int, width: int) -> Any:
    stored = vector(width, lanes)

    @helper
    def write(address: int, form: Format, value: Vec) -> None:
        for line in range(0, width * lanes, LINE_BYTES):
            write_ahead(address + line)
        raw = resize(stored, value, False)
        store(address, swap_lane_bytes(raw) if form.swapped else raw)

    return write


@cache
def _block_converter(kind: Vector) -> Any:
    lane, singles = kind.bits // 8, vector(4, kind.lanes)
    read_1, read_2, read_4, read_8 = (_reader(kind, min(width, lane)) for width in WIDTHS)
    read_half, read_single = _reader(singles, 2), _reader(singles, 4)
    write_1, write_2, write_4, write_8 = (_writer(kind.lanes, min(w, lane)) for w in WIDTHS)
    from_float16, to_float16 = floats.CONVERSIONS["float16"]
    from_bfloat16, to_bfloat16 = floats.CONVERSIONS["bfloat16"]
    magic, wide = MAGIC[lane], lane == 8

    @helper
    def read_integers(address: int, form: Format, ahead: int) -> Vec:
        if form.width == 1:
            value = read_1(address, form, ahead)
            return resize(kind, value != 0, False) if form.kind == BOOL else value
        if form.width == 2:
            return read_2(address, form, ahead)
        return (
            read_8(address, form, ahead)
            if wide and form.width == 8
            else read_4(address, form, ahead)
        )

    @helper
    def read_floats(address: int, c: Conversion, ahead: int) -> Vec:
        form = c.source
        if form.kind == FLOAT and form.width == lane:
            return read_8(address, form, ahead)
        if form.kind == FLOAT16:
            return floats.resized(kind, from_float16(read_half(address, form, ahead)))
        if form.kind == BFLOAT16:
            return floats.resized(kind, from_bfloat16(read_half(address, form, ahead)))
        if wide and form.kind == FLOAT:
            return floats.resized(kind, read_single(address, form, ahead))
        value = read_integers(address, form, ahead)
        if wide and form.width < 8:  # few processors convert 64-bit integers in vectors
            return floats.subtract(value + magic, magic)
        if wide and c.rounds_to_odd:
            top = value >> 53
            large = (top != 0) & (top != -(form.kind == SIGNED))
            value = select(large, _to_odd(value, INTEGER_ODD_BITS), value)
        if wide and form.kind == UNSIGNED:
            return floats.from_integers(value, False)
        return floats.from_integers(value, True)

    @helper
    def write_integers(address: int, form: Format, value: Vec) -> None:
        if form.width == 1:
            write_1(address, form, value)
        elif form.width == 2:
            write_2(address, form, value)
        elif wide and form.width == 8:
            write_8(address, form, value)
        else:
            write_4(address, form, value)

    @helper
    def write_floats(address: int, form: Format, value: Vec) -> None:
        if form.width == lane:
            write_8(address, form, value)
        elif wide and form.kind == FLOAT:
            write_4(address, form, floats.resized(singles, value))
        else:
            single = (
                floats.resized(singles, _to_odd(value, HALF_ODD_BITS))
                if wide
                else resize(singles, value, False)
            )
            if form.kind == FLOAT16:
                write_2(address, form, to_float16(single))
            else:
                write_2(address, form, to_bfloat16(single))

    @helper
    def saturated(value: Vec, c: Conversion) -> tuple[Vec, int]:
        """The nearest integers, and a bit for each that a check would refuse."""
        whole = select(floats.differ(value, value), 0, value) if c.target.kind == SIGNED else value
        if c.checks or c.target.width == 8:  # or else adding `magic` rounds it
            whole = floats.rounded(whole)
        low, high = splat(kind, c.low), splat(kind, c.high)
        near = floats.clamped(whole, low, high)
        unfit = bits(floats.differ(near, value)) if c.checks else 0
        if not wide or c.target.width < 8:
            return floats.add(near, magic), unfit
        beyond = floats.less(high, whole)
        if c.target.kind == SIGNED:
            return select(beyond, 2**63 - 1, floats.to_integers(near, True)), unfit
        return select(beyond, -1, floats.to_integers(near, False)), unfit

    @helper
    def convert(
        c: Conversion, source: int, target: int, scales: int, offsets: int, ahead: int
    ) -> int:
        unfit = 0
        if c.floating:
            value = read_floats(source, c, ahead)
            if c.scaled:
                value = floats.add(floats.multiply(value, load(kind, scales)), load(kind, offsets))
            if c.target.kind > UNSIGNED:
                write_floats(target, c.target, value)
                return 0
            if c.target.kind == BOOL:
                value = value << 1  # drops the sign of a zero
            else:
                value, unfit = saturated(value, c)
        else:
            value = read_integers(source, c.source, ahead)
            if c.checks:
                unfit = bits((value < c.low) | (value > c.high))
        if c.target.kind == BOOL:
            value = resize(kind, value != 0, False)
        write_integers(target, c.target, value)
        return unfit

    return convert


def convert(lane: int, old: str, new: str) -> Callable[..., int]:
    lanes = BLOCK_BYTES // lane
    kind, element = vector(lane, lanes), simd.SIGNED[lane]
    convert_block, fixed = _block_converter(kind), old != ANY
    (old_kind, old_width, _), (new_kind, new_width, _) = (
        FORMATS.get(n, (0, 0, 0)) for n in (old, new)
    )

    @helper
    def known(c: Conversion) -> Conversion:
        """With what this variant fixes as constants, so that the other branches fall away."""
        if not fixed:
            return c
        source, target = Format(old_kind, old_width, 0), Format(new_kind, new_width, 0)
        return Conversion(source, target, lane, 1, c.scaled, 0, 0, c.low, c.high)

    @helper
    def convert_run(
        a: Converter, source: int, target: int, count: int, scales: int, offsets: int, phase: int
    ) -> int:
        """The last block moves back until it is whole, and converts some numbers again."""
        c, done, unfit = known(a.conversion), 0, 0
        last, period = count - lanes, a.channels.period * lane
        advance = lane * (a.channels.repeat == 1 and not a.uniform)
        phase *= advance
        while True:
            if done > last:
                done, phase = last, phase - (done - last) * advance
                phase += period * (phase < 0)
            places = source + done * c.source.width, target + done * c.target.width
            unfit |= convert_block(c, *places, scales + phase, offsets + phase, a.ahead)
            if done == last:
                return unfit
            done, phase = done + lanes, phase + lanes * advance
            phase = phase - period if phase >= period else phase

    def run(converter: int, x: int, result: int, total: int, first: int, factors: int) -> int:
        """`first` is the position of the first number in the whole result."""
        a, unfit, spread = load(Converter, converter), 0, -1
        c, (period, repeat, _) = known(a.conversion), a.channels
        few, converted = scratch(BLOCK_BYTES), scratch(BLOCK_BYTES)
        scale, offset = scratch(BLOCK_BYTES), scratch(BLOCK_BYTES)
        for i in range(a.runs.extent):
            source, target = x + i * a.runs.source, result + i * a.runs.target
            count, position = total, first + i * a.runs.position
            while count:
                length, scales, offsets = count, factors, factors + a.pitch * lane
                turn = quotient(position, repeat) if position >= repeat else 0
                phase = turn - quotient(turn, period) * period if turn >= period else turn
                if c.scaled and (repeat > 1 or a.uniform):
                    length = count if a.uniform else min(count, (turn + 1) * repeat - position)
                    if phase != spread:
                        store(scale, splat(kind, load(element, scales + phase * lane)))
                        store(offset, splat(kind, load(element, offsets + phase * lane)))
                    scales, offsets, spread = scale, offset, phase
                start, end = source, target
                if length < lanes:
                    store(few, splat(kind, 0))
                    copy_bytes(few, source, length * c.source.width)
                    start, end = few, converted
                unfit |= convert_run(a, start, end, max(length, lanes), scales, offsets, phase)
                if length < lanes:
                    copy_bytes(target, converted, length * c.target.width)
                source, target = source + length * c.source.width, target + length * c.target.width
                count, position = count - length, position + length
        return BAD_DATA if unfit else DONE

    return run
