// lookup_pooled, after its rows have been found. A work-item pools LANES columns of one bag.

#include "shared/indices.cl"
#include "shared/scores.cl"

// Formats are numbered as in plan/pooled.py.
#define FLOAT16 0
#define BFLOAT16 1
#define FLOAT32 2
#define FLOAT64 3

#if (FORMAT == FLOAT64 || WEIGHT_FORMAT == FLOAT64) && !TAKES_MAXIMUM
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define FROM_FLOAT64(bits) as_double(bits)
#else
#define FROM_FLOAT64(bits) 0
#endif

#if FORMAT == FLOAT64 && !TAKES_MAXIMUM
typedef double Sum;
#else
typedef float Sum;
#endif

INLINE Sum decode(ulong bits, int format) {
    const ushort low = bits;
    if (format == FLOAT16) return vload_half(0, (const half *)&low);
    return format == FLOAT64 ? FROM_FLOAT64(bits) : as_float((uint)bits << (format == BFLOAT16 ? 16 : 0));
}

INLINE Element encode(Sum sum) {
#if FORMAT == FLOAT16
    ushort bits;
    vstore_half_rte(sum, 0, (half *)&bits);
    return bits;
#elif FORMAT == BFLOAT16
    return to_bfloat16(sum);
#elif FORMAT == FLOAT32
    return as_int(sum);
#elif !TAKES_MAXIMUM
    return as_long(sum);
#else
    return 0;
#endif
}

// Adds a block's sum to the total. What that rounds away starts the next block, so that only the
// error within a block remains, however many there are.
INLINE void carry(Sum *total, Sum *block) {
    const Sum sum = *total + *block, added = sum - *total;
    const Sum lost = (*total - (sum - added)) + (*block - added);
    *total = sum, *block = isfinite(lost) ? lost : 0;
}

KERNEL bags(IN(rows), IN(x), IN(offsets), IN(weights), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    idx bag = get_global_id(0);
    const idx column = peel(&bag, a.vectors) * LANES;
    if (bag > 0 && bag >= a.bags) return;
    long start = bag * a.bag_length, end = start + a.bag_length;
    if (offsets) {
        start = read_index(offsets, &a.offsets, bag);
        end = read_index(offsets, &a.offsets, min(bag + 1, (idx)a.bags));
        if (start < 0 || start > end || end > a.length || (!bag && start) || (bag + 1 >= a.bags && end != a.length)) {
            atomic_or((global int *)error_flag, 1);
            return;
        }
    }
    if (!a.bags || !a.row_bytes) return;

    x += LOCATE(a.inner, column).source;
    Sum sums[LANES], totals[LANES];
    Element best[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) totals[lane] = sums[lane] = best[lane] = 0;
    idx hits = 0;
    for (idx position = start; position < end; position += BATCH) {
        idx found[BATCH];
        Vector batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++) found[j] = position + j < end ? LOAD(long, rows + 8 * (position + j)) : -1;
        UNROLL for (int j = 0; j < BATCH; j++)
            if (found[j] >= 0) batch[j] = read_vector(x + found[j] * (idx)a.source_step, &a.ordering);
        UNROLL for (int j = 0; j < BATCH; j++) {
            if (found[j] < 0) continue;
            Sum weight = 1;
#if WEIGHT_WIDTH
            global const uchar *p = weights + (position + j) * WEIGHT_WIDTH;
            weight = decode(WEIGHTS_ALIGNED ? LOAD(UNIT_OF(WEIGHT_WIDTH), p) : load_bytewise(p, WEIGHT_WIDTH, false), WEIGHT_FORMAT);
#endif
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                const Element element = lane_element(batch[j], lane);
                if (!TAKES_MAXIMUM) sums[lane] += weight * decode(element, FORMAT);
                else if (!hits || score_of(element, &a.ordering) > score_of(best[lane], &a.ordering)) best[lane] = element;
            }
            hits++;
        }
        if (CARRIES && (position - (idx)start) % BLOCK == BLOCK - BATCH)
            UNROLL for (int lane = 0; lane < LANES; lane++) carry(&totals[lane], &sums[lane]);
    }
    if (CARRIES) UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane] += totals[lane];
    if (a.averages && hits) UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane] /= hits;

    result += bag * (idx)a.row_bytes + column * (UNROUNDED ? 4 : WIDTH);
    if (UNROUNDED) {
        UNROLL for (int lane = 0; lane < LANES; lane++) STORE(float, result + 4 * lane) = sums[lane];
        return;
    }
    union {
        UNIT_OF(VECTOR_BYTES) whole;
        Element elements[LANES];
    } pooled;
    UNROLL for (int lane = 0; lane < LANES; lane++)
        pooled.elements[lane] = TAKES_MAXIMUM ? best[lane] : encode(sums[lane]);
    if (BYTEWISE && a.ordering.swapped)
        for (int i = 0; i < WIDTH; i++) result[i] = pooled.elements[0] >> 8 * (WIDTH - 1 - i);
    else STORE(UNIT_OF(VECTOR_BYTES), result) = pooled.whole;
}
