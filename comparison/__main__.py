"""Races the tracked workloads with every installed peer and the wall. Times are in milliseconds."""

from asv_benchmarks import workloads
from comparison import racing

parser = racing.parser_for("comparison", __doc__)
parser.add_argument("--around", action="store_true", help="converting, gathering, masks and counts")
parser.add_argument("--small", action="store_true", help="time the small calls")
parser.add_argument("--medium", action="store_true", help="time calls of 100 and 256 kB")
options = parser.parse_args()

works = workloads.GPU if options.gpu else workloads.CPU
if options.around:
    works = workloads.GPU_AROUND if options.gpu else workloads.AROUND
elif options.small:  # against the libraries that also have a dispatcher to get through
    works, options.peers = workloads.SMALL, options.peers or ["PyTorch", "pandas"]
elif options.medium:
    works, options.peers = workloads.MEDIUM, options.peers or ["NumPy"]
racing.race_all(works, options)
