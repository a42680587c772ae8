// The searches of argmin and argmax. TRAVERSAL picks one. The parts of a split one are joined in
// their group, and then on the board if they fill several groups (POSTS).

#define ROWS 0
#define COLUMNS 1
#define SHORT_ROWS 2

#define ARRAYS IN(x), OUT(values), OUT(indices), OUT(board), OUT(refused)
#define SEEK x += x_at + a.x_offset, values += values_at, indices += indices_at
#define FINISH(w, at) write_index(indices, (at).target, settle(w, at, &a, x, values, refused), &a)

#if POSTS && FENCE == NO_FENCE
// The second launch: a group finishes a tile.
KERNEL join(ARRAYS, ARGUMENTS) {
    UNPACK;
    SEEK;
    local Winner all[GROUP];
    const int me = get_local_id(0), wide = TRAVERSAL == COLUMNS ? a.team.value * LANES : 1;
    const idx tile = get_group_id(0);
    const Winner w = best_posted(wide, tile, a.shares, board, all);
    if (me >= wide || tile * wide + me >= a.results) return;
    const Offsets at = LOCATE(a.kept, tile * wide + me);
    FINISH(w, at);
}
#endif

#if TRAVERSAL == ROWS

// One member's share of `count` elements. It notes only its best vector, and reads that again.
INLINE Winner scan(global const uchar *row, idx count, idx first_index, int member, const Arguments *a) {
    const int team = a->team.value;
    const idx stride = LANES > 1 ? WIDTH : a->run.source, index_stride = a->run.target;
    idx head = min(count, (idx)(-(size_t)row % VECTOR_BYTES / WIDTH));
    idx vectors = (count - head) / LANES, tail = head + vectors * LANES;

    Winner w = nobody();
    if (LANES > 1)
        for (idx i = member; i < count - vectors * LANES; i += team) {
            idx edge = i < head ? i : tail + i - head;
            Key key = key_of(read_element(row + edge * WIDTH, &a->ordering), &a->ordering);
            w = better(w, candidate(key, first_index + edge * index_stride, a));
        }
    if (member >= vectors) return w;

    global const uchar *body = row + head * WIDTH;
    const idx last = a->from_end ? vectors - 1 : 0, direction = a->from_end ? -1 : 1;
    Key best = nobody().key;
    idx found = member;
    for (idx i = member; i < vectors; i += BATCH * team) {
        Vector batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++) {
            idx at = i + j * team < vectors ? i + j * team : i;  // a repeat cannot win
            batch[j] = read_vector(body + (last + direction * at) * (stride * LANES), &a->ordering);
        }
        UNROLL for (int j = 0; j < BATCH; j++) {
            Key top = top_key(batch[j], &a->ordering);
            found = top > best ? i + j * team : found;
            best = max(best, top);
        }
    }
    found = last + direction * found;
    int matches = 1;
    if (LANES > 1) {
        Vector v = read_vector(body + found * VECTOR_BYTES, &a->ordering);
        matches = 0;
        UNROLL for (int lane = 0; lane < LANES; lane++)
            matches |= (lane_key(v, lane, &a->ordering) == best) << lane;
        matches |= !matches;  // the data may have changed since
    }
    int lane = 31 - clz(a->from_end ? matches : matches & -matches);
    return better(w, candidate(best, first_index + (head + found * LANES + lane) * index_stride, a));
}

// A team of work-items runs along a reduced axis.
KERNEL search(ARRAYS, ARGUMENTS) {
    UNPACK;
    SEEK;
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
        w = better(w, scan(row, count, in.target + start * (idx)a.run.target, member, &a));
    }
    // A result's teams fill whole groups, or divide one evenly.
    const int crew = a.team.value * a.parts.value, place = part * (idx)a.team.value + member;
    w = team_best(w, place % GROUP, min(crew, GROUP), 1, all);
    const bool last = joins_groups(&w, 1, result, place / GROUP, a.shares, board, all, &posted);
    if (last && active && place % GROUP == 0) FINISH(w, at);
}

#elif TRAVERSAL == COLUMNS

INLINE void improve_by_batch(Running *best, const Vector *batch, int step, const Ordering *order) {
#if NATIVE_FLOATS
    bool ordered = true;
    UNROLL for (int i = 0; i < LANES; i++) {
        Stretch s = start_stretch();
        UNROLL for (int j = 0; j < BATCH; j++) extend(&s, lane_element(batch[j], i), j, order);
        ordered &= improve_by_stretch(&best[i], s, step, order);
    }
    if (ordered) return;
#endif
    UNROLL for (int j = 0; j < BATCH; j++)
        UNROLL for (int i = 0; i < LANES; i++) improve(&best[i], lane_key(batch[j], i, order), step + j);
}

// Each work-item follows LANES neighbouring results. Parts take turns with runs, and along them.
KERNEL search(ARRAYS, ARGUMENTS) {
    UNPACK;
    SEEK;
#if JOINS
    // A group has several parts of one tile of results. Spare work-items must reach the barriers,
    // so they repeat the work of others.
    const int me = get_local_id(0), wide = a.team.value * LANES;
    idx share = get_group_id(0);
    const idx tile = peel(&share, a.tiles);
    idx part = me;
    const idx result = min(tile * wide + peel(&part, a.team) * LANES, (idx)a.results - LANES);
    part = min(share * (idx)a.depth + min(part, (idx)a.depth - 1), (idx)a.parts.value - 1);
#else
    const idx part = 0, result = get_global_id(0) * LANES;
    if (result >= a.results) return;
#endif
    Offsets at = LOCATE(a.kept, result);

    idx run = part;
    idx fewest = a.run.extent;
    const idx segment = peel(&run, a.segments), longer = peel(&fewest, a.segments);
    const int steps = fewest + (segment < longer);
    const idx first = a.from_end ? a.run.extent - 1 - segment : segment;
    const idx hop = (idx)a.segments.value * (a.from_end ? -1 : 1);
    Winner w[LANES];
    UNROLL for (int i = 0; i < LANES; i++) w[i] = nobody();
    do {
        Offsets in = LOCATE(a.reduced, ONE_RUN ? 0 : run);
        global const uchar *p = x + a.reduced_offset + (at.source + in.source + first * (idx)a.run.source);
        Running best[LANES];
        UNROLL for (int i = 0; i < LANES; i++) best[i] = start_running();
        for (int start = 0; start < steps; start += BATCH) {
            const int step = min(start, steps - BATCH);  // a last batch overlaps the one before
            Vector batch[BATCH];
            UNROLL for (int j = 0; j < BATCH; j++)
                batch[j] = read_vector(p + (step + j) * (hop * (idx)a.run.source), &a.ordering);
            improve_by_batch(best, batch, step, &a.ordering);
        }
        UNROLL for (int i = 0; i < LANES; i++) {
            idx index = in.target + (first + running_step(best[i]) * hop) * (idx)a.run.target;
            Winner found = candidate(running_key(best[i]), index, &a);
            w[i] = ONE_RUN ? found : better(w[i], found);
        }
    } while (!ONE_RUN && (run += a.block) < a.runs);

#if JOINS
    // Dealt out anew, each work-item has winners of one result only.
    local Winner all[GROUP * LANES];
    local int posted;
    UNROLL for (int i = 0; i < LANES; i++) all[me * LANES + i] = w[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int deals = GROUP / wide;
    Winner mine = all[me];
    for (int i = me + deals * wide; i < GROUP * LANES; i += deals * wide) mine = better(mine, all[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    mine = team_best(mine, me, deals, wide, all);
    const bool last = joins_groups(&mine, wide, tile, share, a.shares, board, all, &posted);
    if (!last || me >= wide || tile * wide + me >= a.results) return;
    at = LOCATE(a.kept, tile * wide + me);
    FINISH(mine, at);
#else
    const Dimension lane = a.kept[RANK(a.kept) - 1];
    long found[LANES];
    UNROLL for (int i = 0; i < LANES; i++) found[i] = w[i].rank ^ (idx)a.tie;
    if (a.returns_values || a.skips_nan)
        UNROLL for (int i = 0; i < LANES; i++) {
            Offsets mine = {at.source + i * (idx)lane.source, at.target + i * (idx)lane.target};
            found[i] = settle(w[i], mine, &a, x, values, refused);
        }
    if (LANES > 1 && a.writes_pairs) {
        UNROLL for (int i = 0; i + 1 < LANES; i += 2)
            STORE(long2, indices + 8 * (a.result_offset + at.target + i)) = (long2)(found[i], found[i + 1]);
    } else {
        UNROLL for (int i = 0; i < LANES; i++) write_index(indices, at.target + i * (idx)lane.target, found[i], &a);
    }
#endif
}

#else

INLINE Running best_in_row(local const uchar *p, int length, const Ordering *order) {
    Running best = start_running();
#if NATIVE_FLOATS
    Stretch s = start_stretch();
    _Pragma("unroll 4") for (int step = 0; step < length; step++)
        extend(&s, *(local const Element *)(p + step * STEP_BYTES), step, order);
    if (improve_by_stretch(&best, s, 0, order)) return best;
#endif
    _Pragma("unroll 4") for (int step = 0; step < length; step++)
        improve(&best, key_of(*(local const Element *)(p + step * STEP_BYTES), order), step);
    return best;
}

// A group reads a block of rows into local memory with wide loads; each work-item then takes rows.
KERNEL search(ARRAYS, ARGUMENTS) {
    UNPACK;
    SEEK;
    local uint4 staged[STAGED_BYTES / 16 + 2];
    local uchar *bytes = (local uchar *)staged;
    const Dimension lane = a.kept[RANK(a.kept) - 1];
    const int me = get_local_id(0), length = a.run.extent, stride = abs(STEP_BYTES);
    idx outer = get_group_id(0), start = peel(&outer, a.segments) * (idx)a.block;
    const int rows = min((idx)a.block, (idx)lane.extent.value - start);
    Offsets at = LOCATE(a.kept, outer * (idx)lane.extent.value + start);

    global const uchar *source = x + a.reduced_offset + at.source;
    const int low = (size_t)source % 16;
    const int high = low + (rows - 1) * (int)lane.source + (length - 1) * stride + WIDTH;
    const int first_whole = low > 0, last_whole = high / 16 - 1;
    for (int i = first_whole + me; i <= last_whole; i += BATCH * GROUP) {
        uint4 batch[BATCH];
        UNROLL for (int j = 0; j < BATCH; j++)
            batch[j] = LOAD(uint4, source + (16 * min(i + j * GROUP, last_whole) - low));
        UNROLL for (int j = 0; j < BATCH; j++)
            if (i + j * GROUP <= last_whole) staged[i + j * GROUP] = batch[j];
    }
    const int head_end = low ? min(16, high) : 0, tail = max(high / 16 * 16, head_end);
    for (int i = low + me; i < head_end; i += GROUP) bytes[i] = source[i - low];
    for (int i = tail + me; i < high; i += GROUP) bytes[i] = source[i - low];
    barrier(CLK_LOCAL_MEM_FENCE);

    const int first = a.from_end ? length - 1 : 0, direction = a.from_end ? -1 : 1;
    for (int row = me; row < rows; row += GROUP) {
        Running best = best_in_row(bytes + (low + row * (int)lane.source + first * stride), length, &a.ordering);
        idx index = (first + direction * running_step(best)) * (idx)a.run.target;
        Offsets mine = {at.source + row * (idx)lane.source, at.target + row * (idx)lane.target};
        FINISH(candidate(running_key(best), index, &a), mine);
    }
}

#endif
