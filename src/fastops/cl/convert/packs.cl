#include "shared/numbers.cl"

// Where lane i of channel c lies among a pack's units: in pixels, or in a unit for each plane.
#define UNIT_AT(pixels, c, i) ((pixels) ? ((i) * CHANNELS + (c)) / LANES : (c))
#define LANE_AT(pixels, c, i) ((pixels) ? ((i) * CHANNELS + (c)) % LANES : (i))

// A work-item converts REPEATS packs, a group apart. Each has LANES neighbours in some CHANNELS.
KERNEL packs(IN(x), IN(factors), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx first = get_group_id(0) * (GROUP * REPEATS) + get_local_id(0);
    union {
        UNIT_OF(SOURCE_UNIT) whole;
        Source lanes[LANES];
    } loaded[REPEATS][CHANNELS];
    idx targets[REPEATS];
    UNROLL for (int r = 0; r < REPEATS; r++) {
        const Offsets at = LOCATE(a.window, min(first + r * GROUP, (idx)a.packs - 1));
        targets[r] = at.target + (idx)a.result_offset;
        UNROLL for (int c = 0; c < CHANNELS; c++) {
            global const uchar *source = x + (a.offset + at.source + c * (idx)a.unit.source);
            if (DENSE) loaded[r][c].whole = LOAD(UNIT_OF(SOURCE_UNIT), source);
            else UNROLL for (int i = 0; i < LANES; i++, source += (idx)a.source_step)
                loaded[r][c].lanes[i] = BYTEWISE ? load_bytewise(source, SOURCE_WIDTH, false) : LOAD(Source, source);
        }
    }
    bool unfit = false;
    UNROLL for (int r = 0; r < REPEATS; r++) {
        if (first + r * GROUP >= (idx)a.packs) break;
        Real scale = 1, offset = 0;
        Pack packs[CHANNELS];
        UNROLL for (int c = 0; c < CHANNELS; c++)
            UNROLL for (int i = 0; i < LANES; i++) {
                if (SCALED && (!i || !SHARES_FACTORS)) {
                    const idx position = BY_CHANNEL ? a.position + c * a.position_step : (first + r * GROUP) * LANES + i;
                    idx turn = divide(position, a.repeat);
                    global const Real *factor = (global const Real *)factors + peel(&turn, a.period);
                    scale = factor[0], offset = factor[a.pitch];
                }
                const Source number = loaded[r][UNIT_AT(FROM_PIXELS, c, i)].lanes[LANE_AT(FROM_PIXELS, c, i)];
                packs[UNIT_AT(TO_PIXELS, c, i)].lanes[LANE_AT(TO_PIXELS, c, i)] = converted(number, scale, offset, &unfit);
            }
        if (BYTEWISE)
            for (int i = 0; i < TARGET_WIDTH; i++) result[targets[r] + i] = (ulong)packs[0].lanes[0] >> 8 * i;
        else UNROLL for (int c = 0; c < CHANNELS; c++)
            STORE(UNIT_OF(TARGET_UNIT), result + (targets[r] + c * (idx)a.unit.target)) = packs[c].whole;
    }
    if (unfit) atomic_or((global int *)error_flag, 1);
}
