"""This script is the `hearts` command, but on SIGUSR2 it logs how many bytes each of the project's classes holds.

Every other object counts for the nearest instance that refers to it.
"""

import gc
import json
import signal
import sys
from collections import Counter, deque
from types import FunctionType, ModuleType

from hearts_server.cli.main import main


def report(number, frame):
    gc.collect()
    everything, seen, sizes = gc.get_objects(), set(), Counter()
    own = [(each, type(each).__name__) for each in everything if str(type(each).__module__).startswith("hearts")]
    seen.update(map(id, (everything, seen, sizes, own)))  # The count leaves itself out.
    for roots in (own, [(each, f"any other {type(each).__name__}") for each in everything]):
        queue = deque((each, holder) for each, holder in roots if id(each) not in seen)
        seen.update(id(each) for each, _ in queue)
        while queue:
            each, holder = queue.popleft()
            sizes[holder] += sys.getsizeof(each)
            for part in gc.get_referents(each):
                if id(part) not in seen and not isinstance(part, type | ModuleType | FunctionType):
                    seen.add(id(part))
                    queue.append((part, holder))
    print(json.dumps(sizes), file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR2, report)
    main()
