#include "shared/rows.cl"

typedef UNIT_OF(TARGET_UNIT) Unit;

#if CONVERTS
#include "shared/numbers.cl"

// A row of x is converted, and a default is in the result's dtype already.
INLINE Unit read_unit(global const uchar *p, bool is_row, global uchar *error_flag) {
    Pack pack;
    if (!is_row) {
        if (BYTEWISE) pack.lanes[0] = load_bytewise(p, TARGET_WIDTH, false);
        return BYTEWISE ? pack.whole : LOAD(Unit, p);
    }
    union {
        UNIT_OF(UNIT) whole;
        Source lanes[LANES];
    } loaded;
    if (BYTEWISE) loaded.lanes[0] = load_bytewise(p, SOURCE_WIDTH, false);
    else loaded.whole = LOAD(UNIT_OF(UNIT), p);
    bool unfit = false;
    UNROLL for (int i = 0; i < LANES; i++) pack.lanes[i] = converted(loaded.lanes[i], 1, 0, &unfit);
    if (unfit) atomic_or((global int *)error_flag, 1);
    return pack.whole;
}
#else
#define read_unit(p, is_row, error_flag) LOAD(Unit, p)
#endif

// As `peel`, with no division unless a group has many steps both along this axis and outside it.
INLINE idx position(idx *n, Divisor extent, bool many, bool many_outside) {
    if (many_outside) return many ? peel(n, extent) : 0;
    const idx all = *n;
    *n = 0;
    return many ? all : 0;
}

// A group resolves a block of indices once, then moves their rows together, in the result's order.
KERNEL gather(IN(indices), IN(x), IN(fill), IN(buckets), OUT(result), OUT(hits), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    local idx rows[ROUNDS * GROUP];
    const int me = get_local_id(0);
    idx outer = get_group_id(0);
    const idx start = peel(&outer, a.blocks) * (idx)a.block.value;
    const idx first_unit = peel(&outer, a.unit_chunks) * (idx)a.chunk.value;
    outer *= (idx)a.outers;

    const int count = min((idx)a.block.value, (idx)a.length - start);
    if (me < count) {
        idx found[ROUNDS];
        UNROLL for (int r = 0; r < ROUNDS; r++)
            found[r] = resolve(indices, buckets, start + min(me + r * GROUP, count - 1), &a.resolver);
        UNROLL for (int r = 0; r < ROUNDS; r++) {
            const int i = me + r * GROUP;
            rows[i] = found[r];
            if (!ALLOWS_MISSES && error_flag && found[r] < 0) atomic_or((global int *)error_flag, 1);
            if (hits && !first_unit && i < count) hits[start + i] = found[r] >= 0;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int moves = min((idx)a.outers, (idx)a.outer_count - outer) * a.block.value * a.chunk.value;
    for (int turn = me; turn < moves; turn += GROUP * REPEATS) {
        global const uchar *sources[REPEATS];
        idx targets[REPEATS];
        bool is_row[REPEATS];
        UNROLL for (int r = 0; r < REPEATS; r++) {
            idx plane = turn + r * GROUP;
            bool wanted = plane < moves;
            const idx unit = first_unit + position(&plane, a.chunk, MANY_UNITS, MANY_INDICES || MANY_OUTERS);
            const idx i = position(&plane, a.block, MANY_INDICES, MANY_OUTERS);
            wanted &= (unit < (idx)a.units) & (start + i < (idx)a.length);
            const Offsets before = LOCATE(a.outer, outer + plane);
            const idx row = wanted ? rows[i] : -1;
            global const uchar *hit = x + ((ALONG ? (idx)a.resolver.lowest : 0) + before.source + row * (idx)a.source_step + LOCATE(a.inner, unit).source);
            global const uchar *miss = fill + ((start + i) * (idx)a.fill_step + unit * TARGET_UNIT);
            is_row[r] = row >= 0;
            sources[r] = row >= 0 ? hit : wanted & HAS_FILL ? miss : 0;
            targets[r] = wanted ? before.target + (start + i) * (idx)a.target_step + unit * TARGET_UNIT : -1;
        }
        Unit moved[REPEATS];
        UNROLL for (int r = 0; r < REPEATS; r++) moved[r] = sources[r] ? read_unit(sources[r], is_row[r], error_flag) : (Unit)0;
        UNROLL for (int r = 0; r < REPEATS; r++)
            if (targets[r] >= 0) STORE(Unit, result + targets[r]) = moved[r];
    }
}
