// Converts numbers as plan/conversion.py describes. A pack is LANES of them, loaded or stored at once.

#pragma OPENCL FP_CONTRACT OFF

#if LANE == 8 && FLOATING
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Real;
#define AS_REAL(bits) as_double((ulong)(bits))
#else
typedef float Real;
#define AS_REAL(bits) as_float((uint)(bits))
#endif
#if LANE == 8
typedef long Whole;
#else
typedef int Whole;
#endif

typedef UNIT_OF(SOURCE_WIDTH) Source;
typedef UNIT_OF(TARGET_WIDTH) Target;
typedef union {
    UNIT_OF(TARGET_UNIT) whole;
    Target lanes[LANES];
} Pack;

INLINE ulong in_order(ulong bits, int width, bool swapped) {
    return swapped ? as_ulong(as_uchar8(bits).s76543210) >> (64 - 8 * width) : bits;
}

INLINE ulong to_odd(ulong bits, int dropped) {
    const ulong low = (1UL << dropped) - 1;
    return (bits | ((bits & low) + low)) & ~low;
}

INLINE Whole read_integer(Source bits) {
    if (SOURCE_KIND == BOOL) return bits != 0;
    if (SOURCE_KIND == UNSIGNED) return bits;
    return SOURCE_WIDTH == 1 ? (char)bits : SOURCE_WIDTH == 2 ? (short)bits : SOURCE_WIDTH == 4 ? (int)bits : (Whole)bits;
}

INLINE Real read_real(Source bits) {
    const ushort low = bits;
    if (SOURCE_KIND == FLOAT16) return vload_half(0, (const half *)&low);
    if (SOURCE_KIND == BFLOAT16) return as_float((uint)bits << 16);
    if (SOURCE_KIND == FLOAT) return SOURCE_WIDTH == 4 ? as_float((uint)bits) : AS_REAL(bits);
    if (SOURCE_WIDTH < 4) return (int)read_integer(bits);
    long number = read_integer(bits);
    if (ROUNDS_TO_ODD && number >> 53 && number >> 53 != -(SOURCE_KIND == SIGNED)) number = to_odd(number, 11);
    return SOURCE_KIND == UNSIGNED ? (Real)(ulong)number : (Real)number;
}

INLINE Target write_real(Real value) {
#if LANE == 8 && FLOATING
    if (TARGET_WIDTH == 8) return as_ulong(value);
    if (TARGET_WIDTH == 2) value = as_double(to_odd(as_ulong(value), 40));
#endif
    const float single = value;
    if (TARGET_KIND == FLOAT) return as_uint(single);
    if (TARGET_KIND == BFLOAT16) return to_bfloat16(single);
    ushort bits;
    vstore_half_rte(single, 0, (half *)&bits);
    return bits;
}

INLINE Target saturated(Real value, bool *unfit) {
    const Real whole = isnan(value) ? 0 : rint(value), near = clamp(whole, AS_REAL(LOW), AS_REAL(HIGH));
    *unfit |= CHECKS && near != value;
    if (TARGET_WIDTH < 4) return (int)near;
    if (TARGET_KIND == SIGNED) return TARGET_WIDTH == 8 && whole > near ? LONG_MAX : (long)near;
    return whole > near ? ULONG_MAX : (ulong)near;
}

INLINE Target converted(Source stored, Real scale, Real offset, bool *unfit) {
    const Source bits = in_order(stored, SOURCE_WIDTH, SOURCE_SWAPPED);
    Target result;
    if (FLOATING) {
        Real value = read_real(bits);
        if (SCALED) {
            value = value * scale;
            value = value + offset;
        }
        result = TARGET_KIND == BOOL ? value != 0 : TARGET_KIND > UNSIGNED ? write_real(value) : saturated(value, unfit);
    } else {
        const Whole value = read_integer(bits);
        *unfit |= CHECKS && (value < (Whole)LOW || value > (Whole)HIGH);
        result = TARGET_KIND == BOOL ? value != 0 : value;
    }
    return in_order(result, TARGET_WIDTH, TARGET_SWAPPED);
}
