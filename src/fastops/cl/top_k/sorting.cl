// Sorts a list of SLOTS scores and their places in local memory.

typedef struct {
    local Score *scores;
    local int *places;
} List;

#define SHARE (SLOTS / GROUP)

// A list that starts in the order of its places needs only a stable sort. As a macro, this reads
// the places only for a tie.
#define STAYS_AHEAD(score, place, later, later_place) \
    ((score) > (later) || ((score) == (later) && (SORTS_ALL || (place) < (later_place))))

// `sort` brings the best k of the first `count` entries to the front. It merges runs in pairs, and
// a run's entries after the k-th drop out.
#if SHARE == 1

// Each entry counts those of the other run that precede it.
INLINE void sort(List list, int count, int k) {
    const int i = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = 1; run < count; run *= 2) {
        const bool active = i < count && (i & (run - 1)) < k;
        const Score score = active ? list.scores[i] : 0;
        const int place = active ? list.places[i] : 0, other = (i ^ run) & -run;
        int low = other, high = active ? min(other + min(run, k), count) : 0;
        while (low < high) {
            const int middle = (low + high) / 2;
            const Score rival = list.scores[middle];
            if (rival > score || (rival == score && (SORTS_ALL ? other < i : list.places[middle] < place))) low = middle + 1;
            else high = middle;
        }
        const int target = (i & ~run) + low - other;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (active) list.scores[target] = score, list.places[target] = place;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#else

// On a device with small groups, unrolling a long share would stall the compiler.
#if SHARE <= 8
#define UP_TO_8 UNROLL
#else
#define UP_TO_8
#endif

INLINE void put(List list, int first, const Score *scores, const int *places) {
    UP_TO_8 for (int j = 0; j < SHARE; j++) list.scores[first + j] = scores[j], list.places[first + j] = places[j];
}

// A work-item makes SHARE neighbouring entries of each merged run, so it searches once for all.
INLINE void sort(List list, int count, int k) {
    const int mine = get_local_id(0) * SHARE;
    Score scores[SHARE];
    int places[SHARE];
    barrier(CLK_LOCAL_MEM_FENCE);
    UP_TO_8 for (int j = 0; j < SHARE; j++) {
        scores[j] = mine + j < count ? list.scores[mine + j] : LOWEST;
        places[j] = mine + j < count ? list.places[mine + j] : INT_MAX;
    }
    UP_TO_8 for (int pass = 0; pass < SHARE; pass++)
        UP_TO_8 for (int j = pass % 2; j + 1 < SHARE; j += 2)
            if (!STAYS_AHEAD(scores[j], places[j], scores[j + 1], places[j + 1])) {
                const Score score = scores[j];
                const int place = places[j];
                scores[j] = scores[j + 1], places[j] = places[j + 1], scores[j + 1] = score, places[j + 1] = place;
            }
    put(list, mine, scores, places);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = SHARE; run < count; run *= 2) {
        const int left = mine & -2 * run, right = left + run, rank = mine - left;
        const int left_end = min(left + min(run, k), count), right_end = clamp(count, right, right + min(run, k));
        const bool active = mine < count && rank < k && right < count;
        if (active) {
            int p = left + max(rank - (right_end - right), 0), high = min(mine, left_end);
            while (p < high) {
                const int middle = (p + high) / 2, facing = right + mine - 1 - middle;
                if (STAYS_AHEAD(list.scores[middle], list.places[middle], list.scores[facing], list.places[facing])) p = middle + 1;
                else high = middle;
            }
            int q = right + mine - p;
            Score x = list.scores[p], y = list.scores[min(q, count - 1)];
            UP_TO_8 for (int j = 0; j < SHARE; j++) {
                const bool from_left = q >= right_end || (p < left_end && STAYS_AHEAD(x, list.places[p], y, list.places[q]));
                const int from = from_left ? p++ : q++;
                scores[j] = from_left ? x : y, places[j] = list.places[min(from, count - 1)];
                const Score next = list.scores[min(from + 1, count - 1)];
                x = from_left ? next : x, y = from_left ? y : next;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (active) put(list, mine, scores, places);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#endif
