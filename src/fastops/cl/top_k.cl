// top_k. One group takes one part of a row.
//
// The part's vectors are dealt out to SLOTS hands in turn. At least k elements reach the k-th best
// of the hands' maxima, and all that do lie in the best k hands, so only those are read again.

typedef struct {
    local Key *keys;
    local int *places;
} List;

#define LOWEST ((Key)((UnsignedKey)1 << (8 * sizeof(Key) - 1)))

INLINE bool precedes(Key key, int place, Key other, int other_place) {
    return key > other || (key == other && place < other_place);
}

// A bitonic sort of the first `count` entries, best first. The list is padded to a power of two.
INLINE void sort(List list, int count) {
    const int length = count > 1 ? 1 << (32 - clz(count - 1)) : 1;
    for (int i = count + get_local_id(0); i < length; i += GROUP) list.keys[i] = LOWEST, list.places[i] = INT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = 2, gap = 1; run <= length; gap = gap > 1 ? gap / 2 : (run *= 2) / 2) {
        for (int pair = get_local_id(0); pair < length / 2; pair += GROUP) {
            const int i = 2 * pair - (pair & (gap - 1)), j = i + gap;
            const Key key = list.keys[i], other = list.keys[j];
            const int place = list.places[i], other_place = list.places[j];
            if (precedes(other, other_place, key, place) == !(i & run)) {
                list.keys[i] = other, list.places[i] = other_place;
                list.keys[j] = key, list.places[j] = place;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

KERNEL top_k(IN(x), IN(labels), OUT(values), OUT(indices), ARGUMENTS) {
    UNPACK;
    local Key keys[SLOTS];
    local int places[SLOTS], listed;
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
    sort(list, vectors);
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
    sort(list, SLOTS);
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
        sort(list, min(count, SLOTS));
        bar = keys[k - 1], bar_place = places[k - 1];
    } while (count > SLOTS);
#endif

    for (int i = me; i < k; i += GROUP) {
        const idx index = first * LANES + places[i], target = at.target + (part * k + i) * (idx)a.run.target;
        const idx offset = at.source + index * (idx)a.run.source;
        STORE(Element, values + values_at + target * WIDTH) = raw_element(x + x_at + offset);
        STORE(long, indices + indices_at + 8 * target) = a.relabels ? LOAD(long, labels + labels_at + offset / WIDTH * 8) : index;
    }
}
