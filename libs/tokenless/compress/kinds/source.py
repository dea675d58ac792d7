"""Source code, configuration and prose. They are recognised only so that no later kind changes them."""

import re

from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.PLAIN_TEXT  # what Tokenless 0.8.4 calls all three
DATA_FILE = False

_SAMPLE_CHARS = 6_000
_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|→|[:-](?!\d))", re.MULTILINE)
_CODE = re.compile(
    r"""
    (?: (?:async\ def|def|class|func|fn|function|impl|struct|enum|interface|trait|sub|module|namespace)\ [\w(<]
      | (?:import|package|use|using|require|export|const|let|var|pub|public|private|protected|static)\ [\w{("'*]
      | from\ \S+\ import\b | (?:return|raise|throw|yield|assert|await)\b | (?:if|for|while|elif|with)\ .*(?::|then|do)$
      | (?:else|try|finally|except\b.*):$ | (?:end|fi|done|esac)$
      | (?:SELECT|INSERT|UPDATE|CREATE|ALTER|DROP|GRANT|FROM|RUN|COPY|WORKDIR)\ \S
      | \#\s?(?:include|define|if|endif|pragma) | //\ | /\* | \*/ | \"\"\" | @\w+(?:[.(]|$)
      | [\w.\[\]"-]+\ (?:[-+:?|]?=|<-)\ \S | \[\[?[\w.:" -]+\]\]?$ | [\w.]+\(.*[(),]$ | [\w./%$()-]+:.*\n\t\S
      | .*[;{}]$ | [)\]}]+[,:]?$
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
_COMMENT = re.compile(r'(?:#+|--|"|;+|%+)(?: |$)|```|\.\. \w|=(?:head\d|item|cut)')
_SENTENCE = re.compile(r"(?:[^\W\d_]+[,.;:]? ){7}|[\u3040-\u9fff]{8}[^\n]{0,80}[。，]")
_AUTHORED_YAML = re.compile(
    r"^ *# \S|\{\{[ -]|: &\w+$|^(?:services|jobs|steps|stages|repos):\n +\S|^- (?:hosts|name):.*\n  (?:hosts|tasks):",
    re.MULTILINE,
)


def recognises(output: Output) -> bool:
    """Whether enough of the first lines read as statements, settings, comments or sentences."""
    sample = output.text[:_SAMPLE_CHARS]
    if sample.startswith(("#!", "<?php")) or re.search(r"(?m)^\.PHONY ?:", sample):
        return True
    if len(_LINE_NUMBER.findall(sample)) > sample.count("\n") * 0.8:
        sample = _LINE_NUMBER.sub("", sample)
    lines = list(re.finditer(r"\S.*", sample))[:80]
    if sum(bool(re.search(r"[\w)\"'];$| \{$|^\}$", line[0])) for line in lines) > len(lines) * 0.3 and "{\n" in sample:
        return True
    settings = sum(bool(re.match(r"(?:- )?[\w./\"-]+:(?: |$)|- \S+$", line[0])) for line in lines)
    if settings > len(lines) * 0.6:
        # A tool's YAML can quote whole files in its values, so its own bookkeeping outweighs any comment.
        return bool(_AUTHORED_YAML.search(sample)) and not re.search(r"creationTimestamp|resourceVersion", sample)
    if (
        _is_table([line[0] for line in lines])
        or sum(len(line[0]) for line in lines if line[0][0] == "|") > len(sample) / 2
    ):
        return False
    code = sum(bool(_CODE.match(sample, line.start()) or _COMMENT.match(line[0])) for line in lines)
    prose = {line[0][:24] for line in lines if _SENTENCE.search(line[0], 0, 200) and not re.search(r"\d", line[0][:24])}
    return code + len(prose) > len(lines) * 0.35


def draft(output: Output) -> Draft:
    """The text itself."""
    return Draft(output.text, (), lossless=True)


def _is_table(lines: list[str]) -> bool:
    """Whether nearly every line has the separators or the column gaps of the first."""
    if len(lines) < 3:
        return False
    counts = {separator: lines[0].count(separator) for separator in ",\t|;"}
    separator = max(counts, key=counts.__getitem__)
    delimited = sum(line.count(separator) >= counts[separator] > (separator == ";") for line in lines)
    padded = sum(bool(re.search(r"\S  +[^\s=#]", line)) for line in lines)
    return max(delimited, padded) > len(lines) * 0.9
