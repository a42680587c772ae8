// Joins winners across groups, on a board of zeros that it leaves as it found it.

#define TAKEN 4  // posts that a work-item takes down: more would cost registers

// A winner as words, since only 32-bit atomics are sure to reach another group.
#if WIDTH < 8 && OFFSET_BITS == 32
#define POST_WORDS 2
typedef int2 Pair;
#else
#define POST_WORDS 4
typedef long2 Pair;
#endif
typedef union {
    Pair pair;
    uint words[POST_WORDS];
} Post;

// Swaps a post for the one on the board, whose words lie `apart`.
INLINE Post exchange(volatile global uint *place, int apart, Post post) {
    UNROLL for (int i = 0; i < POST_WORDS; i++) post.words[i] = atomic_xchg(place + i * apart, post.words[i]);
    return post;
}

// Joins the groups that share a tile of `wide` results, whose winners are in their first work-items.
// Each group of a cluster posts them on the board. The last to do so takes all down again, and goes
// on to a cluster of such groups. True in the one group that ends up with the best of all.
INLINE bool joins_groups(Winner *w, int wide, idx tile, int share, int shares, global uchar *board,
                         local Winner *all, volatile local int *posted) {
    if (!POSTS) return true;
    const int me = get_local_id(0), depth = GROUP / wide, most = TAKEN * depth;
    const int pitch = 1 + POST_WORDS * wide;  // a count, and the posts
    // Twice the first level has room for all of them.
    volatile global uint *level = (volatile global uint *)board + (size_t)tile * 2 * shares * pitch;
    const Post blank = {(Pair)(0)}, none = {(Pair)(nobody().key, nobody().rank)};
    bool last = true;  // PoCL miscompiles a return between barriers
    while (last && shares > 1) {
        const int first = share / most * most, members = min(most, shares - first);
        volatile global uint *count = level + first * pitch, *posts = count + 1 + me % wide;
        if (me < wide) {
            const Post mine = {(Pair)(w->key, w->rank)};
            // Never true, but it waits for the posts: a fence may order only within a group.
            if (any(exchange(posts + (share - first) * pitch, wide, mine).pair != 0)) *posted = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!me) *posted = atomic_inc(count) + 1;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        last = *posted == members;

        if (last && !me) atomic_xchg(count, 0);
        Post taken[TAKEN];
        UNROLL for (int i = 0; i < TAKEN; i++) {
            const int member = me / wide + i * depth;
            const bool takes = last && me < depth * wide && member < members;
            taken[i] = takes ? exchange(posts + member * pitch, wide, blank) : none;
        }
        *w = nobody();
        UNROLL for (int i = 0; i < TAKEN; i++) {
            const Winner other = {taken[i].pair.x, taken[i].pair.y};
            *w = better(*w, other);
        }
        *w = team_best(*w, me, depth, wide, all);
        level += shares * pitch, share /= most, shares = (shares - 1) / most + 1;
    }
    return last;
}
