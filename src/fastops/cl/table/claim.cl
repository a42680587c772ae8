// Builds a hash index in two steps, because scattered writes cost several times as much as reads.
// Keys first claim slots in a small copy of the buckets, which has only the rows and the filter.
// Each atomic stands alone and only the next launch reads the rest, so their order does not matter.

#include "shared/rows.cl"

// Slots are claimed by their row, since OpenCL 1.2 has only 32-bit atomics, so duplicates are found
// through the keys that rows point to. Hash bits above the row save most of those reads.
KERNEL claim(IN(keys), OUT(claims), ARGUMENTS) {
    UNPACK;
    const Resolver *r = &a.resolver;
    const idx row = a.length - 1 - get_global_id(0);  // winners tend to come first
    if (row < 0) return;
    const long key = read_index(keys, &r->reader, row);
    if (row + 1 < a.length && read_index(keys, &r->reader, row + 1) == key) return;
    const ulong hash = hash_of(key, r);
    const uint row_mask = a.row_mask, mine = bitselect((uint)hash, (uint)(row + 1), row_mask);
    const uint home = home_of(hash, r);
    uint bucket = home;
    do {
        volatile global uint *words = (volatile global uint *)claims + (size_t)bucket * CLAIM_WORDS;
        // Starting at different slots saves atomics. Hash 0, which a free slot would match,
        // starts at the first, and so has no free slot before it.
        for (uint turn = 0; turn < SLOTS; turn++) {
            const uint slot = ((uint)hash / 32 + turn) % SLOTS;
            const uint owner = atomic_cmpxchg(words + slot, 0, mine);
            if (!owner) return;
            if ((owner ^ mine) <= row_mask && read_index(keys, &r->reader, (owner & row_mask) - 1) == key) {
                if (owner < mine) atomic_max(words + slot, mine);
                return;
            }
        }
        atomic_or(words + SLOTS, 1u << (hash & 31));
        // Duplicates that change before they are compared can fill a group. The rest are dropped.
    } while ((bucket = next_bucket(bucket, r)) != home);
}
