"""Choose a language model's next tokens: the best that a grammar allows, and by top-k sampling."""

import timeit

import numpy as np

import fastops as fo

rng = np.random.default_rng(0)
logits = rng.standard_normal((32, 4, 128_256), np.float32).astype(np.float16)
last = logits[:, -1]  # a strided view, which fastops reads in place
allowed, noise = rng.random(128_256) < 0.3, rng.gumbel(size=(32, 50)).astype(np.float32)
SHARPNESS = 1.25  # one over the temperature


def with_fastops():
    scores, tokens = fo.top_k(last, 50)
    picks = fo.argmax(fo.copy(scores, dtype="float32", scale=SHARPNESS) + noise, 1, keepdims=True)
    return fo.argmax(last, axis=1, where=allowed), scores, fo.take_along_axis(tokens, picks)


def with_numpy():
    wide = last.astype(np.float32)
    tokens = np.argpartition(wide, -50)[:, -50:]
    tokens = np.take_along_axis(tokens, (-np.take_along_axis(wide, tokens, 1)).argsort(), 1)
    scores = np.take_along_axis(wide, tokens, 1)
    picks = (scores * SHARPNESS + noise).argmax(1, keepdims=True)
    return np.where(allowed, wide, -np.inf).argmax(1), scores, np.take_along_axis(tokens, picks, 1)


if __name__ == "__main__":
    greedy, scores, sampled = with_fastops()
    assert all(map(np.array_equal, (greedy, scores), with_numpy()))  # ties may be ordered otherwise
    print("greedy:", greedy[:4], "sampled:", sampled[:4, 0])
    ours, numpy = (min(timeit.repeat(f, number=1, repeat=5)) for f in (with_fastops, with_numpy))
    print(f"One step: fastops {1e3 * ours:.2f} ms, NumPy {1e3 * numpy:.2f} ms")
