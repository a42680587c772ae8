#include "shared/rows.cl"

KERNEL find(IN(indices), IN(buckets), OUT(rows), OUT(hits), ARGUMENTS) {
    UNPACK;
    const size_t i = get_global_id(0);
    if (i >= a.length) return;
    const idx row = resolve(indices, buckets, i, &a.resolver);
    if (hits) hits[i] = row >= 0;
    else store_integer(rows + a.row_bytes * i, row, a.row_bytes, a.swapped);
}
