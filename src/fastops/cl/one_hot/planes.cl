#include "one_hot/vectors.cl"

// The new axis comes before others. A work-item reads COLUMNS indices and writes some planes.
// Those are PHASES apart, so that they are all equally far from an aligned address.
KERNEL planes(IN(indices), OUT(result), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    const idx inner = a.inner.value, depth = a.depth.value;
    idx outer = get_global_id(0), column = peel(&outer, a.vectors) * COLUMNS;
    const uidx chunk = peel(&outer, a.chunks);
    const idx first = chunk / PHASES * ((idx)a.chunk * PHASES) + chunk % PHASES;
    if (outer * inner >= a.length || first >= depth) return;
    const idx plane = (outer * depth + first) * inner;
    if (PHASES > 1) column -= (uidx)plane % COLUMNS;
    const bool whole = PHASES == 1 || (column >= 0 && column + COLUMNS <= inner);
    idx labels[COLUMNS];
    UNROLL for (int i = 0; i < COLUMNS; i++) {
        const idx inside = PHASES > 1 ? clamp(column + i, (idx)0, inner - 1) : column + i;
        labels[i] = class_at(indices, outer * inner + inside, &a, error_flag);
    }
    result += (plane + column) * WIDTH;
    for (idx label = first; label < min(first + (idx)a.chunk * PHASES, depth); label += PHASES) {
        uint bits = 0;
        UNROLL for (int i = 0; i < COLUMNS; i++) bits |= (labels[i] == label) << i;
        const int skipped = max(-column, (idx)0);
        if (COLUMNS < LANES) store_elements(result, expand(bits, &a), 1);
        else if (whole) STORE(uint4, result) = expand(bits, &a);
        else store_elements(result + skipped * WIDTH, expand(bits >> skipped, &a), min(inner - column, (idx)COLUMNS) - skipped);
        result += (long)inner * (PHASES * WIDTH);
    }
}
