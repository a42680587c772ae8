// `patterns` holds a whole period of the off value in 16-byte vectors, and then the on value.
KERNEL fill(IN(patterns), OUT(result), ARGUMENTS) {
    UNPACK;
    const idx bytes = a.elements * a.width;
    UNROLL for (int r = 0; r < REPEATS; r++) {
        idx vector = ((idx)get_group_id(0) * REPEATS + r) * GROUP + (idx)get_local_id(0), first = 16 * vector;
        global const uchar *off = patterns + 16 * peel(&vector, a.period);
        if (first + 16 <= bytes) STORE(uint4, result + first) = LOAD(uint4, off);
        else for (idx i = first; i < bytes; i++) result[i] = off[i - first];
    }
}
