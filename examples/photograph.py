"""Posterise a photograph, with a palette in the place of a segmentation model.

Usage: python examples/photograph.py [poster.png] [--device]. Needs scikit-image.
"""

import argparse
import timeit

import numpy as np
from skimage import data, io

import fastops as fo

PALETTE = np.uint8([[20, 15, 20], [90, 60, 60], [215, 100, 60], [170, 150, 140], [230, 220, 215]])
POSTER = np.uint8([[15, 25, 60], [45, 85, 135], [225, 45, 50], [120, 170, 175], [255, 235, 175]])
SCALE, CROP = np.float32(1 / 255), np.s_[:400, 431:31:-1]


def model(planes):
    """How far each pixel is from each colour."""
    return np.square(planes - PALETTE[..., None, None] * SCALE).sum(axis=1)


def with_fastops(photo, model):
    planes = fo.copy(photo[CROP].transpose((2, 0, 1)), scale=SCALE)
    labels = fo.argmin(model(planes), axis=0, dtype=np.uint8)
    return planes, fo.take(POSTER, labels, 0), fo.bincount(labels, len(PALETTE))


def with_numpy(photo, model):
    planes = np.multiply(photo[CROP].transpose(2, 0, 1), SCALE, order="C")
    labels = model(planes).argmin(axis=0)
    return planes, POSTER.take(labels, 0), np.bincount(labels.ravel(), minlength=len(PALETTE))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("path", nargs="?", default="poster.png")
    parser.add_argument("--device", action="store_true", help="keep the data on an OpenCL device")
    options = parser.parse_args()
    send, fetch = (fo.to_device, fo.to_host) if options.device else (np.asarray, np.asarray)

    photo = data.astronaut()
    expected = with_numpy(photo, model)
    distances = model(expected[0])  # worked out once, so that only the steps around it are timed
    placed, scores = send(photo), send(distances)
    pipelines = [
        lambda: [fetch(result) for result in with_fastops(placed, lambda planes: scores)],
        lambda: with_numpy(photo, lambda planes: distances),
    ]
    _, poster, areas = results = pipelines[0]()
    assert all(map(np.array_equal, results, expected))
    io.imsave(options.path, np.hstack([photo[CROP], poster]))
    ours, numpy = (min(timeit.repeat(f, number=1, repeat=9)) for f in pipelines)
    print(f"Wrote {options.path}, whose colours have {areas} pixels.")
    print(f"Around the model: fastops {1e3 * ours:.2f} ms, NumPy {1e3 * numpy:.2f} ms")
