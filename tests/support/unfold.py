"""The decoder for `tokenless.compress.fold`."""

import re

CUT = "[rest as before]"


def unfold(folded):
    return with_repeats(with_blocks(with_shared_text(with_endings(with_folder(folded)))))


def unpadded(lines):
    """Forms keep every word, but not the padding between columns."""
    return [line.split() for line in lines]


def with_folder(folded):
    legend = folded and re.fullmatch(r"\[…/ stands for (.*)\]", folded[0])
    return [line.replace("…/", legend[1]) for line in folded[1:]] if legend else folded


def with_endings(folded):
    lines = [*folded]
    for at, line in enumerate(lines):
        if line.endswith(CUT):
            words = " ".join(line.split(" ")[-6:-3]) + " "
            lines[at] = line.removesuffix(CUT) + next(other for other in lines if words in other).partition(words)[2]
    return lines


def with_shared_text(folded):
    lines, rest = [], iter(folded)
    for line in rest:
        if run := re.fullmatch(r'\[(\d+) lines starting "(.*)"\]', line):
            lines += [run[2] + next(rest)[1:] for _ in range(int(run[1]))]
        elif run := re.fullmatch(r'\[(\d+) more (?:lines: "(.*)"|blocks: these (\d+) lines), filled in .*\]', line):
            form = run[2] or "\n".join(next(rest) for _ in range(int(run[3])))
            for _ in range(int(run[1])):
                lines += filled(form, next(rest)[1:].split("\t")).split("\n")
        else:
            lines.append(line)
    return lines


def filled(form, values):
    return re.sub(r"\{(\d)\}", lambda slot: values[int(slot[1]) - 1], form)


def with_blocks(folded):
    lines = []
    for at, line in enumerate(folded):
        if block := re.fullmatch(r"\[continues for (\d+) lines as the first time\]", line):
            lines += folded[unpadded(folded).index(folded[at - 1].split()) + 1 :][: int(block[1])]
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
