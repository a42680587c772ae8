// Probes the hash index that plan/table.py lays out, and builds it if BUILD is defined.

INLINE ulong hash_of(long key, const Resolver *r) {
    ulong mixed = (ulong)(key ^ r->seed) * (ulong)MIX_1;
    mixed = (mixed ^ mixed >> 32) * (ulong)MIX_2;
    return (mixed ^ mixed >> 32) * (ulong)MIX_2;
}

INLINE uint home_of(ulong hash, const Resolver *r) { return mul_hi((uint)(hash >> 32), (uint)r->buckets); }

INLINE uint next_bucket(uint bucket, const Resolver *r) {
    return bitselect(bucket, bucket + 1, (uint)r->group_mask);
}

INLINE idx probe(global const uchar *index, long key, const Resolver *r) {
    if (r->top_bit_misses && key < 0) return -1;
    const ulong hash = hash_of(key, r);
    for (uint bucket = home_of(hash, r);; bucket = next_bucket(bucket, r)) {
        global const uint4 *line = (global const uint4 *)(index + (size_t)bucket * BUCKET_BYTES);
        const ulong2 first = as_ulong2(line[0]), second = as_ulong2(line[1]);
        const uint4 middle = line[2], rows = line[3];
        uint entry = first.x == hash ? middle.z : first.y == hash ? middle.w
                   : second.x == hash ? rows.x : second.y == hash ? rows.y
                   : as_ulong(middle.xy) == hash ? rows.z : 0;
        if (entry || !(rows.w >> (hash & 31) & 1)) return (idx)entry - 1;
    }
}

// The row for one index or key, or -1.
INLINE idx resolve(global const uchar *indices, global const uchar *index, idx position, const Resolver *r) {
    long value = read_index(indices, &r->reader, position);
    return PROBES ? probe(index, value, r) : bounded(value, r->wrap, r->limit);
}

#if defined(BUILD)

// Slots are claimed by their row, since OpenCL 1.2 has only 32-bit atomics. A claimed slot's
// hash may not be visible yet, so duplicates are found through the keys that rows point to.
KERNEL build(IN(keys), OUT(index), ARGUMENTS) {
    UNPACK;
    keys += keys_at;
    const Resolver *r = &a.resolver;
    const idx row = a.length - 1 - get_global_id(0);  // winners tend to come first
    if (row < 0) return;
    const long key = read_index(keys, &r->reader, row);
    if (row + 1 < a.length && read_index(keys, &r->reader, row + 1) == key) return;
    const ulong hash = hash_of(key, r);
    for (uint bucket = home_of(hash, r);; bucket = next_bucket(bucket, r)) {
        global uchar *line = index + index_at + (size_t)bucket * BUCKET_BYTES;
        volatile global uint *rows = (volatile global uint *)(line + 8 * SLOTS);
        // Starting at different slots saves atomics. Hash 0, which a free slot would match,
        // starts at the first, and so has no free slot before it.
        for (uint turn = 0; turn < SLOTS; turn++) {
            uint slot = ((uint)hash / 32 + turn) % SLOTS;
            uint owner = atomic_cmpxchg(rows + slot, 0, row + 1);
            if (!owner) {
                STORE(ulong, line + 8 * slot) = hash;
                return;
            }
            if (read_index(keys, &r->reader, owner - 1) == key) {
                if (owner <= row) atomic_max(rows + slot, (uint)(row + 1));
                return;
            }
        }
        atomic_or(rows + SLOTS, 1u << (hash & 31));
    }
}

#endif
