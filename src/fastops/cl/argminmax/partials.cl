// Joins the groups that share a tile of `wide` results, whose winners are in their first work-items.
// POSTS says whether there are several. `joins_groups` is true in the one, if any, that ends
// up with the best of all.

// Numbered as in device.py.
#define NO_FENCE 0
#define PTX_FENCE 1
#define STANDARD_FENCE 2

#if FENCE == NO_FENCE

// OpenCL 1.2 orders memory between groups only at the end of a kernel. So groups just post their
// winners, and a second launch takes `best_posted`.
INLINE bool joins_groups(Winner *w, int wide, idx tile, int share, int shares, global uchar *partials,
                         local Winner *all, volatile local int *posted) {
    const int me = get_local_id(0);
    if (POSTS && me < wide) ((global Winner *)partials)[((size_t)tile * shares + share) * wide + me] = *w;
    return !POSTS;
}

INLINE Winner best_posted(int wide, idx tile, int shares, global const uchar *partials, local Winner *all) {
    const int me = get_local_id(0), depth = GROUP / wide;
    global const Winner *posts = (global const Winner *)partials + (size_t)tile * shares * wide;
    Winner w = nobody();
    for (int i = me; me < depth * wide && i < shares * wide; i += depth * wide) w = better(w, posts[i]);
    return team_best(w, me, depth, wide, all);
}

#else

// `arrive` counts a group in. Whoever counts later also sees what this group did before its barrier.
#if FENCE == PTX_FENCE
#define SWAP atomic_xchg
INLINE uint arrive(volatile global uint *count) {
    __asm__ volatile("membar.gl;" ::: "memory");
    const uint earlier = atomic_inc(count);
    __asm__ volatile("membar.gl;" ::: "memory");
    return earlier;
}
#else
#define ATOMIC(p) ((volatile global atomic_uint *)(p))
#define SWAP(p, word) atomic_exchange_explicit(ATOMIC(p), word, memory_order_relaxed, memory_scope_device)
INLINE uint arrive(volatile global uint *count) {
    return atomic_fetch_add_explicit(ATOMIC(count), 1u, memory_order_acq_rel, memory_scope_device);
}
#endif

#define TAKEN 4  // posts that a work-item takes down: more would cost registers

// A winner as words, since atomics may have only 32 bits.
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

// Swaps a post for the one among the partials, whose words lie `apart`.
INLINE Post exchange(volatile global uint *place, int apart, Post post) {
    UNROLL for (int i = 0; i < POST_WORDS; i++) post.words[i] = SWAP(place + i * apart, post.words[i]);
    return post;
}

// Each group of a cluster posts its winners among partials that are zeros. The last to do so takes all down
// again, which leaves them zeros, and goes on to a cluster of such groups.
INLINE bool joins_groups(Winner *w, int wide, idx tile, int share, int shares, global uchar *partials,
                         local Winner *all, volatile local int *posted) {
    const int me = get_local_id(0), depth = GROUP / wide, most = TAKEN * depth;
    const int pitch = 1 + POST_WORDS * wide;  // a count, and the posts
    // Twice the first level has room for all of them.
    volatile global uint *level = (volatile global uint *)partials + (size_t)tile * 2 * shares * pitch;
    const Post blank = {(Pair)(0)}, none = {(Pair)(nobody().score, nobody().rank)};
    bool last = true;  // PoCL miscompiles a return between barriers
    while (last && shares > 1) {
        const int first = share / most * most, members = min(most, shares - first);
        volatile global uint *count = level + first * pitch, *posts = count + 1 + me % wide;
        const Post mine = {(Pair)(w->score, w->rank)};
        if (me < wide) exchange(posts + (share - first) * pitch, wide, mine);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!me) *posted = arrive(count) + 1;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        last = *posted == members;

        if (last && !me) SWAP(count, 0u);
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

#endif
