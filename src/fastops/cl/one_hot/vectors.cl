// Makes and stores 16 bytes of the result.

#include "one_hot/labels.cl"

#define LANES (16 / WIDTH)

// 16 bytes, in which element i is on if bit i is set.
INLINE uint4 expand(uint bits, const Arguments *a) {
    const uint4 on = as_uint4((long2)(a->on.low, a->on.high));
    const uint4 off = as_uint4((long2)(a->off.low, a->off.high));
    const uint4 word = (uint4)(0, 1, 2, 3);
#if WIDTH == 1
    uint4 mask = ((((uint4)bits >> word * 4) & 15) * 0x00204081 & 0x01010101) * 0xFF;
#elif WIDTH == 2
    uint4 mask = ((((uint4)bits >> word * 2) & 3) * 0x8001 & 0x00010001) * 0xFFFF;
#else
    uint4 mask = -(((uint4)bits >> word / (WIDTH / 4)) & 1);
#endif
    return bitselect(off, on, mask);
}

// The first `count` elements of a vector, to an address that is aligned only for one of them.
INLINE void store_elements(global uchar *p, uint4 vector, int count) {
    union {
        uint4 whole;
        UNIT_OF(WIDTH) elements[LANES];
    } v = {vector};
    UNROLL for (int i = 0; i < LANES; i++)
        if (i < count) STORE(UNIT_OF(WIDTH), p + i * WIDTH) = v.elements[i];
}
