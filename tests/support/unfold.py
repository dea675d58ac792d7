"""The decoder for `tokenless.compress.fold`."""

import re


def unfold(folded):
    lines, rest = [], iter(folded)
    for line in rest:
        if repeat := re.fullmatch(r"\[repeated (\d+) more times\]", line):
            lines += [lines[-1]] * int(repeat[1])
        elif run := re.fullmatch(r'\[(\d+) lines starting "(.*)"\]', line):
            lines += [run[2] + next(rest)[1:] for _ in range(int(run[1]))]
        else:
            lines.append(line)
    return lines
