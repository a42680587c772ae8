#include "top_k/ranks.cl"

// A work-item takes a whole row, and keeps its best KEPT elements in order, in registers.
KERNEL registers(IN(x), IN(origins), OUT(values), OUT(indices), ARGUMENTS) {
    UNPACK;
    if (get_global_id(0) >= a.row_count) return;
    const Offsets at = LOCATE(a.rows, get_global_id(0));
    const int vectors = a.part_vectors;
    const idx stride = LANES * (idx)a.run.source;
    Score scores[KEPT];
    int places[KEPT];
    UNROLL for (int n = 0; n < KEPT; n++) scores[n] = LOWEST, places[n] = INT_MAX;
    for (int i = 0; i < vectors; i += BATCH) {
        Vector batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++)
            batch[j] = read_vector(x + (at.source + min(i + j, vectors - 1) * stride), &a.ordering);
        UNROLL for (int j = 0; j < BATCH * LANES; j++) {
            const Score score = lane_score(batch[j / LANES], j % LANES, &a.ordering);
            const int place = i * LANES + j;
            if (place >= vectors * LANES || (score <= scores[KEPT - 1] && place >= KEPT)) continue;
            bool beats = true;
            UNROLL for (int n = KEPT - 1; n >= 0; n--) {
                const bool shifts = n && (score > scores[n - 1] || place < n);
                scores[n] = shifts ? scores[n - 1] : beats ? score : scores[n];
                places[n] = shifts ? places[n - 1] : beats ? place : places[n];
                beats = shifts;
            }
        }
    }
    UNROLL for (int n = 0; n < KEPT; n++)
        if (n < a.k) EMIT(at, n, places[n]);
}
