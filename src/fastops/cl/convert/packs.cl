#include "shared/numbers.cl"

// A work-item converts REPEATS packs, a group apart. Each lies along the result's last axis.
KERNEL packs(IN(x), IN(factors), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx first = get_group_id(0) * (GROUP * REPEATS) + get_local_id(0);
    union {
        UNIT_OF(SOURCE_UNIT) whole;
        Source lanes[LANES];
    } loaded[REPEATS];
    idx targets[REPEATS];
    UNROLL for (int r = 0; r < REPEATS; r++) {
        const Offsets at = LOCATE(a.window, min(first + r * GROUP, (idx)a.packs - 1));
        global const uchar *source = x + (a.offset + at.source);
        targets[r] = at.target;
        if (DENSE) loaded[r].whole = LOAD(UNIT_OF(SOURCE_UNIT), source);
        else UNROLL for (int i = 0; i < LANES; i++, source += (idx)a.source_step)
            loaded[r].lanes[i] = BYTEWISE ? load_bytewise(source, SOURCE_WIDTH, false) : LOAD(Source, source);
    }
    bool unfit = false;
    UNROLL for (int r = 0; r < REPEATS; r++) {
        if (first + r * GROUP >= (idx)a.packs) break;
        const idx position = (first + r * GROUP) * LANES;
        Real scale = 1, offset = 0;
        Pack pack;
        UNROLL for (int i = 0; i < LANES; i++) {
            if (SCALED && (!i || !SHARES_FACTORS)) {
                idx turn = divide(position + i, a.repeat);
                global const Real *factor = (global const Real *)factors + peel(&turn, a.period);
                scale = factor[0], offset = factor[a.pitch];
            }
            pack.lanes[i] = converted(loaded[r].lanes[i], scale, offset, &unfit);
        }
        if (BYTEWISE)
            for (int i = 0; i < TARGET_WIDTH; i++) result[targets[r] + i] = (ulong)pack.lanes[0] >> 8 * i;
        else STORE(UNIT_OF(TARGET_UNIT), result + targets[r]) = pack.whole;
    }
    if (unfit) atomic_or((global int *)error_flag, 1);
}
