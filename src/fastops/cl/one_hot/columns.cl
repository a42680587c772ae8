#include "shared/indices.cl"

// With a depth for each column, a group fills some rows as fill.cl does, and places their on values
// while they are in the cache. `starts` has the first class of each column, and then the total.
KERNEL columns(IN(indices), IN(patterns), IN(starts), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx row = get_group_id(0) * (idx)a.chunk, me = get_local_id(0), columns = a.columns.value;
    const idx line = a.depth.value * a.width, end = min((row + (idx)a.chunk) * line, (idx)(a.elements * a.width));
    for (idx first = row * line + 16 * me; first < end; first += 16 * GROUP) {
        idx vector = first / 16;
        global const uchar *off = patterns + 16 * peel(&vector, a.period);
        if (first + 16 <= end) STORE(uint4, result + first) = LOAD(uint4, off);
        else for (idx i = first; i < end; i++) result[i] = off[i - first];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (idx position = row * columns + me; position < min((row + (idx)a.chunk) * columns, (idx)a.length); position += GROUP) {
        idx own = position;
        global const long *start = (global const long *)starts + peel(&own, a.columns);
        const long depth = start[1] - start[0];
        const idx label = bounded(read_index(indices, &a.reader, position), a.wrap ? depth : 0, depth);
        if (CHECKS_DATA && label < 0) atomic_or((global int *)error_flag, 1);
        global uchar *hot = result + own * line + ((idx)start[0] + label) * (idx)a.width;
        for (idx i = 0; label >= 0 && i < a.width; i += UNIT)
            STORE(UNIT_OF(UNIT), hot + i) = LOAD(UNIT_OF(UNIT), patterns + 16 * a.period.value + i);
    }
}
