"""Runs the named benchmarks, or all of them."""

import argparse

from benchmarks import agents, cache, commands, harbor_peer, scale
from benchmarks.timing import bench

ALL = {
    work.__name__.replace("_", "-"): work
    for work in (
        *(harbor_peer.floor, harbor_peer.oracle, harbor_peer.commands, harbor_peer.clean),
        *(harbor_peer.round_trip, harbor_peer.transfers, agents.provider, agents.gpus, cache.cache, commands.growth),
        *(scale.busy_day, scale.long_run, scale.one_runner),
    )
}

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("names", nargs="*", choices=list(ALL))
parser.add_argument("--repeats", type=int, default=3, help="Each figure is the median of this many runs.")
parser.add_argument("--runtime", default="runc", help="The nodes' handler for both sides' pods, beside Harbor.")
arguments = parser.parse_args()
for name in arguments.names or ALL:
    with bench(arguments.repeats, arguments.runtime) as own:
        ALL[name](own)
