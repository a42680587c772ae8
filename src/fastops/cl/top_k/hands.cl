#include "top_k/ranks.cl"
#include "top_k/sorting.cl"

// A group takes one part of a row, and deals its vectors out to SLOTS hands in turn. At least k
// elements reach the k-th best of the hands' maxima, and all that do lie in the best k hands, so
// only those are read again.
KERNEL deal(IN(x), IN(origins), OUT(values), OUT(indices), ARGUMENTS) {
    UNPACK;
    local Score scores[SLOTS] __attribute__((aligned(16)));
    local int places[SLOTS] __attribute__((aligned(16))), listed;
    local ushort hands[SLOTS / 2];
    const List list = {scores, places};
    const int me = get_local_id(0), k = a.k;
    idx row = get_group_id(0);
    const idx part = peel(&row, a.parts), stride = LANES > 1 ? VECTOR_BYTES : a.run.source;
    const Offsets at = LOCATE(a.rows, row);
    const idx first = part * (idx)a.part_vectors;
    const int vectors = part + 1 < a.parts.value ? a.part_vectors : a.run.extent / LANES - first;
    global const uchar *source = x + (at.source + first * stride);

#if SORTS_ALL
    for (int i = me; i < vectors; i += GROUP)
        scores[i] = lane_score(read_vector(source + i * stride, &a.ordering), 0, &a.ordering), places[i] = i;
    sort(list, vectors, k);
#else
    for (int hand = me; hand < SLOTS; hand += GROUP) {
        Score best = LOWEST;
        int found = hand;
        for (int i = hand; i < vectors; i += BATCH * SLOTS) {
            Vector batch[BATCH];
            UNROLL for (int j = 0; j < BATCH; j++)
                batch[j] = read_vector(source + (i + j * SLOTS < vectors ? i + j * SLOTS : i) * stride, &a.ordering);
            UNROLL for (int j = 0; j < BATCH; j++) {
                Score top = top_score(batch[j], &a.ordering);
                found = top > best ? i + j * SLOTS : found;
                best = max(best, top);
            }
        }
        scores[hand] = best, places[hand] = found;
    }
    sort(list, SLOTS, k);
    for (int i = me; i < k; i += GROUP) hands[i] = places[i] % SLOTS;
    Score bar = scores[k - 1];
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
                if (starts[j] >= vectors || top_score(batch[j], &a.ordering) < bar) continue;
                UNROLL for (int lane = 0; lane < LANES; lane++) {
                    const Score score = lane_score(batch[j], lane, &a.ordering);
                    if (precedes(bar, bar_place, score, starts[j] * LANES + lane)) continue;
                    const int slot = atomic_inc(&listed);
                    if (slot < SLOTS) scores[slot] = score, places[slot] = starts[j] * LANES + lane;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        count = listed;
        sort(list, min(count, SLOTS), k);
        if (count > SLOTS) bar = scores[k - 1], bar_place = places[k - 1];
    } while (count > SLOTS);
    // Fewer than k reach the bar only if the data has changed since. Any k places will do then.
    if (count < k) for (int i = me; i < k; i += GROUP) places[i] = i;
#endif

    for (int i = me; i < k; i += GROUP) EMIT(at, part * k + i, first * LANES + places[i]);
}
