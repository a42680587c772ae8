// Ordering keys (see plan/ordering.py) for elements of WIDTH bytes.

#if WIDTH == 8
typedef long Key;
typedef ulong UnsignedKey;
#else
typedef int Key;
typedef uint UnsignedKey;
#endif

INLINE Key key_of(Key v, const Ordering *order) {
#if FLOATING
    Key magnitude = v & (Key)order->magnitude;
    Key key = (v < 0 ? -magnitude : magnitude) ^ (Key)order->flip;
    return (UnsignedKey)magnitude > (UnsignedKey)order->infinity ? (Key)order->nan_key : key;
#elif WIDTH == 8
    return (Key)((UnsignedKey)v + order->bias) ^ order->flip;  // only times have a bias
#else
    return v ^ (Key)order->flip;
#endif
}

// Making keys keeps a GPU's integer units busier than its memory, so with NATIVE_FLOATS, floats
// that include no NaN are compared as they are. The highest product with this factor wins.
INLINE float direction_of(const Ordering *order) { return order->flip ? -1.0f : 1.0f; }

#if WIDTH == 1
typedef char Element;
#elif WIDTH == 2
typedef short Element;
#else
typedef Key Element;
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
INLINE Key lane_key(Vector v, int lane, const Ordering *order) { return key_of(v, order); }

#else

typedef struct {
    UnsignedKey words[VECTOR_BYTES / sizeof(Key)];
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
    const int per_word = sizeof(Key) / WIDTH;
    return v.words[lane / per_word] >> 8 * WIDTH * (lane % per_word);
}

INLINE Key lane_key(Vector v, int lane, const Ordering *order) {
    if (FLOATING || WIDTH == 8) return key_of(lane_element(v, lane), order);
    // Integers are flipped a word at a time.
    const UnsignedKey mask = ~(UnsignedKey)0 >> 8 * (sizeof(Key) - WIDTH);
    v.words[lane * WIDTH / sizeof(Key)] ^= ((UnsignedKey)order->flip & mask) * (~(UnsignedKey)0 / mask);
    return lane_element(v, lane);
}

#endif

INLINE Key top_key(Vector v, const Ordering *order) {
#if FLOATING && WIDTH == 2 && LANES == 8
    // The best float, and a NaN if there is one, is among three extremes of the raw bits.
    int highest = v.words[0], lowest = highest;
    uint highest_unsigned = highest;
    UNROLL for (int i = 1; i < LANES; i++) {
        int bits = v.words[i / 2] << 16 * (i % 2);  // the low half only breaks ties
        highest = max(highest, bits), lowest = min(lowest, bits);
        highest_unsigned = max(highest_unsigned, (uint)bits);
    }
    Key p = key_of(highest >> 16, order), q = key_of(lowest >> 16, order);
    Key r = key_of((int)highest_unsigned >> 16, order);
    if (order->nan_key > 0 || min(p, min(q, r)) != (Key)order->nan_key) return max(p, max(q, r));
#elif NATIVE_FLOATS && WIDTH == 4 && LANES == 4
    const float4 f = as_float4((uint4)(v.words[0], v.words[1], v.words[2], v.words[3])) * direction_of(order);
    if (!isnan(fabs(f.x) + fabs(f.y) + fabs(f.z) + fabs(f.w)))
        return key_of(as_int(fmax(fmax(f.x, f.y), fmax(f.z, f.w)) * direction_of(order)), order);
#endif
    Key top = lane_key(v, 0, order);
    UNROLL for (int lane = 1; lane < LANES; lane++) top = max(top, lane_key(v, lane, order));
    return top;
}
