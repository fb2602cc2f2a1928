"""The main example, evaluated in parallel: ``python -m scoop -n 2 examples/traps_scoop.py``.

SCOOP listens on every network interface, and runs whatever anyone who connects sends it.
docs/long-runs.md shows how to give it a private network.
"""

from scoop import futures
from traps import main

import deap_linkage as dl

if __name__ == "__main__":
    main(dl.ChunkedMap(futures.map))
