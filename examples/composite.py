"""From a chunked stack of satellite scenes: the greenest clear pixel, and the usual land cover."""

import timeit

import dask
import dask.array as da
import numpy as np

import fastops as fo

DATES, BANDS, SIDE, CLASSES, CLOUD, NODATA = 24, 4, 512, 11, 255, -9999

rng = np.random.default_rng(0)
cover = rng.integers(0, CLASSES, (DATES, 1, SIDE, SIDE), np.uint8)
cover[rng.random(cover.shape) < 0.8] = CLOUD
scenes = rng.integers(0, 10_000, (DATES, BANDS, SIDE, SIDE), np.int16)
cover, scenes = (da.from_array(x, (-1, -1, 256, -1)) for x in (cover, scenes))
greenness = scenes[:, 3:]


def with_fastops():
    dates = fo.argmax(greenness, 0, keepdims=True, dtype="i1", where=cover != CLOUD, fill_value=-1)
    composite = da.map_blocks(
        fo.take_along_axis,
        scenes,
        dates,
        0,
        default=NODATA,
        chunks=(1, *scenes.chunks[1:]),
        dtype=scenes.dtype,
    )
    votes = fo.bincount(cover, CLASSES, axis=0, dtype="u1")  # clouds are out of range
    return dask.compute(composite, fo.argmax(votes, -1, dtype="u1"))


def with_numpy():
    def pick(scenes, dates, clear):
        return np.where(clear, np.take_along_axis(scenes, dates, 0), NODATA)

    clear = cover != CLOUD
    dates = da.where(clear, greenness, NODATA).argmax(0, keepdims=True)
    composite = da.map_blocks(
        pick, scenes, dates, clear.any(0, True), chunks=(1, *scenes.chunks[1:]), dtype=scenes.dtype
    )
    votes = da.stack([(cover == label).sum(0, "u1") for label in range(CLASSES)], -1)
    return dask.compute(composite, votes.argmax(-1))


if __name__ == "__main__":
    composite, _ = results = with_fastops()
    assert all(map(np.array_equal, results, with_numpy()))
    print(f"{np.mean(composite == NODATA):.2%} of the pixels are never clear.")
    ours, numpy = (min(timeit.repeat(f, number=1, repeat=3)) for f in (with_fastops, with_numpy))
    print(f"{DATES} scenes: fastops {1e3 * ours:.1f} ms, NumPy and Dask {1e3 * numpy:.1f} ms")
