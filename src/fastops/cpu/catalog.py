"""Never imported. It shows a freezer the modules that `Kernel` imports by their names."""

# ruff: noqa: F401
import fastops.cpu.argminmax.columns
import fastops.cpu.argminmax.long_rows
import fastops.cpu.argminmax.short_rows
import fastops.cpu.argminmax.winners
import fastops.cpu.copy.interleave
import fastops.cpu.copy.items
import fastops.cpu.copy.shuffle
import fastops.cpu.copy.transpose
import fastops.cpu.gather.coded
import fastops.cpu.gather.columns
import fastops.cpu.gather.crosswise
import fastops.cpu.gather.elements
import fastops.cpu.gather.find
import fastops.cpu.gather.flags
import fastops.cpu.gather.rows
import fastops.cpu.gather.subarrays
import fastops.cpu.one_hot.comparing
import fastops.cpu.one_hot.scatter
import fastops.cpu.pooled.bags
import fastops.cpu.runtime.allocator
import fastops.cpu.runtime.driver
import fastops.cpu.runtime.entries
import fastops.cpu.runtime.threads
import fastops.cpu.shared.hashing
import fastops.cpu.shared.indices
import fastops.cpu.shared.rows
import fastops.cpu.shared.staging
import fastops.cpu.table.build
import fastops.cpu.table.change
import fastops.cpu.table.strings
import fastops.cpu.table.text
import fastops.cpu.top_k.columns
import fastops.cpu.top_k.rows
