// Shared by every kernel. The host puts GROUP, OFFSET_BITS, SEEK and the argument structs before this.

#if OFFSET_BITS == 32
typedef int idx;
typedef uint uidx;
#else
typedef long idx;
typedef ulong uidx;
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

// An operand is a buffer and the byte offset of its first element, which UNPACK adds. The host
// passes each by the name that it has here, and a null pointer for one that the call lacks.
#define IN(name) global const uchar *restrict name, long name##_at
#define OUT(name) global uchar *restrict name, long name##_at

#if ARGUMENTS_IN_BUFFER
#define ARGUMENTS constant Arguments *arguments
#define UNPACK const Arguments a = *arguments; SEEK
#else
#define ARGUMENTS const Arguments a
#define UNPACK SEEK
#endif

// Division by a multiplication, for n >= 0.
INLINE idx divide(idx n, Divisor d) {
    uidx magic = (uidx)((ulong)d.magic >> (64 - OFFSET_BITS)) + 1;
    return (mul_hi((uidx)n, magic) + (uidx)n) >> (int)d.shift;
}

// Splits n into a quotient, which stays in n, and the remainder.
INLINE idx peel(idx *n, Divisor d) {
    idx rest = divide(*n, d), remainder = *n - rest * (idx)d.value;
    *n = rest;
    return remainder;
}

typedef struct {
    idx source, target;
} Offsets;

INLINE Offsets locate(const Dimension *window, int rank, idx position) {
    Offsets at = {0, 0};
    UNROLL for (int i = rank - 1; i >= 0; i--) {
        idx step = i ? peel(&position, window[i].extent) : position;
        at.source += step * (idx)window[i].source;
        at.target += step * (idx)window[i].target;
    }
    return at;
}

#define RANK(window) ((int)(sizeof(window) / sizeof(Dimension)))
#define LOCATE(window, position) locate(window, RANK(window), position)

// An element of any alignment and byte order, zero-extended.
INLINE ulong load_bytewise(global const uchar *p, int width, bool swapped) {
    ulong bits = 0;
    for (int i = 0; i < width; i++)
        bits |= (ulong)p[i] << 8 * (swapped ? width - 1 - i : i);
    return bits;
}

// The type that moves this many bytes in one access.
#define UNIT_1 uchar
#define UNIT_2 ushort
#define UNIT_4 uint
#define UNIT_8 ulong
#define UNIT_16 uint4
#define PASTE(a, b) a##b
#define UNIT_OF(bytes) PASTE(UNIT_, bytes)
#define LOAD(type, p) (*(global const type *)(p))
#define STORE(type, p) (*(global type *)(p))

INLINE void store_integer(global uchar *p, long value, int width, bool swapped) {
    if (swapped)
        for (int i = 0; i < width; i++) p[i] = value >> 8 * (width - 1 - i);
    else if (width == 8) STORE(long, p) = value;
    else if (width == 4) STORE(int, p) = value;
    else if (width == 2) STORE(short, p) = value;
    else *p = value;
}

INLINE ushort to_bfloat16(float value) {
    return isnan(value) ? 0x7FC0 : (as_uint(value) + 0x7FFF + (as_uint(value) >> 16 & 1)) >> 16;
}
