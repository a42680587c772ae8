"""Draws workloads from a seed: the kinds of call that users make, in sizes that nobody chose."""

import math
import random
from typing import Any

import numpy as np
from numpy import s_

from asv_benchmarks.around import Along, Columns, Convert, Count, Masked, Values
from asv_benchmarks.kinds import ArgMax, Lookup, OneHot, Pooled, Shape, Slice, Take, Text, TopK

SCORES = "float32 float32 float32 float16 uint8 int8"
SAMPLES = "float32 float32 float16 float64 uint8 int16 int32"
PIXELS = "uint8 uint8 uint16 float32"
FEATURES = "float32 float32 float16"


class Draw(random.Random):
    """Each family's method gives a workload whose largest array has about `nbytes`."""

    nbytes: int

    def word(self, words: str) -> str:
        return self.choice(words.split())

    def between(self, least: float, most: float) -> int:
        """Evenly on a log scale. A third are round, as people's sizes often are."""
        n = int(least * ((most + 1) / least) ** self.random())
        step = 1 << max(n.bit_length() - 3, 0) if self.random() < 1 / 3 else 1
        return max(n - n % step, int(least))

    def many(self, dtype: str, *extents: int) -> int:
        """How many arrays of this shape make up the bytes."""
        return max(self.nbytes // np.dtype(dtype).itemsize // math.prod(extents), 1)

    def rows(self, dtype: str, least: int, most: int) -> Shape:
        length = self.between(least, most)
        return self.many(dtype, length), length

    def image(self, dtype: str, channels: int) -> Shape:
        """The sides of one that has all the bytes."""
        pixels = self.many(dtype, channels)
        width = self.between(pixels**0.5, (2 * pixels) ** 0.5)
        return max(pixels // width, 1), width

    def batch(self, dtype: str, channels: int, last: bool) -> Shape:
        height, width = self.image(dtype, channels * self.between(1, 64))
        shape = (height, width, channels) if last else (channels, height, width)
        return self.many(dtype, *shape), *shape

    def crop(self, *extents: int) -> tuple[slice, ...]:
        return tuple(s_[self.randint(1, n // 5 + 1) : n - self.randint(0, n // 5)] for n in extents)

    def search(self) -> tuple[Shape, str, int]:
        scores, samples = self.word(SCORES), self.word(SAMPLES)
        steps, few = self.between(16, 4096), self.between(2, 8)
        planes = self.between(2, 64)
        return self.choice(
            [
                (self.rows(features := self.word(FEATURES), 8000, 256_000), features, 1),  # logits
                (self.rows(scores, 100, 8000), scores, 1),
                (self.rows(scores, 2, 100), scores, 1),
                (self.batch(scores, self.between(2, 150), False), scores, 1),  # segmentation
                (self.batch(scores, self.between(2, 150), True), scores, 3),
                ((planes, *self.image(samples, planes)), samples, 0),  # a stack of dates
                ((self.many(samples, steps, few), steps, few), samples, 1),  # peaks of signals
                (self.rows(samples, 8, 8000), samples, 0),
                (self.rows(samples, 100, 100_000), samples, 1),
            ]
        )

    def argmax(self) -> Any:
        return ArgMax(*self.search())

    def slice(self) -> Any:
        pixels, features, samples = self.word(PIXELS), self.word(FEATURES), self.word(SAMPLES)
        frames = self.batch(pixels, self.choice([3, 3, 4]), True)
        maps = self.batch(features, self.between(3, 128), False)
        table, step = self.rows(samples, 8, 1000), self.choice([2, 2, 3, 4])
        first = self.randrange(table[1] // 2)
        heads, tokens, width = self.between(4, 32), self.between(64, 512), self.choice([64, 128])
        volume = (side := round(self.many(samples) ** (1 / 3)), *self.image(samples, side))
        return self.choice(
            [
                Slice(frames, pixels, (s_[:], *self.crop(*frames[1:3]))),
                Slice(frames, pixels, s_[:, ::step, ::step]),
                Slice(frames, pixels, self.choice([s_[:, :, ::-1], s_[:, :, :, 2::-1]])),
                Slice(frames, pixels, (), (0, 3, 1, 2)),
                Slice(maps, features, (s_[:], s_[:], *self.crop(*maps[2:]))),
                Slice(maps, features, self.choice([s_[:, :, ::step, ::step], s_[:, :, :, ::-1]])),
                Slice(maps, features, (), (0, 2, 3, 1)),
                Slice(table, samples, s_[:, first : first + self.between(2, table[1] // 2)]),
                Slice(self.rows(samples, 1000, 100_000), samples, s_[:, ::step]),
                Slice(self.image(samples, 1), samples, (), (1, 0)),
                Slice(volume, samples, self.crop(*volume)),
                Slice(
                    (self.many(features, tokens, heads, width), tokens, heads, width),
                    features,
                    (),
                    (0, 2, 1, 3),
                ),
            ]
        )

    def one_hot(self) -> Any:
        dtype, labels = self.word("float32 float32 float16 uint8"), self.word("int64 int32 uint8")
        few, some, deep = self.between(2, 16), self.between(2, 150), self.between(100, 50_000)
        on, off = (0.9, 0.001) if dtype == "float32" and self.random() < 0.3 else (1, 0)
        masks = self.batch(dtype, some, True)[:3]
        return self.choice(
            [
                OneHot((self.many(dtype, few),), labels, few, dtype),
                OneHot((self.many(dtype, some),), labels, some, dtype, -1, on, off),
                OneHot(
                    (self.many(dtype, deep),), self.word("int64 int32"), deep, dtype, -1, on, off
                ),
                OneHot(masks, labels, some, dtype),
                OneHot(masks, labels, some, dtype, 1),
            ]
        )

    def lookup(self) -> Any:
        if self.random() < 0.35:
            return self.take()
        width = self.choice([1, self.between(2, 256)])
        keys = self.between(100, min(self.nbytes, 2**28 // width, 2**23))
        count, hits = self.nbytes // (4 * width + 32), self.choice([0.1, 0.5, 0.9, 1])
        return Lookup(keys, count, width, hits, self.word("int64 int32"), self.random() < 0.15)

    def take(self) -> Any:
        dtype, pixels = self.word(FEATURES), self.word(PIXELS)
        if self.random() < 0.8:  # embeddings
            count, width = self.rows(dtype, 4, 4096)
            return Take((max(int(count * 2 ** self.uniform(-2, 2)), 2), width), count, dtype)
        side = self.between(28, 256)  # a batch from a data set, as planes or mirrored
        count = self.many(pixels, side, side, 3)
        view = self.choice([{"order": (0, 3, 1, 2)}, {"index": s_[:, :, ::-1]}])
        return Take((3 * count, side, side, 3), count, pixels, **view)

    def top_k(self) -> Any:
        dtype = self.word(FEATURES)
        shape = self.rows(dtype, 20, 256_000)
        return TopK(shape, self.between(2, max(shape[1] // self.choice([8, 64, 512]), 5)), dtype)

    def pooled(self) -> Any:
        bag, width = self.between(2, 100), self.between(8, 256)
        keys = self.between(1000, 2**26 // width)
        return Pooled(keys, self.many("float32", bag, width), bag, width)

    def text(self) -> Any:
        return Text(self.between(100, 500_000), min(self.nbytes // 96, 2**21))

    def convert(self) -> Any:
        new, channels = self.word(FEATURES), self.choice([3, 3, 4])
        frames, maps = self.batch(new, channels, True), self.batch("float32", channels, False)
        volume = (side := round(self.many(new) ** (1 / 3)), *self.image(new, side))
        crop = self.choice([(), (s_[:], *self.crop(*frames[1:3]))])
        return self.choice(
            [
                Convert(frames, "uint8", crop, (0, 3, 1, 2), new, channels=1),
                Convert(frames, "uint8", crop, None, new, 1 / 256),
                Convert(maps, "float32", (), (0, 2, 3, 1), "uint8", 255),
                Convert(self.rows("float32", 64, 4096), "float32", (), None, "float16"),
                Convert(volume, "int16", self.crop(*volume), None, new, 2**-15),
            ]
        )

    def along(self) -> Any:
        dtype, dates, bands = self.word(FEATURES), self.between(3, 24), self.between(1, 10)
        rows, scene = self.rows(dtype, 20, 50_000), self.image("uint16", dates * bands)
        tokens, width = self.between(50, 1000), self.between(32, 1024)
        count = self.many(dtype, tokens, width)
        return self.choice(
            [
                Along(rows, dtype, (rows[0], self.between(1, rows[1] // 4)), 1),
                Along((dates, bands, *scene), "uint16", (1, 1, *scene), 0),
                Along((count, tokens, width), dtype, (count, self.between(8, tokens), 1), 1),
            ]
        )

    def masked(self) -> Any:
        shape, dtype, axis = self.search()
        shared = axis == len(shape) - 1 and self.random() < 0.3
        return Masked(shape, dtype, axis, shape[-1:] if shared else None)

    def values(self) -> Any:
        dtype = self.word(SCORES)
        last = self.random() < 0.5
        return Values(self.batch(dtype, self.between(2, 150), last), dtype, 3 if last else 1)

    def columns(self) -> Any:
        depths = tuple(self.between(2, 100) for _ in range(self.between(2, 30)))
        return Columns(self.many("float32", sum(depths)), depths)

    def count(self) -> Any:
        classes, dates, tags = self.between(2, 150), self.between(3, 48), self.between(100, 5000)
        return self.choice(
            [
                Count(self.image("uint8", 1), "uint8", (classes,) * self.randint(1, 2), patch=37),
                Count((self.many("int32"),), "int32", (self.between(100, 200_000),)),
                Count(
                    (dates, *self.image("uint8", dates)),
                    "uint8",
                    (self.between(2, 20),),
                    0,
                    "uint8",
                ),
                Count((self.many("f4", tags), self.between(2, 50)), "int64", (tags,), 1, "float32"),
            ]
        )


# The four main families come four times as often as the others.
FAMILIES = ["argmax", "slice", "one_hot", "lookup"] * 4
FAMILIES += ["top_k", "convert", "along", "masked", "count", "values", "columns", "pooled", "text"]


def workloads(seed: int, count: int, families: list[str], least: int, most: int) -> list[Any]:
    """The families take turns. A workload depends on its family, its number there and the seed."""
    works: list[Any] = []
    for turn in range(count):
        family = families[turn % len(families)]
        draw = Draw(f"{seed} {family} {sum(work.family == family for work in works)}")
        draw.nbytes = int(least * (most / least) ** draw.random())
        works.append(getattr(draw, family)())
    return works
