"""This module divides a machine's cores and memory among the uploads of its nodes."""

import os
import sys
from typing import NamedTuple

from hearts_server.hosting.limits import HostingOptions
from hearts_server.system import resources

FEWEST_PLACES = 6  # The largest table.
_USUAL_PLACES = 14
_PLACES_PER_CORE = 4
_SHARE_OF_MEMORY = 0.75


class Share(NamedTuple):
    """A share is one node's `cpus`, and its `places`, which is how many uploads it loads at once."""

    cpus: list[int]
    places: int


def share_of_this_machine(options: HostingOptions) -> Share:
    if sys.platform != "linux" or not hasattr(os, "sched_getaffinity"):
        return Share([0], 0)
    return share_of(options, sorted(os.sched_getaffinity(0)), resources.memory_bytes())


def share_of(options: HostingOptions, cpus: list[int], memory_bytes: int) -> Share:
    """This function gives enough places to mix the tables and, as far as that allows, no more than fit in memory.

    Where there are too few for every worker to fill a table, the first workers get them all, and the others only try
    new uploads.
    """
    cpus, (worker, workers) = cpus[-(options.cores or len(cpus)) :], options.share
    if options.bots_at_once:
        return Share(cpus[worker % len(cpus) :: workers], options.bots_at_once)
    fitting = max(FEWEST_PLACES, int(memory_bytes * _SHARE_OF_MEMORY // options.memory_bytes))
    hosts = min(workers, fitting // FEWEST_PLACES)
    if worker >= hosts:
        return Share([cpus[worker % len(cpus)]], 0)
    own = cpus[worker % len(cpus) :: hosts]
    return Share(own, min(max(_USUAL_PLACES, _PLACES_PER_CORE * len(own)), fitting // hosts))
