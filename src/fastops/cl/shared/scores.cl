// Scores (see plan/ordering.py) for elements of WIDTH bytes.

#if WIDTH == 8
typedef long Score;
typedef ulong UnsignedScore;
#else
typedef int Score;
typedef uint UnsignedScore;
#endif

INLINE Score score_of(Score v, const Ordering *order) {
#if FLOATING
    Score magnitude = v & (Score)order->magnitude;
    Score score = (v < 0 ? -magnitude : magnitude) ^ (Score)order->flip;
    return (UnsignedScore)magnitude > (UnsignedScore)order->infinity ? (Score)order->nan_score : score;
#elif WIDTH == 8
    return (Score)((UnsignedScore)v + order->bias) ^ order->flip;  // only times have a bias
#else
    return v ^ (Score)order->flip;
#endif
}

// Making scores keeps a GPU's integer units busier than its memory, so with NATIVE_FLOATS, floats
// that include no NaN are compared as they are. The highest product with this factor wins.
INLINE float direction_of(const Ordering *order) { return order->flip ? -1.0f : 1.0f; }

#if WIDTH == 1
typedef char Element;
#elif WIDTH == 2
typedef short Element;
#else
typedef Score Element;
#endif

// An element's bytes as they lie, to copy them.
INLINE Element raw_element(global const uchar *p) {
    return BYTEWISE ? (Element)load_bytewise(p, WIDTH, false) : LOAD(Element, p);
}

INLINE Element read_element(global const uchar *p, const Ordering *order) {
    return BYTEWISE ? (Element)load_bytewise(p, WIDTH, order->swapped) : LOAD(Element, p);
}

// LANES neighbouring elements. Reading and decoding are separate steps, because a compiler keeps
// several loads in flight only if nothing stands between them.
#if LANES == 1

typedef Element Vector;
#define read_vector read_element
INLINE Element lane_element(Vector v, int lane) { return v; }
INLINE Score lane_score(Vector v, int lane, const Ordering *order) { return score_of(v, order); }

#else

typedef struct {
    UnsignedScore words[VECTOR_BYTES / sizeof(Score)];
} Vector;

INLINE Vector read_vector(global const uchar *p, const Ordering *order) {
#if VECTOR_BYTES == 4
    Vector v = {{LOAD(uint, p)}};
#elif WIDTH == 8
    const ulong2 w = LOAD(ulong2, p);
    Vector v = {{w.x, w.y}};
#elif VECTOR_BYTES == 8
    const uint2 w = LOAD(uint2, p);
    Vector v = {{w.x, w.y}};
#else
    const uint4 w = LOAD(uint4, p);
    Vector v = {{w.x, w.y, w.z, w.w}};
#endif
    return v;
}

INLINE Element lane_element(Vector v, int lane) {
    const int per_word = sizeof(Score) / WIDTH;
    return v.words[lane / per_word] >> 8 * WIDTH * (lane % per_word);
}

INLINE Score lane_score(Vector v, int lane, const Ordering *order) {
    if (FLOATING || WIDTH == 8) return score_of(lane_element(v, lane), order);
    // Integers are flipped a word at a time.
    const UnsignedScore mask = ~(UnsignedScore)0 >> 8 * (sizeof(Score) - WIDTH);
    v.words[lane * WIDTH / sizeof(Score)] ^= ((UnsignedScore)order->flip & mask) * (~(UnsignedScore)0 / mask);
    return lane_element(v, lane);
}

#endif

INLINE Score top_score(Vector v, const Ordering *order) {
#if FLOATING && WIDTH == 2 && LANES == 8
    // The best float, and a NaN if there is one, is among three extremes of the raw bits.
    int highest = v.words[0], lowest = highest;
    uint highest_unsigned = highest;
    UNROLL for (int i = 1; i < LANES; i++) {
        int bits = v.words[i / 2] << 16 * (i % 2);  // the low half only breaks ties
        highest = max(highest, bits), lowest = min(lowest, bits);
        highest_unsigned = max(highest_unsigned, (uint)bits);
    }
    Score p = score_of(highest >> 16, order), q = score_of(lowest >> 16, order);
    Score r = score_of((int)highest_unsigned >> 16, order);
    if (order->nan_score > 0 || min(p, min(q, r)) != (Score)order->nan_score) return max(p, max(q, r));
#elif NATIVE_FLOATS && WIDTH == 4 && LANES == 4
    const float4 f = as_float4((uint4)(v.words[0], v.words[1], v.words[2], v.words[3])) * direction_of(order);
    if (!isnan(fabs(f.x) + fabs(f.y) + fabs(f.z) + fabs(f.w)))
        return score_of(as_int(fmax(fmax(f.x, f.y), fmax(f.z, f.w)) * direction_of(order)), order);
#endif
    Score top = lane_score(v, 0, order);
    UNROLL for (int lane = 1; lane < LANES; lane++) top = max(top, lane_score(v, lane, order));
    return top;
}
