// Resolves indices to rows, and keys too: by probing the buckets that plan/table.py lays out.

#include "shared/indices.cl"

INLINE ulong hash_of(long key, const Resolver *r) {
    ulong mixed = (ulong)(key ^ r->seed) * (ulong)MIX_1;
    mixed = (mixed ^ mixed >> 32) * (ulong)MIX_2;
    return (mixed ^ mixed >> 32) * (ulong)MIX_2;
}

INLINE uint home_of(ulong hash, const Resolver *r) { return mul_hi((uint)(hash >> 32), (uint)r->buckets); }

INLINE uint next_bucket(uint bucket, const Resolver *r) {
    return bitselect(bucket, bucket + 1, (uint)r->group_mask);
}

INLINE idx probe(global const uchar *buckets, long key, const Resolver *r) {
    if (r->top_bit_misses && key < 0) return -1;
    const ulong hash = hash_of(key, r);
    const uint home = home_of(hash, r);
    uint bucket = home;
    do {
        global const uint4 *line = (global const uint4 *)(buckets + (size_t)bucket * BUCKET_BYTES);
        const ulong2 first = as_ulong2(line[0]), second = as_ulong2(line[1]);
        const uint4 middle = line[2], rows = line[3];
        uint entry = first.x == hash ? middle.z : first.y == hash ? middle.w
                   : second.x == hash ? rows.x : second.y == hash ? rows.y
                   : as_ulong(middle.xy) == hash ? rows.z : 0;
        if (entry || !(rows.w >> (hash & 31) & 1)) return (idx)entry - 1;
    } while ((bucket = next_bucket(bucket, r)) != home);
    return -1;  // see `claim` for how a group can be full
}

// The row for one index or key, or -1.
INLINE idx resolve(global const uchar *indices, global const uchar *buckets, idx position, const Resolver *r) {
    long value = read_index(indices, &r->reader, position);
    const idx row = PROBES ? probe(buckets, value, r) : bounded(value, r->wrap, r->limit);
    if (!ALONG || row < 0) return row;
    return row * (idx)r->step + LOCATE(r->starts, position).source - (idx)r->lowest;
}
