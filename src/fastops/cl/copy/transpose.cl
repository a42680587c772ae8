typedef UNIT_OF(UNIT) Unit;

// A group reads a tile along the source's dense axis and writes it along the result's. Each of
// its cells has CHANNELS units.
KERNEL transpose(IN(x), OUT(result), ARGUMENTS) {
    UNPACK;
    local Unit tile[COLUMNS][ROWS * CHANNELS + (UNIT < 4 ? 4 / UNIT : 1)];  // padded against bank conflicts
    idx plane = get_group_id(0);
    const idx column = peel(&plane, a.column_tiles) * COLUMNS, row = peel(&plane, a.row_tiles) * ROWS;
    const Offsets at = LOCATE(a.planes, plane);
    x += a.offset + (at.source + row * (idx)a.row.source);
    result += at.target + row * (idx)a.row.target + column * (CHANNELS * UNIT);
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
