#include "argminmax/winners.cl"
#include "argminmax/running.cl"

INLINE Running best_in_row(local const uchar *p, int length, const Ordering *order) {
    Running best = start_running();
#if NATIVE_FLOATS
    Stretch s = start_stretch();
    _Pragma("unroll 4") for (int step = 0; step < length; step++)
        extend(&s, *(local const Element *)(p + step * STEP_BYTES), step, order);
    if (improve_by_stretch(&best, s, 0, order)) return best;
#endif
    _Pragma("unroll 4") for (int step = 0; step < length; step++)
        improve(&best, score_of(*(local const Element *)(p + step * STEP_BYTES), order), step);
    return best;
}

// A group reads a block of rows into local memory with wide loads; each work-item then takes rows.
KERNEL short_rows(IN(x), OUT(values), OUT(indices), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    x += a.x_offset;
    local uint4 staged[STAGED_BYTES / 16 + 2];
    local uchar *bytes = (local uchar *)staged;
    const Dimension lane = a.kept[RANK(a.kept) - 1];
    const int me = get_local_id(0), length = a.run.extent, stride = abs(STEP_BYTES);
    idx outer = get_group_id(0), start = peel(&outer, a.segments) * (idx)a.block;
    const idx result = outer * (idx)lane.extent.value + start;
    // A group past a shortened call's end has no rows. PoCL miscompiles a return before a barrier.
    const int rows = clamp((idx)a.results - result, (idx)0, min((idx)a.block, (idx)lane.extent.value - start));
    Offsets at = LOCATE(a.kept, result);

    global const uchar *source = x + a.reduced_offset + at.source;
    const int low = (size_t)source % 16;
    const int high = rows > 0 ? low + (rows - 1) * (int)lane.source + (length - 1) * stride + WIDTH : 0;
    const int first_whole = low > 0, last_whole = high / 16 - 1;
    for (int i = first_whole + me; i <= last_whole; i += BATCH * GROUP) {
        uint4 batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++)
            batch[j] = LOAD(uint4, source + (16 * min(i + j * GROUP, last_whole) - low));
        UNROLL for (int j = 0; j < BATCH; j++)
            if (i + j * GROUP <= last_whole) staged[i + j * GROUP] = batch[j];
    }
    const int head_end = low ? min(16, high) : 0, tail = max(high / 16 * 16, head_end);
    for (int i = low + me; i < head_end; i += GROUP) bytes[i] = source[i - low];
    for (int i = tail + me; i < high; i += GROUP) bytes[i] = source[i - low];
    barrier(CLK_LOCAL_MEM_FENCE);

    const int first = a.from_end ? length - 1 : 0, direction = a.from_end ? -1 : 1;
    for (int row = me; row < rows; row += GROUP) {
        Running best = best_in_row(bytes + (low + row * (int)lane.source + first * stride), length, &a.ordering);
        idx index = (first + direction * running_step(best)) * (idx)a.run.target;
        Offsets mine = {at.source + row * (idx)lane.source, at.target + row * (idx)lane.target};
        FINISH(candidate(running_score(best), index, &a), mine);
    }
}
