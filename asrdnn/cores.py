"""How many processors this process may use, and how it shares them."""

import os
from pathlib import Path

_SPINS_WHEN_BUSY, _SPINS_WHEN_IDLE = 1000, 20_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def limit_spinning() -> None:
    """OpenMP's threads spin for milliseconds as they wait. Beside other work, that starves the
    one that they wait for. But on an idle machine, waking them costs time.

    It reads this setting when torch is loaded.
    """
    load = Path("/proc/loadavg")
    if "OMP_WAIT_POLICY" not in os.environ and load.exists():
        running = int(load.read_text().split()[3].partition("/")[0])
        spins = _SPINS_WHEN_BUSY if running > usable_cores() else _SPINS_WHEN_IDLE
        os.environ.setdefault("GOMP_SPINCOUNT", str(spins))
