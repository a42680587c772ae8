// The traversals of strided_slice and copy. Data moves in units of UNIT bytes.

typedef UNIT_OF(UNIT) Unit;

#if defined(REPEATS)

#define COUNT (WORD / UNIT)
typedef union {
    UNIT_OF(WORD) whole;
    Unit units[COUNT];
} Word;

// Each work-item assembles REPEATS words of a contiguous result. They lie whole steps of one axis
// apart, so that their sources are found once and then only advanced.
KERNEL gather(IN(x), OUT(result), ARGUMENTS) {
    UNPACK;
    x += x_at + a.offset, result += result_at;
    const idx hop = (idx)a.hop.value * COUNT, units = a.units;
    idx slab = get_global_id(0), first = peel(&slab, a.hop) * COUNT;
    first += slab * hop * REPEATS;
    if (first >= units) return;

    idx turns = first;
    if (peel(&turns, a.period) + (REPEATS - 1) * hop + COUNT <= (idx)a.period.value) {
        // Unsigned offsets from a base that all work-items share are added for free.
        uidx sources[COUNT];
        UNROLL for (int i = 0; i < COUNT; i++) sources[i] = LOCATE(a.window, first + i).source - (idx)a.lowest;
        Word words[REPEATS];
        UNROLL for (int r = 0; r < REPEATS; r++)
            UNROLL for (int i = 0; i < COUNT; i++)
                words[r].units[i] = LOAD(Unit, x + (a.lowest + r * a.source_hop) + sources[i]);
        UNROLL for (int r = 0; r < REPEATS; r++)
            STORE(UNIT_OF(WORD), result + r * a.hop.value * WORD + (uidx)(first * UNIT)) = words[r].whole;
    } else {  // that axis ends on the way
        for (int r = 0; r < REPEATS; r++)
            for (idx i = first + r * hop; i < min(first + r * hop + COUNT, units); i++)
                STORE(Unit, result + i * UNIT) = LOAD(Unit, x + LOCATE(a.window, i).source);
    }
}

#elif defined(ROWS)

// A group reads a tile along the source's dense axis and writes it along the result's. Each of
// its cells has CHANNELS units.
KERNEL transpose(IN(x), OUT(result), ARGUMENTS) {
    UNPACK;
    local Unit tile[COLUMNS][ROWS * CHANNELS + (UNIT < 4 ? 4 / UNIT : 1)];  // padded against bank conflicts
    idx plane = get_group_id(0);
    const idx column = peel(&plane, a.column_tiles) * COLUMNS, row = peel(&plane, a.row_tiles) * ROWS;
    const Offsets at = LOCATE(a.planes, plane);
    x += x_at + a.offset + (at.source + row * (idx)a.row.source);
    result += result_at + (at.target + row * (idx)a.row.target + column * (CHANNELS * UNIT));
    const int rows = min((idx)ROWS, (idx)a.row.extent - row);
    const int columns = min((idx)COLUMNS, (idx)a.columns - column);

    for (int turn = get_local_id(0); turn < ROWS * COLUMNS * CHANNELS; turn += BATCH * GROUP) {
        Unit batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++) {
            uint i = turn + j * GROUP, cell = i / CHANNELS;
            int r = min((int)(cell % ROWS), rows - 1), c = min((int)(cell / ROWS), columns - 1);
            const idx in_column = r * (idx)a.row.source + (int)(i % CHANNELS) * (idx)a.channel_step;
            batch[j] = LOAD(Unit, x + (in_column + LOCATE(a.across, column + c).source));
        }
        UNROLL for (int j = 0; j < BATCH; j++) {
            uint i = turn + j * GROUP;
            tile[i / (ROWS * CHANNELS)][i % (ROWS * CHANNELS)] = batch[j];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int turn = get_local_id(0); turn < ROWS * COLUMNS * CHANNELS; turn += BATCH * GROUP)
        UNROLL for (int j = 0; j < BATCH; j++) {
            uint i = turn + j * GROUP;
            int along = i % (COLUMNS * CHANNELS), r = i / (COLUMNS * CHANNELS), c = (uint)along / CHANNELS;
            Unit unit = tile[c][r * CHANNELS + (uint)along % CHANNELS];
            if (r < rows && c < columns) STORE(Unit, result + (r * (idx)a.row.target + along * UNIT)) = unit;
        }
}

#else

// Into a result with strides of its own.
KERNEL scatter(IN(x), OUT(result), ARGUMENTS) {
    UNPACK;
    idx i = get_global_id(0);
    if (i >= a.units) return;
    Offsets at = LOCATE(a.window, i);
    STORE(Unit, result + result_at + at.target) = LOAD(Unit, x + x_at + a.offset + at.source);
}

#endif
