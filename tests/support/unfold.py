"""The decoder for `tokenless.compress.fold`."""

import re


def unfold(folded):
    return with_repeats(with_starts(folded))


def with_starts(folded):
    lines, rest = [], iter(folded)
    for line in rest:
        if run := re.fullmatch(r'\[(\d+) lines starting "(.*)"\]', line):
            lines += [run[2] + next(rest)[1:] for _ in range(int(run[1]))]
        else:
            lines.append(line)
    return lines


def with_repeats(folded):
    lines = []
    for line in folded:
        if repeat := re.fullmatch(r"\[(?:previous (\d+) lines )?repeated (\d+) more times\]", line):
            lines += lines[-int(repeat[1] or 1) :] * int(repeat[2])
        else:
            lines.append(line)
    return lines
