#include "shared/rows.cl"

// The second step of a build, after claim.cl. A work-item writes 16 bytes of a bucket.
KERNEL spread(IN(keys), IN(claims), OUT(buckets), ARGUMENTS) {
    UNPACK;
    const Resolver *r = &a.resolver;
    const size_t i = get_global_id(0), bucket = i / (BUCKET_BYTES / 16);
    if (bucket >= r->buckets) return;
    global const uint *words = (global const uint *)claims + bucket * CLAIM_WORDS;
    const uint row_mask = a.row_mask;
    ulong halves[2];
    UNROLL for (int j = 0; j < 2; j++) {
        const int slot = (2 * i + j) % (BUCKET_BYTES / 8), word = slot < SLOTS ? slot : 2 * (slot - SLOTS);
        const uint row = words[word] & row_mask;
        if (slot >= SLOTS) halves[j] = upsample(words[word + 1] & (word + 1 < SLOTS ? row_mask : ~0u), row);
        else halves[j] = row ? hash_of(read_index(keys, &r->reader, row - 1), r) : 0;
    }
    STORE(ulong2, buckets + 16 * i) = (ulong2)(halves[0], halves[1]);
}
