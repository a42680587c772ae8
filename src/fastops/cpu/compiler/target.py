"""The processor that kernels are compiled for: Numba's choice, read without importing Numba."""

import os

from llvmlite import binding as llvm

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

TRIPLE = llvm.get_process_triple()
CPU_NAME = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES = os.environ.get(
    "NUMBA_CPU_FEATURES", "" if CPU_NAME == "generic" else llvm.get_host_cpu_features().flatten()
)
_enabled = FEATURES.split(",")

# Kernels are written for any width; these only say which one is native.
VECTOR_BYTES = 64 if "+avx512bw" in _enabled else 32 if "+avx2" in _enabled else 16
# The widest vector whose bytes one instruction can permute by a run-time table.
PERMUTE_BYTES = 64 if "+avx512vbmi" in _enabled else 16
# A store of only some bytes of a vector is one instruction, not a branch for each byte.
MASKED_BYTES = "+avx512bw" in _enabled
# Without an instruction for it, LLVM would call a library to convert a float16.
NATIVE_HALVES = "+f16c" in _enabled or TRIPLE.startswith(("aarch64", "arm64"))
LINE_BYTES = 64
# What a kernel can count on keeping in the first cache, and in all of a core's.
L1_BYTES = 24 << 10
CACHED_BYTES = 1 << 20
# How early the lines of an input and of a result are asked for.
READ_AHEAD_BYTES, WRITE_AHEAD_BYTES = 4096, 2048
# Narrow permutations run a line's worth at a time, or a loop's own checks would set the pace.
PERMUTE_BATCH = LINE_BYTES // PERMUTE_BYTES


def machine() -> llvm.TargetMachine:
    target = llvm.Target.from_triple(TRIPLE)
    return target.create_target_machine(CPU_NAME, FEATURES, opt=3, jit=True)
