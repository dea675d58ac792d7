"""Times the whole `tokenless efficiency report` process on logs with five records for each trial.

Usage: python tests/bench/efficiency.py [TRIALS...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.cli import EXECUTABLE
from support.efficiency_logs import record, summary, trial, write


def study(folder, count):
    trials = [trial(n // 2, ("baseline", "candidate")[n % 2], "success" if n % 7 else "failure") for n in range(count)]

    def records():
        for n, name in enumerate(each["trial_id"] for each in trials):
            yield from (record(kind, name) for kind in ("task_start", "request", "tool"))
            yield from (record("request", name, request_seq=2), summary(name, 1000 + n % 997))

    return write(folder, records(), trials)


def measure(label, folder, *argv):
    began, env = time.perf_counter(), {"HOME": str(folder), "TOKENLESS_DATA_DIR": str(folder / "data")}
    process = subprocess.Popen([EXECUTABLE, "efficiency", *argv], stdout=subprocess.DEVNULL, env=env)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    print(f"  {label:<24}{wall:6.2f} s {cpu:6.2f} s of CPU {used.ru_maxrss / 1024:5.0f} MB", flush=True)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (10_000, 20_000, 40_000)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            flags = study(folder, count)
            print(f"{5 * count:,} records in {count:,} trials")
            measure("logs, --no-statistics", folder, "report", *flags, "--no-statistics")
            measure("logs", folder, "report", *flags)
            if count == 20_000:
                measure("import", folder, "import", *flags[1:])
                measure("ledger", folder, "report")
