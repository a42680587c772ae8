// Reads indices and keys. INDEX_WIDTH is 0 for those that are unaligned, byte-swapped or bool.

INLINE long read_index(global const uchar *indices, const Reader *reader, idx position) {
    global const uchar *p = indices + LOCATE(reader->window, position).source;
#if INDEX_WIDTH
    ulong bits = LOAD(UNIT_OF(INDEX_WIDTH), p);
#else
    ulong bits = load_bytewise(p, reader->width, reader->swapped);
    if (reader->is_bool) bits = bits != 0;
#endif
#if INDEX_WIDTH == 8
    return bits;
#elif INDEX_WIDTH == 1 || INDEX_WIDTH == 2
    return ((int)bits ^ (int)reader->sign) - (int)reader->sign;
#else
    return (bits ^ reader->sign) - reader->sign;
#endif
}

// The index with `wrap` added if it is negative, or -1 if that is outside [0, limit).
INLINE idx bounded(long index, long wrap, long limit) {
#if (INDEX_WIDTH == 1 || INDEX_WIDTH == 2) && OFFSET_BITS == 32
    int wrapped = (int)index + ((int)index < 0 ? (int)wrap : 0);
    return (uint)wrapped < (uint)limit ? wrapped : -1;
#else
    long wrapped = index + (index < 0 ? wrap : 0);
    return (ulong)wrapped < (ulong)limit ? wrapped : -1;
#endif
}
