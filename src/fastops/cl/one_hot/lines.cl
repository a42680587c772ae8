#include "one_hot/vectors.cl"

// The new axis is last. A vector of the result touches at most LINES lines.
KERNEL lines(IN(indices), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx elements = a.elements, depth = a.depth.value;
    uint bits[REPEATS];
    const idx base = ((idx)get_group_id(0) * GROUP * REPEATS + (idx)get_local_id(0)) * LANES;
    UNROLL for (int r = 0; r < REPEATS; r++) {
        idx line = base + r * GROUP * LANES, start = -peel(&line, a.depth);
        bits[r] = 0;
        UNROLL for (int i = 0; i < LINES; i++) {
            idx label = class_at(indices, min(line + i, (idx)a.length - 1), &a, error_flag);
            uidx lane = start + i * depth + label;
            bits[r] |= label >= 0 && lane < LANES ? 1u << lane : 0;
        }
    }
    UNROLL for (int r = 0; r < REPEATS; r++) {
        idx first = base + r * GROUP * LANES;
        if (first + LANES <= elements) STORE(uint4, result + first * WIDTH) = expand(bits[r], &a);
        else if (first < elements) store_elements(result + first * WIDTH, expand(bits[r], &a), elements - first);
    }
}
