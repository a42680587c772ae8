// Compares elements, and writes the best.

#include "shared/scores.cl"

#define LOWEST ((Score)((UnsignedScore)1 << (8 * sizeof(Score) - 1)))

INLINE bool precedes(Score score, int place, Score other, int other_place) {
    return score > other || (score == other && place < other_place);
}

// Writes a row's element as its result of this rank.
INLINE void emit(global const uchar *x, global const uchar *origins, global uchar *values, global uchar *indices,
                 const Arguments *a, Offsets row, idx rank, idx index) {
    const idx offset = row.source + index * (idx)a->run.source, target = row.target + rank * (idx)a->run.target;
    STORE(Element, values + target * WIDTH) = raw_element(x + offset);
    STORE(long, indices + 8 * target) = origins ? LOAD(long, origins + offset / WIDTH * 8) : index;
}

#define EMIT(row, rank, index) emit(x, origins, values, indices, &a, row, rank, index)
