#include "one_hot/labels.cl"

// Places the on values, after fill.cl.
KERNEL scatter(IN(indices), IN(patterns), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    idx outer = get_global_id(0);
    if (outer >= a.length) return;
    idx label = class_at(indices, outer, &a, error_flag), column = peel(&outer, a.inner);
    if (label < 0) return;
    result += ((outer * (idx)a.depth.value + label) * (idx)a.inner.value + column) * (idx)a.width;
    for (idx i = 0; i < a.width; i += UNIT)
        STORE(UNIT_OF(UNIT), result + i) = LOAD(UNIT_OF(UNIT), patterns + 16 * a.period.value + i);
}
