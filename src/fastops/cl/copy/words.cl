typedef UNIT_OF(UNIT) Unit;

#define COUNT (WORD / UNIT)
typedef union {
    UNIT_OF(WORD) whole;
    Unit units[COUNT];
} Word;

// Each work-item assembles REPEATS words of a contiguous result. They lie whole steps of one axis
// apart, so that their sources are found once and then only advanced.
KERNEL words(IN(x), OUT(result), ARGUMENTS) {
    UNPACK;
    x += a.offset;
    const idx hop = (idx)a.hop.value * COUNT, units = a.units;
    idx slab = get_global_id(0), first = peel(&slab, a.hop) * COUNT;
    first += slab * hop * REPEATS;
    if (first >= units) return;

    idx turns = first;
    if (peel(&turns, a.period) + (REPEATS - 1) * hop + COUNT <= (idx)a.period.value) {
        // Unsigned offsets from a base that all work-items share are added for free.
        uidx sources[COUNT];
        UNROLL for (int i = 0; i < COUNT; i++) sources[i] = LOCATE(a.window, first + i).source - (idx)a.lowest;
        Word assembled[REPEATS];
        UNROLL for (int r = 0; r < REPEATS; r++)
            UNROLL for (int i = 0; i < COUNT; i++)
                assembled[r].units[i] = LOAD(Unit, x + (a.lowest + r * a.source_hop) + sources[i]);
        UNROLL for (int r = 0; r < REPEATS; r++)
            STORE(UNIT_OF(WORD), result + r * a.hop.value * WORD + (uidx)(first * UNIT)) = assembled[r].whole;
    } else {  // that axis ends on the way
        for (int r = 0; r < REPEATS; r++)
            for (idx i = first + r * hop; i < min(first + r * hop + COUNT, units); i++)
                STORE(Unit, result + i * UNIT) = LOAD(Unit, x + LOCATE(a.window, i).source);
    }
}
