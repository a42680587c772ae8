"""Posterise a photograph: slice it, find each pixel's nearest palette colour, and recolour it.

Usage: python examples/photograph.py [poster.png]. Needs scikit-image.
"""

import sys
import timeit

import numpy as np
from skimage import data, io

import fastops as fo

PALETTE = np.uint8([[20, 15, 20], [90, 60, 60], [215, 100, 60], [170, 150, 140], [230, 220, 215]])
POSTER = np.uint8([[15, 25, 60], [45, 85, 135], [225, 45, 50], [120, 170, 175], [255, 235, 175]])

photo = data.astronaut()
portrait = fo.strided_slice(photo, [0, 431], [400, 31], [1, -1])  # photo[:400, 431:31:-1]
distances = np.square(portrait - PALETTE[:, None, None].astype(np.float32)).sum(axis=-1)

labels = fo.argmin(distances, axis=0, dtype=np.uint8)
masks = fo.one_hot(labels, len(PALETTE), on_value=np.uint8(255), axis=1)  # (row, colour, column)
poster, hits = fo.HashTable(np.arange(len(PALETTE)), POSTER).lookup(labels)
assert hits.all() and np.array_equal(poster, POSTER[distances.argmin(axis=0)])

small_masks = masks[::2, :4, ::2].reshape(200, 800, 1).repeat(3, axis=2)
path = sys.argv[1] if len(sys.argv) > 1 else "poster.png"
io.imsave(path, np.vstack([np.hstack([portrait, poster]), small_masks]))

ours = min(timeit.repeat(lambda: fo.argmin(distances, axis=0), number=1, repeat=9))
numpy = min(timeit.repeat(lambda: distances.argmin(axis=0), number=1, repeat=9))
print(f"Wrote {path}. argmin: fastops {1e3 * ours:.2f} ms, NumPy {1e3 * numpy:.2f} ms")
