"""The workloads that asv tracks and that `python -m comparison` times."""

from typing import Any

from numpy import s_

from .around import Along, Columns, Convert, Count, Masked, Values
from .kinds import ArgMax, Find, Lookup, OneHot, Paste, Pooled, Slice, Take, Text, TopK

M = 2**20
FRAME = (1080, 1920, 3)

CPU: list[Any] = [
    ArgMax((64, 128256), "float32", 1),
    ArgMax((64, 128256), "float16", 1),
    ArgMax((4, 21, 512, 512), "float32", 1),
    ArgMax((4, 512, 512, 21), "float32", 3),
    ArgMax((4, 21, 512, 512), "uint8", 1),
    ArgMax((4, 512, 512, 21), "uint8", 3),
    ArgMax((4096, 4096), "int32", 0),
    ArgMax((64 * M,), "float32", 0),
    ArgMax((4 * M, 2), "float32", 1),
    Slice((8, 3, 640, 640), "float32", s_[:, :, ::2, ::2]),
    Slice((8, *FRAME), "uint8", s_[:, ::2, ::2]),
    Slice(FRAME, "uint8", s_[:, :, ::-1]),
    Slice(FRAME, "uint8", s_[:, ::-1]),
    Slice((1080, 1920, 4), "uint8", s_[:, :, :3]),
    Slice((32, 3, 256, 256), "float32", s_[:, :, 16:240, 16:240]),
    Slice((16, 25200, 85), "float32", s_[:, :, :4]),
    Slice((64, 1024, 1024), "float32", s_[:, 8:-8, 8:-8]),
    Slice(FRAME, "uint8", s_[:, :, ::-1], (2, 0, 1)),
    Slice((4096, 4096), "float32", (), (1, 0)),
    OneHot((4096,), "int64", 1000),
    OneHot((4096,), "int64", 1000, on=0.9, off=1e-4),
    OneHot((4, 512, 512), "uint8", 21, axis=1),
    OneHot((4, 512, 512), "int32", 21),
    OneHot((4 * M,), "uint8", 4, "uint8"),
    OneHot((4 * M,), "uint8", 4),
    OneHot((2048,), "int32", 32000),
    Lookup(1000, M, 1, key_dtype="int32"),
    Lookup(M, M, 1),
    Lookup(M, M, 16),
    Lookup(M, M, 16, hit_rate=0.1),
    Lookup(M, 65536, 128),
    Lookup(10 * M, M, 16),
    Lookup(M, M, 16, key_dtype="int32", builds=True),
    Take((M, 64), 262144),
    TopK((64, 128256), 50),
    TopK((8192, 1000), 5),
    TopK((4, 4 * M), 1000),
    Pooled(M, 32768, 32, 64),
    Text(100_000, M),
]

DEPTHS = 9, 16, 7, 15, 6, 5, 2, 42
AROUND: list[Any] = [
    Convert((720, 1280, 3), "uint8", s_[:, :, ::-1], (2, 0, 1), channels=0),
    Convert((32, 256, 256, 3), "uint8", s_[:, 16:240, 16:240], (0, 3, 1, 2), "float16", channels=1),
    Convert((3, 1080, 1920), "float32", (), (1, 2, 0), "uint8", 255),
    Convert((4 * M,), "float32", (), None, "float16"),
    Convert((128, 256, 256), "int16", s_[16:112, 32:224, 32:224], scale=0.001),
    Along((12, 6, 512, 512), "uint16", (1, 1, 512, 512), 0),
    Along((256, 200, 256), "float32", (256, 32, 1), 1),
    Along((4096, 1000), "float32", (4096, 100), 1),
    Masked((4096, 362), "float32", 1),
    Masked((200_000, 18), "float32", 1),
    Masked((64, 128256), "float32", 1, (128256,)),
    Masked((24, 1024, 1024), "int16", 0),
    Values((1024, 4, 1000), "int8", 1),
    Values((M, 4), "float32", 1),
    Columns(500_000, DEPTHS),
    Count((2048, 4096), "uint8", (21, 21), patch=37),
    Count((2048, 4096), "uint8", (21,), patch=37),
    Count((4 * M,), "int32", (50257,)),
    Count((24, 1024, 1024), "uint8", (11,), 0, "uint8"),
    Count((8192, 20), "int64", (1000,), 1, "float32"),
]

# Kinds of work for the routes that none of those takes.
ROUTES: list[Any] = [
    ArgMax((16 * M, 5), "uint8", 1),
    ArgMax((8000, 100, 3), "float32", 1),
    Slice((8, 8, 512, 512), "uint8", (), (0, 2, 3, 1)),
    Paste((8, 640, 640, 3), "uint8", s_[:, :, 140:500]),
    OneHot((1024,), "int64", 50_000),
    OneHot((4, 256, 256), "uint8", 8, axis=1),
    Find(M, M, 1),
    Take((4 * M,), 4 * M),
    Take((32, M), M, order=(1, 0)),
    Take((256, 224, 224, 3), 64, "uint8", (0, 3, 1, 2)),
    Take((50_000, 256), 2048),
    TopK((M, 21), 3),
    Take((M, 64), 65536, "float16", new_dtype="float32"),
]

SMALL: list[Any] = [
    ArgMax((1, 1000), "float32", 1),
    Slice((4, 8, 8), "float32", s_[:, 2:6, ::2]),
    OneHot((32,), "int64", 10),
    Lookup(M, 16, 16),
    Slice((64,), "float32", (), (0,)),
    Take((1000, 8), 32),
]

# At about 100 kB and 256 kB, where a call's own cost still shows beside NumPy's.
MEDIUM: list[Any] = [
    *(ArgMax((rows, 1000), "float32", 1) for rows in (25, 64)),
    *(Slice((side + 32, side + 32), "float32", s_[16:-16, 16:-16], (0, 1)) for side in (160, 256)),
    *(Take((10_000, 128), rows) for rows in (200, 512)),
]

GPU: list[Any] = [
    ArgMax((2048, 128256), "float32", 1),
    ArgMax((4096, 128256), "float16", 1),
    ArgMax((48, 21, 512, 512), "float32", 1),
    ArgMax((48, 512, 512, 21), "float32", 3),
    ArgMax((128, 21, 512, 512), "uint8", 1),
    ArgMax((32768, 32768), "uint8", 1),
    ArgMax((65536, 4096), "int32", 0),
    ArgMax((256 * M,), "float32", 0),
    Slice((192, 3, 640, 640), "float32", s_[:, :, ::2, ::2]),
    Slice((128, *FRAME), "uint8", s_[:, ::2, ::2]),
    Slice((128, *FRAME), "uint8", s_[:, :, :, ::-1]),
    Slice((128, *FRAME), "uint8", s_[:, 100:900, 201:1701]),
    Slice((64, *FRAME), "uint8", (), (0, 3, 1, 2)),
    Slice((16384, 16384), "float32", (), (1, 0)),
    OneHot((262144,), "int64", 1000),
    OneHot((48, 512, 512), "uint8", 21, axis=1),
    OneHot((48, 512, 512), "int32", 21, "float16"),
    OneHot((128 * M,), "uint8", 4, "uint8"),
    Lookup(8 * M, 16 * M, 1),
    Lookup(8 * M, 16 * M, 16),
    Lookup(4 * M, 4 * M, 16, key_dtype="int32", builds=True),
    Take((4 * M, 64), 4 * M),
    TopK((1024, 128256), 50),
    TopK((131072, 1000), 5),
    TopK((4096, 32000), 256),
    TopK((2048, 50257), 20, "float16"),
]

GPU_AROUND: list[Any] = [
    Convert((32, 720, 1280, 3), "uint8", s_[:, :, :, ::-1], (0, 3, 1, 2), channels=1),
    Convert(
        (1024, 256, 256, 3), "uint8", s_[:, 16:240, 16:240], (0, 3, 1, 2), "float16", channels=1
    ),
    Convert((16, 3, 1080, 1920), "float32", (), (0, 2, 3, 1), "uint8", 255),
    Convert((128 * M,), "float32", (), None, "float16"),
    Convert((512, 512, 512), "int16", s_[64:448, 64:448, 64:448], scale=0.001),
    Along((12, 6, 2048, 1024), "uint16", (1, 1, 2048, 1024), 0),
    Along((2048, 200, 256), "float32", (2048, 100, 1), 1),
    Along((131072, 1000), "float32", (131072, 100), 1),
    Masked((262144, 362), "float32", 1),
    Masked((4 * M, 18), "float32", 1),
    Masked((1024, 128256), "float32", 1, (128256,)),
    Masked((24, 2048, 2048), "int16", 0),
    Columns(2 * M, DEPTHS),
    Count((8192, 16384), "uint8", (21, 21), patch=37),
    Count((8192, 16384), "uint8", (21,), patch=37),
    Count((64 * M,), "int32", (50257,)),
    Count((24, 2048, 2048), "uint8", (11,), 0, "uint8"),
    Count((131072, 20), "int64", (1000,), 1, "float32"),
]
