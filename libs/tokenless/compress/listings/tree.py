"""Trees drawn with branches, as from tree, `npm ls` and `cargo tree`: indentation says the same for less."""

import re
from itertools import pairwise

from tokenless.compress.listings.paths import braced

LEGEND = "[a tree by indentation; {} lists siblings]"

_BRANCH = r"([│| \xa0]*)(?:[├└]─[─┬]?|[|`+\\]--)[ \xa0](\S.*)"


def matches(lines: list[str], command: str) -> bool:
    """Whether most lines hang on a branch."""
    branch = re.compile(_BRANCH)
    return sum(bool(branch.match(line)) for line in lines) >= max(5, len(lines) * 0.7)


def fold(lines: list[str], may_omit: bool) -> tuple[list[str], bool] | None:
    """The folded lines, which keep every name and its place in the tree."""
    branches = list(map(re.compile(_BRANCH).match, lines))
    step = min((len(branch[1]) for branch in branches if branch and branch[1]), default=1)
    for line, branch in zip(lines, branches, strict=True):
        if line.endswith("}") or (len(branch[1]) % step if branch else line.startswith(" ")):
            return None
    depths = [len(branch[1]) // step + 1 if branch else 0 for branch in branches]
    entries = []
    for line, branch, (depth, following) in zip(lines, branches, pairwise([*depths, 0]), strict=True):
        name = branch[2] if branch else line
        is_leaf = branch and following <= depth and not re.search(r"[\s{]", name)
        entries.append(("  " * depth, name) if is_leaf else ("  " * depth + name, ""))
    return [LEGEND, *braced(entries)], True
