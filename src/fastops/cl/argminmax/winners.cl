// Compares the candidates of argmin and argmax, and writes the one that wins.

#include "shared/scores.cl"

// `rank` is the index, complemented if the last of equals wins, so a lower rank is always better.
typedef struct {
    Score score;
    idx rank;
} __attribute__((aligned(2 * sizeof(Score)))) Winner;

INLINE Winner nobody(void) {
    Winner w = {(Score)((UnsignedScore)1 << (8 * sizeof(Score) - 1)), (idx)(~(uidx)0 >> 1)};
    return w;
}

INLINE Winner candidate(Score score, idx index, const Arguments *a) {
    Winner w = {score, (index + (idx)a->index_offset) ^ (idx)a->tie};
    return w;
}

// The candidate, if this byte of the mask allows it.
INLINE Winner if_allowed(uchar flag, Winner w) {
    const bool allowed = (flag != 0) != HIDES;
    Winner chosen = {allowed ? w.score : nobody().score, allowed ? w.rank : nobody().rank};
    return chosen;
}

INLINE Winner better(Winner p, Winner q) {
    const bool second = (q.score > p.score) | ((q.score == p.score) & (q.rank < p.rank));
    Winner w = {second ? q.score : p.score, second ? q.rank : p.rank};
    return w;
}

// A team of neighbouring work-items has `depth` winners for each of `wide` results, one after the
// other. Its first `wide` members get the best.
INLINE Winner team_best(Winner mine, int member, int depth, int wide, local Winner *all) {
    const int me = get_local_id(0);
    for (int left = depth; left > 1; left = (left + 1) / 2) {
        const int gap = (left + 1) / 2 * wide;
        all[me] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member + gap < left * wide) mine = better(mine, all[me + gap]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return mine;
}

// Handles the value and a slice with no candidate, and gives the index to write.
INLINE long settle(Winner w, Offsets at, const Arguments *a, global const uchar *x,
                   global uchar *values, global uchar *error_flag) {
    const bool none = MASKED && w.rank == nobody().rank;
    idx index = none ? 0 : w.rank ^ (idx)a->tie;
    if (values) {  // read back, because scores fold -0.0 and the payloads of NaNs
        global const uchar *p = x + at.source + LOCATE(a->by_index, index).source;
        STORE(Element, values + (at.target + a->result_offset) * WIDTH) = none ? (Element)a->mask.blank : raw_element(p);
    }
    const bool all_nan = (FLOATING || WIDTH == 8) && a->skips_nan && w.score == (Score)a->ordering.nan_score;
    if (!none && !all_nan) return index;
    if (!a->fills) atomic_or((global int *)error_flag, 1);
    return a->fill;
}

INLINE void write_index(global uchar *indices, idx target, long index, const Arguments *a) {
    store_integer(indices + (target + a->result_offset) * a->index_width, index, a->index_width, a->index_swapped);
}

#define FINISH(w, at) write_index(indices, (at).target, settle(w, at, &a, x, values, error_flag), &a)
