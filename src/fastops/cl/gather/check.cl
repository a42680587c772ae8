#include "shared/rows.cl"

// Sets the flag if any index is out of range. A work-item reads CHECKS of them.
KERNEL check(IN(indices), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx first = get_group_id(0) * (CHECKS * GROUP) + get_local_id(0);
    idx signs = 0;
    UNROLL for (int i = 0; i < CHECKS; i++)
        signs |= resolve(indices, 0, min(first + i * GROUP, (idx)a.length - 1), &a.resolver);
    if (signs < 0) atomic_or((global int *)error_flag, 1);
}
