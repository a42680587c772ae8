#include "shared/indices.cl"
#include "shared/numbers.cl"

// The class so far, joined with that of one more array. It stays -1 once a label is out of range.
INLINE idx joined(idx so_far, global const uchar *labels, const Labels *source, idx position) {
    const idx label = bounded(read_index(labels, &source->reader, position), source->wrap, source->depth);
    return (so_far | label) < 0 ? -1 : so_far * (idx)source->depth + label;
}
#define JOIN(n) if (ARRAYS > n) found[j] = joined(found[j], labels_##n, &a.source_##n, position)

// A group counts in local memory if it has COUNTERS. It then WRITES the result, or adds to the totals.
KERNEL tally(IN(labels_0), IN(labels_1), IN(labels_2), IN(labels_3), IN(labels_4), IN(labels_5), IN(labels_6),
             IN(labels_7), OUT(totals), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx me = get_local_id(0), classes = a.classes;
    idx outer = get_group_id(0);
    const idx column = peel(&outer, a.inner_tiles) * (idx)a.inners.value, line = peel(&outer, a.parts) * (idx)a.lines.value;
    outer *= (idx)a.outers;
    const idx inners = min((idx)a.inners.value, (idx)a.inner - column), outers = min((idx)a.outers, (idx)a.outer - outer);
    const idx first = (outer * (idx)a.inner + column) * classes, start = (outer * (idx)a.length + line) * (idx)a.inner + column;
    const idx count = outers * min((idx)a.lines.value, (idx)a.length - line) * (idx)a.inners.value;
#if COUNTERS
    local uint counters[COUNTERS];
    const idx used = outers * inners * classes;
    for (idx i = me; i < used; i += GROUP) counters[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    global uint *counters = (global uint *)totals + first;
#endif
    for (idx turn = me; turn < count; turn += BATCH * GROUP) {
        idx found[BATCH], slots[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++) {
            idx row = min(turn + j * GROUP, count - 1);
            const idx lane = MANY_INNERS ? peel(&row, a.inners) : 0;
            const idx position = start + row * (idx)a.inner + min(lane, inners - 1);
            const idx own = MANY_OUTERS ? divide(row, a.lines) * inners + lane : lane;
            slots[j] = turn + j * GROUP < count && lane < inners ? own * classes : -1;
            found[j] = 0;
            JOIN(0); JOIN(1); JOIN(2); JOIN(3); JOIN(4); JOIN(5); JOIN(6); JOIN(7);
        }
        UNROLL for (int j = 0; j < BATCH; j++) {
            if ((found[j] | slots[j]) >= 0) atomic_inc(counters + slots[j] + found[j]);
            if (CHECKS_DATA && found[j] < 0) atomic_or((global int *)error_flag, 1);
        }
    }
#if COUNTERS
    barrier(CLK_LOCAL_MEM_FENCE);
    bool unfit = false;
    for (idx i = me; i < used; i += GROUP)
        if (WRITES) ((global Target *)result)[first + i] = converted(counters[i], 1, 0, &unfit);
        else if (counters[i]) atomic_add((global uint *)totals + first + i, counters[i]);
#endif
}
