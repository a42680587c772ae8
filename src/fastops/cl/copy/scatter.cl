typedef UNIT_OF(UNIT) Unit;

// Into a result with strides of its own.
KERNEL scatter(IN(x), OUT(result), ARGUMENTS) {
    UNPACK;
    idx i = get_global_id(0);
    if (i >= a.units) return;
    Offsets at = LOCATE(a.window, i);
    STORE(Unit, result + at.target) = LOAD(Unit, x + a.offset + at.source);
}
