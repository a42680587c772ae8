#include "shared/rows.cl"

KERNEL find(IN(indices), IN(buckets), OUT(rows), OUT(hits), ARGUMENTS) {
    UNPACK;
    const size_t i = get_global_id(0);
    if (i >= a.length) return;
    const idx row = resolve(indices, buckets, i, &a.resolver);
    if (hits) hits[i] = row >= 0;
    else if (a.row_bytes == 8) STORE(long, rows + 8 * i) = row;
    else STORE(int, rows + 4 * i) = row;
}
