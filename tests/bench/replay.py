"""Times the whole `tokenless replay` process on 100 MB of transcripts.

Usage: python tests/bench/replay.py [TRANSCRIPT...]

The transcripts are copied with new ids until there is enough. Without any, one is made of the outputs in examples/.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.cli import EXECUTABLE
from support.samples import PYTEST_FAILURE, RUFF_REPORT
from support.transcripts import reply, result, write

SIZE = 100 * 10**6


def made_up():
    """Each result is there twice, as in Claude Code, but none of the host's other lines, which are quick to skip."""
    outputs = [("Bash", PYTEST_FAILURE), ("Read", PYTEST_FAILURE), ("Bash", RUFF_REPORT), ("Edit", "Updated.")]
    for n, (tool, text) in enumerate(outputs * 10):
        yield reply(f"m{n}", (f"c{n}", tool, {"command": "make"}), read=20_000 + 9000 * n, written=9000)
        yield result(f"c{n}", text) | {"toolUseResult": {"stdout": text}}


def main(folder, samples):
    texts = [file.read_bytes() for file in samples or [write(folder / "sample", made_up())]]
    size = copy = 0
    while size < SIZE:
        copy += 1
        renamed = re.sub(rb'("(?:uuid|turn_id)": ?")', rb"\g<1>%d-" % copy, texts[copy % len(texts)])
        size += (folder / f"{copy}.jsonl").write_bytes(renamed)
    began = time.perf_counter()
    subprocess.run([EXECUTABLE, "replay", folder], env={"HOME": str(folder)}, stdout=subprocess.DEVNULL, check=True)
    elapsed, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"replay: {size / 1e6 / elapsed:.1f} MB/s, {size / 1e6 / (used.ru_utime + used.ru_stime):.1f} MB per second"
        f" of CPU, {used.ru_maxrss / 1024:.0f} MB at the peak"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), [Path(name) for name in sys.argv[1:]])
