#include "argminmax/winners.cl"
#include "argminmax/partials.cl"

// The mask's bytes for a vector. The host has seen to it that they are aligned.
typedef union {
    UNIT_OF(LANES) whole;
    uchar lanes[LANES];
} Flags;

INLINE Flags read_flags(global const uchar *where, idx position, const Arguments *a) {
    Flags flags;
    if (MASKED) flags.whole = LOAD(UNIT_OF(LANES), where + position * (LANES > 1 ? 1 : (idx)a->mask.run));
    return flags;
}

#define ALLOWED(flags, lane) (!MASKED || ((flags).lanes[lane] != 0) != HIDES)

// One member's share of `count` elements. It notes only its best vector, and reads that again.
INLINE Winner scan(global const uchar *row, global const uchar *where, idx count, idx first_index, int member, const Arguments *a) {
    const int team = a->team.value;
    const idx stride = LANES > 1 ? WIDTH : a->run.source, index_stride = a->run.target;
    idx head = min(count, (idx)(-(size_t)row % VECTOR_BYTES / WIDTH));
    idx vectors = (count - head) / LANES, tail = head + vectors * LANES;

    Winner w = nobody();
    if (LANES > 1)
        for (idx i = member; i < count - vectors * LANES; i += team) {
            idx edge = i < head ? i : tail + i - head;
            Score score = score_of(read_element(row + edge * WIDTH, &a->ordering), &a->ordering);
            const Winner own = candidate(score, first_index + edge * index_stride, a);
            w = better(w, MASKED ? if_allowed(where[edge], own) : own);
        }
    if (member >= vectors) return w;

    global const uchar *body = row + head * WIDTH;
    const idx last = a->from_end ? vectors - 1 : 0, direction = a->from_end ? -1 : 1;
    Score best = nobody().score;
    idx found = MASKED ? -1 : member;
    for (idx i = member; i < vectors; i += BATCH * team) {
        Vector batch[BATCH];
        Flags flags[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++) {
            idx at = i + j * team < vectors ? i + j * team : i;  // a repeat cannot win
            batch[j] = read_vector(body + (last + direction * at) * (stride * LANES), &a->ordering);
            flags[j] = read_flags(where, head + (last + direction * at) * LANES, a);
        }
        UNROLL for (int j = 0; j < BATCH; j++) {
#if MASKED
            Score top = nobody().score;
            bool any = false;
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                top = ALLOWED(flags[j], lane) ? max(top, lane_score(batch[j], lane, &a->ordering)) : top;
                any |= ALLOWED(flags[j], lane);
            }
            found = top > best || (any && found < 0) ? i + j * team : found;
#else
            Score top = top_score(batch[j], &a->ordering);
            found = top > best ? i + j * team : found;
#endif
            best = max(best, top);
        }
    }
    if (MASKED && found < 0) return w;
    found = last + direction * found;
    int matches = 1;
    if (LANES > 1) {
        Vector v = read_vector(body + found * VECTOR_BYTES, &a->ordering);
        const Flags flags = read_flags(where, head + found * LANES, a);
        matches = 0;
        UNROLL for (int lane = 0; lane < LANES; lane++)
            matches |= (ALLOWED(flags, lane) && lane_score(v, lane, &a->ordering) == best) << lane;
        matches |= !matches;  // the data may have changed since
    }
    int lane = 31 - clz(a->from_end ? matches : matches & -matches);
    return better(w, candidate(best, first_index + (head + found * LANES + lane) * index_stride, a));
}

// A team of work-items runs along a reduced axis.
KERNEL rows(IN(x), IN(where), OUT(values), OUT(indices), OUT(partials), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    x += a.x_offset;
    local Winner all[GROUP];
    local int posted;
    idx result = get_global_id(0);
    int member = peel(&result, a.team);
    idx part = peel(&result, a.parts);
    bool active = result < a.results;
    Offsets at = LOCATE(a.kept, active ? result : 0);

    Winner w = nobody();
    for (idx piece = part; active && piece < a.runs * a.segments.value; piece += a.parts.value) {
        idx run = piece, start = peel(&run, a.segments) * (idx)a.block;
        Offsets in = LOCATE(a.reduced, run);
        global const uchar *row = x + a.reduced_offset + (at.source + in.source + start * (idx)a.run.source);
        idx count = min((idx)a.block, (idx)a.run.extent - start);
        const idx flags = a.mask.offset + LOCATE(a.mask.kept, result).source + LOCATE(a.mask.reduced, run).source + start * (idx)a.mask.run;
        w = better(w, scan(row, where + flags, count, in.target + start * (idx)a.run.target, member, &a));
    }
    // A result's teams fill whole groups, or divide one evenly.
    const int crew = a.team.value * a.parts.value, place = part * (idx)a.team.value + member;
    w = team_best(w, place % GROUP, min(crew, GROUP), 1, all);
    const bool last = joins_groups(&w, 1, result, place / GROUP, a.shares, partials, all, &posted);
    if (last && active && place % GROUP == 0) FINISH(w, at);
}
