"""Choose a language model's next tokens from its logits: greedily, and by top-k sampling."""

import timeit

import numpy as np

import fastops as fo

rng = np.random.default_rng(0)
logits = rng.standard_normal((32, 4, 128_256), np.float32).astype(np.float16)
last = logits[:, -1]  # a strided view, which fastops reads in place
noise = rng.gumbel(size=(32, 50))


def with_fastops():
    scores, tokens = fo.top_k(last, 50)
    return fo.argmax(last, axis=1), tokens[np.arange(32), fo.argmax(scores + noise, axis=1)], scores


def with_numpy():
    tokens = np.argpartition(-last, 50)[:, :50]
    tokens = np.take_along_axis(tokens, np.take_along_axis(-last, tokens, 1).argsort(), 1)
    scores = np.take_along_axis(last, tokens, 1)
    return last.argmax(axis=1), tokens[np.arange(32), (scores + noise).argmax(axis=1)], scores


(greedy, sampled, scores), expected = with_fastops(), with_numpy()
assert np.array_equal(greedy, expected[0]) and np.array_equal(scores, expected[2])
print("greedy:", greedy[:4], "sampled:", sampled[:4])
ours, numpy = (min(timeit.repeat(f, number=1, repeat=3)) for f in (with_fastops, with_numpy))
print(f"One step: fastops {1e3 * ours:.2f} ms, NumPy {1e3 * numpy:.2f} ms")
