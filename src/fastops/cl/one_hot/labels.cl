#include "shared/indices.cl"

// The class of an index, or -1 if it has none.
INLINE idx class_at(global const uchar *indices, idx position, const Arguments *a, global uchar *error_flag) {
    idx label = bounded(read_index(indices, &a->reader, position), a->wrap, a->depth.value);
    if (CHECKS_DATA && label < 0) atomic_or((global int *)error_flag, 1);
    return label;
}
