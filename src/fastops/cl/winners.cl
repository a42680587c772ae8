// Compares the candidates of argmin and argmax, and writes the one that wins.

// `rank` is the index, complemented if the last of equals wins, so a lower rank is always better.
typedef struct {
    Key key;
    idx rank;
} __attribute__((aligned(2 * sizeof(Key)))) Winner;

INLINE Winner nobody(void) {
    Winner w = {(Key)((UnsignedKey)1 << (8 * sizeof(Key) - 1)), (idx)(~(uidx)0 >> 1)};
    return w;
}

INLINE Winner candidate(Key key, idx index, const Arguments *a) {
    Winner w = {key, (index + (idx)a->index_offset) ^ (idx)a->tie};
    return w;
}

INLINE Winner better(Winner p, Winner q) {
    const bool second = (q.key > p.key) | ((q.key == p.key) & (q.rank < p.rank));
    Winner w = {second ? q.key : p.key, second ? q.rank : p.rank};
    return w;
}

// In each team of neighbouring work-items, the first `apart` get the best of the members that are a
// multiple of `apart` from them.
INLINE Winner team_best(Winner mine, int team, int apart, local Winner *all) {
    int me = get_local_id(0);
    for (int gap = team / 2; gap >= apart; gap /= 2) {
        all[me] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((me & (team - 1)) < gap) mine = better(mine, all[me + gap]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return mine;
}

// Groups that share a result post their winners on the board, and the last to do so takes them all
// down again. Only atomics are sure to reach another group. True in the one work-item that then
// has the best of all.
INLINE bool ends_up_with_best(Winner *w, idx result, int share, int shares, global uchar *board,
                              local Winner *all, local int *posted) {
    volatile global uint *count = (volatile global uint *)board + result * (4 * shares + 1), *posts = count + 1;
    const int me = get_local_id(0);
    if (!me) {
        const uint4 words = as_uint4((long2)(w->key, w->rank));
        volatile global uint *post = posts + 4 * share;
        const uint zero = atomic_xchg(post, words.x) | atomic_xchg(post + 1, words.y)
                        | atomic_xchg(post + 2, words.z) | atomic_xchg(post + 3, words.w);
        // Some drivers' fence orders only within a group, so the count also depends on the posts' results.
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        *posted = atomic_add(count, 1 + zero) + 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    const bool last = *posted == shares;
    for (int i = me; last && i < shares; i += GROUP) {
        volatile global uint *post = posts + 4 * i;
        const long2 pair = as_long2((uint4)(atomic_xchg(post, 0), atomic_xchg(post + 1, 0),
                                            atomic_xchg(post + 2, 0), atomic_xchg(post + 3, 0)));
        const Winner other = {pair.x, pair.y};
        *w = better(*w, other);
    }
    if (last && !me) atomic_xchg(count, 0);
    *w = team_best(*w, GROUP, 1, all);
    return last && !me;
}

// Handles the value and an all-NaN slice, and gives the index to write.
INLINE long settle(Winner w, Offsets at, const Arguments *a, global const uchar *x,
                   global uchar *values, global uchar *refused) {
    idx index = w.rank ^ (idx)a->tie;
    if (a->returns_values) {  // read back, because keys fold -0.0 and the payloads of NaNs
        global const uchar *p = x + at.source + LOCATE(a->by_index, index).source;
        STORE(Element, values + (at.target + a->result_offset) * WIDTH) = raw_element(p);
    }
    if (!FLOATING || !a->skips_nan || w.key != (Key)a->ordering.nan_key) return index;
    if (!a->fills) atomic_or((global int *)refused, 1);
    return a->fill;
}

INLINE void write_index(global uchar *indices, idx target, long index, const Arguments *a) {
    int width = a->index_width;
    global uchar *p = indices + (target + a->result_offset) * width;
    if (a->index_swapped)
        for (int i = 0; i < width; i++) p[i] = index >> 8 * (width - 1 - i);
    else if (width == 8) STORE(long, p) = index;
    else if (width == 4) STORE(int, p) = index;
    else if (width == 2) STORE(short, p) = index;
    else *p = index;
}
