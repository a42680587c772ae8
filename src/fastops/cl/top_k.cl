// top_k: for many short rows and a small k (if KEPT is defined), and in general.

#define LOWEST ((Key)((UnsignedKey)1 << (8 * sizeof(Key) - 1)))

INLINE bool precedes(Key key, int place, Key other, int other_place) {
    return key > other || (key == other && place < other_place);
}

#define ARRAYS IN(x), IN(labels), OUT(values), OUT(indices)

// Writes a row's element as its result of this rank.
INLINE void emit(global const uchar *x, global const uchar *labels, global uchar *values, global uchar *indices,
                 const Arguments *a, Offsets row, idx rank, idx index) {
    const idx offset = row.source + index * (idx)a->run.source, target = row.target + rank * (idx)a->run.target;
    STORE(Element, values + target * WIDTH) = raw_element(x + offset);
    STORE(long, indices + 8 * target) = a->relabels ? LOAD(long, labels + offset / WIDTH * 8) : index;
}

#define EMIT(row, rank, index) \
    emit(x + x_at, labels + labels_at, values + values_at, indices + indices_at, &a, row, rank, index)

#if defined(KEPT)

// A work-item takes a whole row, and keeps its best KEPT elements in order, in registers.
KERNEL top_k(ARRAYS, ARGUMENTS) {
    UNPACK;
    if (get_global_id(0) >= a.row_count) return;
    const Offsets at = LOCATE(a.rows, get_global_id(0));
    const int vectors = a.part_vectors;
    const idx stride = LANES * (idx)a.run.source;
    Key keys[KEPT];
    int places[KEPT];
    UNROLL for (int n = 0; n < KEPT; n++) keys[n] = LOWEST, places[n] = INT_MAX;
    for (int i = 0; i < vectors; i += BATCH) {
        Vector batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++)
            batch[j] = read_vector(x + x_at + (at.source + min(i + j, vectors - 1) * stride), &a.ordering);
        UNROLL for (int j = 0; j < BATCH * LANES; j++) {
            const Key key = lane_key(batch[j / LANES], j % LANES, &a.ordering);
            const int place = i * LANES + j;
            if (place >= vectors * LANES || (key <= keys[KEPT - 1] && place >= KEPT)) continue;
            bool beats = true;
            UNROLL for (int n = KEPT - 1; n >= 0; n--) {
                const bool shifts = n && (key > keys[n - 1] || place < n);
                keys[n] = shifts ? keys[n - 1] : beats ? key : keys[n];
                places[n] = shifts ? places[n - 1] : beats ? place : places[n];
                beats = shifts;
            }
        }
    }
    UNROLL for (int n = 0; n < KEPT; n++)
        if (n < a.k) EMIT(at, n, places[n]);
}

#else

typedef struct {
    local Key *keys;
    local int *places;
} List;

#define SHARE (SLOTS / GROUP)

// A list that starts in the order of its places needs only a stable sort. As a macro, this reads
// the places only for a tie.
#define STAYS_AHEAD(key, place, later, later_place) \
    ((key) > (later) || ((key) == (later) && (SORTS_ALL || (place) < (later_place))))

// `sort` brings the best k of the first `count` entries to the front. It merges runs in pairs, and
// a run's entries after the k-th drop out.
#if SHARE == 1

// Each entry counts those of the other run that precede it.
INLINE void sort(List list, int count, int k) {
    const int i = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = 1; run < count; run *= 2) {
        const bool active = i < count && (i & (run - 1)) < k;
        const Key key = active ? list.keys[i] : 0;
        const int place = active ? list.places[i] : 0, other = (i ^ run) & -run;
        int low = other, high = active ? min(other + min(run, k), count) : 0;
        while (low < high) {
            const int middle = (low + high) / 2;
            const Key rival = list.keys[middle];
            if (rival > key || (rival == key && (SORTS_ALL ? other < i : list.places[middle] < place))) low = middle + 1;
            else high = middle;
        }
        const int target = (i & ~run) + low - other;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (active) list.keys[target] = key, list.places[target] = place;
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

INLINE void put(List list, int first, const Key *keys, const int *places) {
    UP_TO_8 for (int j = 0; j < SHARE; j++) list.keys[first + j] = keys[j], list.places[first + j] = places[j];
}

// A work-item makes SHARE neighbouring entries of each merged run, so it searches once for all.
INLINE void sort(List list, int count, int k) {
    const int mine = get_local_id(0) * SHARE;
    Key keys[SHARE];
    int places[SHARE];
    barrier(CLK_LOCAL_MEM_FENCE);
    UP_TO_8 for (int j = 0; j < SHARE; j++) {
        keys[j] = mine + j < count ? list.keys[mine + j] : LOWEST;
        places[j] = mine + j < count ? list.places[mine + j] : INT_MAX;
    }
    UP_TO_8 for (int pass = 0; pass < SHARE; pass++)
        UP_TO_8 for (int j = pass % 2; j + 1 < SHARE; j += 2)
            if (!STAYS_AHEAD(keys[j], places[j], keys[j + 1], places[j + 1])) {
                const Key key = keys[j];
                const int place = places[j];
                keys[j] = keys[j + 1], places[j] = places[j + 1], keys[j + 1] = key, places[j + 1] = place;
            }
    put(list, mine, keys, places);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = SHARE; run < count; run *= 2) {
        const int left = mine & -2 * run, right = left + run, rank = mine - left;
        const int left_end = min(left + min(run, k), count), right_end = clamp(count, right, right + min(run, k));
        const bool active = mine < count && rank < k && right < count;
        if (active) {
            int p = left + max(rank - (right_end - right), 0), high = min(mine, left_end);
            while (p < high) {
                const int middle = (p + high) / 2, facing = right + mine - 1 - middle;
                if (STAYS_AHEAD(list.keys[middle], list.places[middle], list.keys[facing], list.places[facing])) p = middle + 1;
                else high = middle;
            }
            int q = right + mine - p;
            Key x = list.keys[p], y = list.keys[min(q, count - 1)];
            UP_TO_8 for (int j = 0; j < SHARE; j++) {
                const bool from_left = q >= right_end || (p < left_end && STAYS_AHEAD(x, list.places[p], y, list.places[q]));
                const int from = from_left ? p++ : q++;
                keys[j] = from_left ? x : y, places[j] = list.places[min(from, count - 1)];
                const Key next = list.keys[min(from + 1, count - 1)];
                x = from_left ? next : x, y = from_left ? y : next;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (active) put(list, mine, keys, places);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#endif

// A group takes one part of a row, and deals its vectors out to SLOTS hands in turn. At least k
// elements reach the k-th best of the hands' maxima, and all that do lie in the best k hands, so
// only those are read again.
KERNEL top_k(ARRAYS, ARGUMENTS) {
    UNPACK;
    local Key keys[SLOTS] __attribute__((aligned(16)));
    local int places[SLOTS] __attribute__((aligned(16))), listed;
    local ushort hands[SLOTS / 2];
    const List list = {keys, places};
    const int me = get_local_id(0), k = a.k;
    idx row = get_group_id(0);
    const idx part = peel(&row, a.parts), stride = LANES > 1 ? VECTOR_BYTES : a.run.source;
    const Offsets at = LOCATE(a.rows, row);
    const idx first = part * (idx)a.part_vectors;
    const int vectors = part + 1 < a.parts.value ? a.part_vectors : a.run.extent / LANES - first;
    global const uchar *source = x + x_at + (at.source + first * stride);

#if SORTS_ALL
    for (int i = me; i < vectors; i += GROUP)
        keys[i] = lane_key(read_vector(source + i * stride, &a.ordering), 0, &a.ordering), places[i] = i;
    sort(list, vectors, k);
#else
    for (int hand = me; hand < SLOTS; hand += GROUP) {
        Key best = LOWEST;
        int found = hand;
        for (int i = hand; i < vectors; i += BATCH * SLOTS) {
            Vector batch[BATCH];
            UNROLL for (int j = 0; j < BATCH; j++)
                batch[j] = read_vector(source + (i + j * SLOTS < vectors ? i + j * SLOTS : i) * stride, &a.ordering);
            UNROLL for (int j = 0; j < BATCH; j++) {
                Key top = top_key(batch[j], &a.ordering);
                found = top > best ? i + j * SLOTS : found;
                best = max(best, top);
            }
        }
        keys[hand] = best, places[hand] = found;
    }
    sort(list, SLOTS, k);
    for (int i = me; i < k; i += GROUP) hands[i] = places[i] % SLOTS;
    Key bar = keys[k - 1];
    int bar_place = places[k - 1] * LANES + LANES - 1, count;

    // If too many reach the bar, the k-th best of those that fitted is a higher one.
    do {
        if (!me) listed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        const int reads = k * ((vectors + SLOTS - 1) / SLOTS);
        for (int turn = me; turn < reads; turn += BATCH * GROUP) {
            Vector batch[BATCH];
            int starts[BATCH];
            UNROLL for (int j = 0; j < BATCH; j++) {
                idx round = turn + j * GROUP, hand = hands[peel(&round, a.hands)];
                starts[j] = round * SLOTS + hand;
                batch[j] = read_vector(source + min(starts[j], vectors - 1) * stride, &a.ordering);
            }
            UNROLL for (int j = 0; j < BATCH; j++) {
                if (starts[j] >= vectors || top_key(batch[j], &a.ordering) < bar) continue;
                UNROLL for (int lane = 0; lane < LANES; lane++) {
                    const Key key = lane_key(batch[j], lane, &a.ordering);
                    if (precedes(bar, bar_place, key, starts[j] * LANES + lane)) continue;
                    const int slot = atomic_inc(&listed);
                    if (slot < SLOTS) keys[slot] = key, places[slot] = starts[j] * LANES + lane;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        count = listed;
        sort(list, min(count, SLOTS), k);
        if (count > SLOTS) bar = keys[k - 1], bar_place = places[k - 1];
    } while (count > SLOTS);
    // Fewer than k reach the bar only if the data has changed since. Any k places will do then.
    if (count < k) for (int i = me; i < k; i += GROUP) places[i] = i;
#endif

    for (int i = me; i < k; i += GROUP) EMIT(at, part * k + i, first * LANES + places[i]);
}

#endif
