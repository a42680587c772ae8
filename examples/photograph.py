"""Posterise a photograph: slice it, find each pixel's nearest palette colour, and recolour it.

Usage: python examples/photograph.py [poster.png] [--device]. Needs scikit-image.
"""

import argparse
import timeit

import numpy as np
from skimage import data, io

import fastops as fo

parser = argparse.ArgumentParser()
parser.add_argument("path", nargs="?", default="poster.png")
parser.add_argument("--device", action="store_true", help="keep the data on an OpenCL device")
options = parser.parse_args()
send, fetch = (fo.to_device, fo.to_host) if options.device else (np.asarray, np.asarray)

PALETTE = np.uint8([[20, 15, 20], [90, 60, 60], [215, 100, 60], [170, 150, 140], [230, 220, 215]])
POSTER = np.uint8([[15, 25, 60], [45, 85, 135], [225, 45, 50], [120, 170, 175], [255, 235, 175]])

photo = send(data.astronaut())
portrait = fetch(fo.strided_slice(photo, [0, 431], [400, 31], [1, -1]))  # [:400, 431:31:-1]
distances = np.square(portrait - PALETTE[:, None, None].astype(np.float32)).sum(axis=-1)

scores = send(distances)
labels = fo.argmin(scores, axis=0, dtype=np.uint8)
masks = fo.one_hot(labels, len(PALETTE), on_value=np.uint8(255), axis=1)  # (row, colour, column)
poster = fetch(fo.HashTable(np.arange(len(PALETTE)), POSTER).lookup(labels).values)
assert np.array_equal(poster, POSTER[distances.argmin(axis=0)])

small_masks = fetch(masks[::2, :4, ::2]).reshape(200, 800, 1).repeat(3, axis=2)
io.imsave(options.path, np.vstack([np.hstack([portrait, poster]), small_masks]))

ours = min(timeit.repeat(lambda: fetch(fo.argmin(scores, axis=0)), number=1, repeat=9))
numpy = min(timeit.repeat(lambda: distances.argmin(axis=0), number=1, repeat=9))
print(f"Wrote {options.path}. argmin: fastops {1e3 * ours:.2f} ms, NumPy {1e3 * numpy:.2f} ms")
