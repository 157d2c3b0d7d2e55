"""How many cores this process may really use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cores(system: Path = Path("/")) -> int:
    """The least of the machine's cores, the affinity mask and the container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    root, own = system / "sys/fs/cgroup", Path()
    with suppress(OSError):
        own = Path((system / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
    quotas = [[root / group / "cpu.max"] for group in (own, *own.parents)]
    quotas.append([root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"])  # version 1
    for files in quotas:
        with suppress(OSError, ValueError):  # absent, or "max"
            quota, period = (int(word) for file in files for word in file.read_text().split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
