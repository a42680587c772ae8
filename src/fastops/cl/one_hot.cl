// The two forms of one_hot: compare and select (if WIDTH is defined), or fill and scatter.

#define ARRAYS IN(indices), OUT(result), OUT(refused), IN(patterns)

INLINE idx class_at(global const uchar *indices, idx position, const Arguments *a, global uchar *refused) {
    idx label = bounded(read_index(indices, &a->reader, position), a->wrap, a->depth.value);
    if (STRICT && label < 0) atomic_or((global int *)refused, 1);
    return label;
}

#if defined(WIDTH)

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

#if defined(LINES)

// The new axis is last. A vector of the result touches at most LINES lines.
KERNEL lines(ARRAYS, ARGUMENTS) {
    UNPACK;
    indices += indices_at, result += result_at;
    const idx elements = a.elements, depth = a.depth.value;
    uint bits[REPEATS];
    const idx base = ((idx)get_group_id(0) * GROUP * REPEATS + (idx)get_local_id(0)) * LANES;
    UNROLL for (int r = 0; r < REPEATS; r++) {
        idx line = base + r * GROUP * LANES, start = -peel(&line, a.depth);
        bits[r] = 0;
        UNROLL for (int i = 0; i < LINES; i++) {
            idx label = class_at(indices, min(line + i, (idx)a.length - 1), &a, refused);
            uidx lane = start + i * depth + label;
            bits[r] |= label >= 0 && lane < LANES ? 1u << lane : 0;
        }
    }
    UNROLL for (int r = 0; r < REPEATS; r++) {
        idx first = base + r * GROUP * LANES;
        if (first + LANES <= elements) STORE(uint4, result + first * WIDTH) = expand(bits[r], &a);
        else if (first < elements) store_elements(result + first * WIDTH, expand(bits[r], &a), elements - first);
    }
}

#else

// The new axis comes before others. A work-item reads COLUMNS indices and writes some planes.
// Those are PHASES apart, so that they are all equally far from an aligned address.
KERNEL planes(ARRAYS, ARGUMENTS) {
    UNPACK;
    const idx inner = a.inner.value, depth = a.depth.value;
    idx outer = get_global_id(0), column = peel(&outer, a.vectors) * COLUMNS;
    const uidx chunk = peel(&outer, a.chunks);
    const idx first = chunk / PHASES * ((idx)a.chunk * PHASES) + chunk % PHASES;
    if (outer * inner >= a.length || first >= depth) return;
    const idx plane = (outer * depth + first) * inner;
    if (PHASES > 1) column -= (uidx)plane % COLUMNS;
    const bool whole = PHASES == 1 || (column >= 0 && column + COLUMNS <= inner);
    idx labels[COLUMNS];
    UNROLL for (int i = 0; i < COLUMNS; i++) {
        const idx inside = PHASES > 1 ? clamp(column + i, (idx)0, inner - 1) : column + i;
        labels[i] = class_at(indices + indices_at, outer * inner + inside, &a, refused);
    }
    result += result_at + (plane + column) * WIDTH;
    for (idx label = first; label < min(first + (idx)a.chunk * PHASES, depth); label += PHASES) {
        uint bits = 0;
        UNROLL for (int i = 0; i < COLUMNS; i++) bits |= (labels[i] == label) << i;
        const int skipped = max(-column, (idx)0);
        if (COLUMNS < LANES) store_elements(result, expand(bits, &a), 1);
        else if (whole) STORE(uint4, result) = expand(bits, &a);
        else store_elements(result + skipped * WIDTH, expand(bits >> skipped, &a), min(inner - column, (idx)COLUMNS) - skipped);
        result += (long)inner * (PHASES * WIDTH);
    }
}

#endif
#else

// `patterns` holds a whole period of the off value in 16-byte vectors, and then the on value.
KERNEL fill(ARRAYS, ARGUMENTS) {
    UNPACK;
    result += result_at;
    const idx bytes = a.elements * a.width;
    UNROLL for (int r = 0; r < REPEATS; r++) {
        idx vector = ((idx)get_group_id(0) * REPEATS + r) * GROUP + (idx)get_local_id(0), first = 16 * vector;
        global const uchar *off = patterns + 16 * peel(&vector, a.period);
        if (first + 16 <= bytes) STORE(uint4, result + first) = LOAD(uint4, off);
        else for (idx i = first; i < bytes; i++) result[i] = off[i - first];
    }
}

KERNEL scatter(ARRAYS, ARGUMENTS) {
    UNPACK;
    idx outer = get_global_id(0);
    if (outer >= a.length) return;
    idx label = class_at(indices + indices_at, outer, &a, refused), column = peel(&outer, a.inner);
    if (label < 0) return;
    result += result_at + ((outer * (idx)a.depth.value + label) * (idx)a.inner.value + column) * (idx)a.width;
    for (idx i = 0; i < a.width; i += UNIT)
        STORE(UNIT_OF(UNIT), result + i) = LOAD(UNIT_OF(UNIT), patterns + 16 * a.period.value + i);
}

#endif
