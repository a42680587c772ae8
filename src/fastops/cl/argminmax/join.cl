#include "argminmax/winners.cl"
#include "argminmax/partials.cl"

// Without a fence, this second launch ends a split search: a group finishes a tile.
KERNEL join(IN(x), OUT(values), OUT(indices), OUT(partials), OUT(error_flag), ARGUMENTS) {
    UNPACK;
    x += a.x_offset;
    local Winner all[GROUP];
    const int me = get_local_id(0), wide = a.wide;
    const idx tile = get_group_id(0);
    const Winner w = best_posted(wide, tile, a.shares, partials, all);
    if (me >= wide || tile * wide + me >= a.results) return;
    const Offsets at = LOCATE(a.kept, tile * wide + me);
    FINISH(w, at);
}
