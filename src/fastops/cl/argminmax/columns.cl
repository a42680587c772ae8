#include "argminmax/winners.cl"
#include "argminmax/running.cl"
#include "argminmax/partials.cl"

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
        UNROLL for (int i = 0; i < LANES; i++) improve(&best[i], lane_score(batch[j], i, order), step + j);
}

// Each work-item follows LANES neighbouring results. Parts take turns with runs, and along them.
KERNEL columns(IN(x), IN(where), OUT(values), OUT(indices), OUT(partials), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    x += a.x_offset;
#if JOINS
    // A group has several parts of one tile of results. Spare work-items must reach the barriers,
    // so they repeat the work of others.
    const int me = get_local_id(0), wide = a.wide;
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
#if MASKED
        global const uchar *flags = where + a.mask.offset + (LOCATE(a.mask.kept, result).source + LOCATE(a.mask.reduced, ONE_RUN ? 0 : run).source);
        for (int start = 0; start < steps; start += BATCH) {
            const int step = min(start, steps - BATCH);
            Vector batch[BATCH];
            uchar allowed[BATCH][LANES];
            UNROLL for (int j = 0; j < BATCH; j++) {
                batch[j] = read_vector(p + (step + j) * (hop * (idx)a.run.source), &a.ordering);
                UNROLL for (int i = 0; i < LANES; i++)
                    allowed[j][i] = flags[(first + (step + j) * hop) * (idx)a.mask.run + i * (idx)a.mask.lane];
            }
            UNROLL for (int j = 0; j < BATCH; j++) {
                const idx index = in.target + (first + (step + j) * hop) * (idx)a.run.target;
                UNROLL for (int i = 0; i < LANES; i++)
                    w[i] = better(w[i], if_allowed(allowed[j][i], candidate(lane_score(batch[j], i, &a.ordering), index, &a)));
            }
        }
#else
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
            Winner found = candidate(running_score(best[i]), index, &a);
            w[i] = ONE_RUN ? found : better(w[i], found);
        }
#endif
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
    const bool last = joins_groups(&mine, wide, tile, share, a.shares, partials, all, &posted);
    if (!last || me >= wide || tile * wide + me >= a.results) return;
    at = LOCATE(a.kept, tile * wide + me);
    FINISH(mine, at);
#else
    const Dimension lane = a.kept[RANK(a.kept) - 1];
    long found[LANES];
    UNROLL for (int i = 0; i < LANES; i++) found[i] = w[i].rank ^ (idx)a.tie;
    if (values || a.skips_nan || MASKED)
        UNROLL for (int i = 0; i < LANES; i++) {
            Offsets mine = {at.source + i * (idx)lane.source, at.target + i * (idx)lane.target};
            found[i] = settle(w[i], mine, &a, x, values, error_flag);
        }
    if (LANES > 1 && a.writes_pairs) {
        UNROLL for (int i = 0; i + 1 < LANES; i += 2)
            STORE(long2, indices + 8 * (a.result_offset + at.target + i)) = (long2)(found[i], found[i + 1]);
    } else {
        UNROLL for (int i = 0; i < LANES; i++) write_index(indices, at.target + i * (idx)lane.target, found[i], &a);
    }
#endif
}
