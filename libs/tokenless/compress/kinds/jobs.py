"""Output of jobs that ran side by side, each line tagged with its job, as from CI runners and task runners."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tokenless.compress import fold
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.BUILD_LOG
DATA_FILE = False

_SAMPLE_CHARS = 6_000
_MIN_LINES = 30
_MAX_JOBS = 16
_MAX_LINES_COMPARED = 1_000
_MIN_REPEATED_CHARS = 120
_TAGGED = re.compile(r"(\[[^\W\d][^\]\n]{0,60}\](?= )|[\w.-]{1,60}(?= +\| ))(?: +\|(?: |$)| )(.*)")
_LEVEL = re.compile(r"\W*(?:trace|debug|info|notice|warn|err|fatal|crit|ok|pass|fail|skip|x\b)", re.IGNORECASE)


def recognises(output: Output) -> bool:
    """Whether nearly all lines start with one of a few tags, which are not levels or verdicts."""
    lines = output.text[:_SAMPLE_CHARS].split("\n")[:-1]
    tags = Counter(match[1] for match in map(_TAGGED.match, lines) if match and " | " not in match[2])
    few = 0 < len(tags) <= _MAX_JOBS and tags.total() >= max(_MIN_LINES, len(lines) * 0.8)
    return few and not any(map(_LEVEL.match, tags))


def draft(output: Output) -> Draft | None:
    """Each job's lines under its tag. How they interleaved is lost, so this needs a way to retrieve."""
    lines = output.text.rstrip("\n").split("\n")
    if not output.may_omit or fold.has_notes(lines):
        return None
    jobs: dict[str, list[str]] = {}
    for line in lines:
        tag, text = match.groups() if (match := _TAGGED.match(line)) else ("[untagged]", line)
        jobs.setdefault(tag, []).append(text)
    if len(jobs) > 2 * _MAX_JOBS:
        return None
    first = max(jobs, key=lambda tag: len(jobs[tag]))
    shown = ["[lines grouped by their tag]"]
    for tag, own in jobs.items():
        kept = own if tag == first or tag == "[untagged]" else [*_against(own, jobs[first], first)]
        shown += [f"{tag}:", *kept]
    return Draft("\n".join(fold.fold_marked(shown)), (AppliedOperation.BUILD_LOG_REDUCTION,), lossless=False)


def _against(own: list[str], other: list[str], name: str) -> Iterator[str]:
    """`own`, with the middle of each run that job `name` printed too replaced by its count."""
    done = 0
    if max(len(own), len(other)) <= _MAX_LINES_COMPARED:
        for start, _, size in SequenceMatcher(None, own, other).get_matching_blocks():
            if size > 3 and sum(map(len, own[start + 1 : start + size - 1])) >= _MIN_REPEATED_CHARS:
                yield from (*own[done : start + 1], f"[{size - 2} lines as in {name}]")
                done = start + size - 1
    yield from own[done:]
