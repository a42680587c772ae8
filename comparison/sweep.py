"""Races workloads drawn from a seed with every installed peer and the wall. Times are in ms."""

import random

from comparison import draws, racing

parser = racing.parser_for("comparison.sweep", __doc__)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--cases", type=int, default=100)
parser.add_argument("--families", nargs="+", choices=sorted(set(draws.FAMILIES)))
parser.add_argument("--mb", nargs=2, type=float, metavar=("LEAST", "MOST"), help="of an array")
options = parser.parse_args()

least, most = (int(mb * 2**20) for mb in options.mb or ((128, 1024) if options.gpu else (2, 128)))
on_host_only = ("pooled", "text") if options.gpu else ()  # they have no peer on a GPU
families = [family for family in options.families or draws.FAMILIES if family not in on_host_only]
print(f"Seed {options.seed}\n")
racing.race_all(draws.workloads(options.seed, options.cases, families, least, most), options)
