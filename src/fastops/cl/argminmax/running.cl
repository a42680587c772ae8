// The best so far along a run that is visited from its preferred end. A repeat cannot win.

// Narrow scores share a word with their step, which makes the update a single max.
#if WIDTH <= 2
typedef int Running;
INLINE Running start_running(void) { return INT_MIN + 0xFFFF; }
INLINE void improve(Running *r, Score score, int step) { *r = max(*r, score * 0x10000 + (0xFFFF - step)); }
INLINE Score running_score(Running r) { return r >> 16; }
INLINE int running_step(Running r) { return 0xFFFF - (r & 0xFFFF); }
#else
typedef struct {
    Score score;
    int step;
} Running;
INLINE Running start_running(void) {
    Running r = {nobody().score, 0};
    return r;
}
INLINE void improve(Running *r, Score score, int step) {
    r->step = score > r->score ? step : r->step;
    r->score = max(r->score, score);
}
INLINE Score running_score(Running r) { return r.score; }
INLINE int running_step(Running r) { return r.step; }
#endif

#if NATIVE_FLOATS
// The same for a stretch of floats. A narrow one keeps its order in the high bits of a float32.
#define PADDING (32 - 8 * WIDTH)
typedef struct {
    float top;
    int step;
    bool ordered;  // so far, no NaN
} Stretch;

INLINE Stretch start_stretch(void) {
    Stretch s = {-INFINITY, 0, true};
    return s;
}

INLINE void extend(Stretch *s, uint bits, int step, const Ordering *order) {
    const float f = as_float(bits << PADDING) * direction_of(order);
    s->step = f > s->top ? step : s->step;
    s->top = fmax(s->top, f);
    s->ordered &= fabs(f) <= as_float((uint)order->infinity << PADDING);
}

// False if the stretch has to be searched by its scores instead.
INLINE bool improve_by_stretch(Running *r, Stretch s, int start, const Ordering *order) {
    if (s.ordered) improve(r, score_of(as_int(s.top * direction_of(order)) >> PADDING, order), start + s.step);
    return s.ordered;
}
#endif
