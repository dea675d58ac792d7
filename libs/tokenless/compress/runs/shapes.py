"""The shapes of line that runners and build tools print, and how much of an output has them.

Each is a `re.VERBOSE` pattern for one line from its start. None can match across a line break.
"""

import re
from functools import cache

from tokenless.compress.view import Output

PASSING_SUITE = r"""
    \ *+(?:PASS\ ++|[✓✔√]\ )[^\s.]*+(?:\.[^\s.]++)++(?:\ \([^)\n]*+\))?(?:\ [\d.]++\ ?m?s)?$
  | \S++\ \.\.++\ ok$
  | (?:\[INFO\]\ )?Tests\ run:\ \d++,\ Failures:\ 0,\ Errors:\ 0,\ Skipped:\ 0,\ Time
"""
PASSING_TEST = r"""
    \ *+(?:[✓✔√]\ |---\ PASS:\ |PASS:\ |PASS\ \[|\(pass\)\ |\[\ ++OK\ \]\ |Passed\ \S.*\ m?s\]$)
  | \ *+ok\ \d++(?!.*\#\ *+(?i:skip|todo))
  | (?:\[gw\d++\]\ \[\ *+\d++%\]\ )?PASSED\ [^\s:]++::
  | (?:[^\s:]++::|[\w.$]++\ >\ )(?!.*\ (?:FAILED|ERROR)\b).*\ PASSED(?:\ *+\[[\ \d%/]++\])?$
  | (?!E\ |[-+>]).*\ \.\.\.\ ok(?:\ \(\d++m?s\))?$
  | \ *+\d++/\d++\ Test\ ++\#\d++:\ \S++\ \.++\ ++Passed
  | \S++\ =\ [\d.]++\ s\ =\ \.$
"""
PASSING_VERDICT = r"""
    (?!E\ |[-+>])(?=.*PASS|.*assed|.*OK)\ *+\S.{0,200}?
    (?:\ \ |\.\.\ ?|\t|\ (?=[\[|]))[\[|]?\ *+(?:PASS(?:ED)?|[Pp]assed|OK)(?:\ *+[\]|])?
    (?:\ ++[(\[]?[\d.]++\ ?m?s(?:ec)?[)\]]?)?$
  | \ *+(?:\[\ *+PASS(?:ED)?\ *+\]|PASS(?:ED)?)\ ++(?!\d++\ tests?\b)\w
"""
"""Any name set apart from a verdict. A status table has this shape too, so it makes no text a test run."""
PASSING_DOTS = r"(?:[\w./\\-]++\ )?(?P<dots>\.++)\ ++(?:\[\ *+\d++%\]|\d++\ /\ \d++\ \(\ *+\d++%\))$"
TEST_START = r"""
    ===\ (?:RUN|PAUSE|CONT|NAME)\ | \[\ RUN\ ++\] | \ ++Start\ ++\d++:\ \S++$ | \ *+\#\ Subtest:
  | \w++\ \(\w++(?:\.\w++)++\)$ | (?:\[INFO\]\ )?Running\ \w++(?:\.\w++){2,}+$ | [^\s:]++::\S++\ $
"""
TOTALS = r"""
    [=\ ]*+(?:Tests?(?:\ Files|\ Suites)?:?\ ++|test\ result:\ \w++\.\ )?
    \d++\ (?:passed|passing|failed|failing|(?:examples?|runs|specs?|tests?),\ \d|tests\ (?:passed|completed))
  | Ran\ \d++\ tests? | (?:\[\w++\]\ )?Tests(?:\ run)?:\ ++\d | [\#ℹ]\ (?:pass|fail)\ ++\d | Result:\ (?:PASS|FAIL)
  | (?:ok|FAIL)\ *+\t\S++\s(?:[\d.]++s|\(cached|\[)
  | OK\ \(\d++\ test | (?:Passed|Failed)!\ ++- | \d++%\ tests\ passed | \[\ \ PASSED\ \ \]
  | (?=[^\d]*+\d++[\ ,])(?i:(?=.*\b(?:pass(?:ed|es)?|succeeded)\b)(?=.*\bfail(?:ed|ures?)?\b))[\w\ ,:|().%]++$
"""
BUILD_END = r"(?:\[INFO\]\ )?BUILD\ (?:SUCCESS|FAIL) | g?make(?:\[\d++\])?:\ \*\*\* | Build\ (?:succeeded|FAILED)\."
TALLY = r"(?:[A-Za-z][\w.]*+,?\ ){0,6}\d++\ (?:errors?|warnings?|problems?)\b[\w\ ,.()]{0,60}+$"
"""A count of what was found, as a build's last words."""
FAILURE_REPORT = r"=++\ (?:FAILURES|ERRORS)\ = | [Ff]ailures:$"

PLACE = r"(?P<path>(?:[A-Z]:|file:)?(?=[^\s:(]++[:(])(?=[^\s:(]*[./][A-Za-z])[^\s:(]++)"
DIAGNOSTIC = rf"""
    (?P<lead>\[[A-Z]++\]\ |[ew]:\ )?{PLACE}
    (?P<position>
        :\d++:\d++(?(lead)|(?=:|\ (?:-\ )?(?:error|warning|[A-Z]++\d|[a-z]++/\w)))
      | \(\d++,\d++\) | :\[\d++,\d++\] | :\d++(?=:\ (?:\w++\ )?\w++\ ?[:：]|:\ [A-Z]++\d)
      | :[a-z][\w\ .]{{1,150}}+:\d++(?=:\ (?i:error|warning):))  # a line within a named part of the file
    (?P<message>:?\ \S.*+)
"""
"""A place and its message on one line. A bare line number needs a label after it, or a search hit would match."""
ARROW = rf"\ *+(?:-->|┌─)\ {PLACE}(?P<position>:\d++:\d++)$"
"""The place of the message on the line before."""
UNDER_FILE = r"\ ++(?P<position>\d++:\d++)\ \ ++(?P<message>(?:error|warning|info|[✖⚠])\ .++)"
"""A diagnostic under a line that names its file."""

PROGRESS = r"""
    (?:\[INFO\]\ |--\ |\#\d++\ (?:[\d.]++\ )?|[0-9a-f]{12}:\ |remote:\ |go:\ |\ *+)
    (?:
        (?:Compiling|Checking|Download(?:ing|ed)|Collecting|Fetching|Unpacking|Extracting|Pulling|Verifying|Detecting
          |Fresh|Using\ cached|Selecting\ previously|Preparing\ to|Setting\ up|Processing\ triggers
          |downloading|copying|creating|adding|byte-compiling|inflating:|extracting)\ (?!.*(?:\ no|\ -\ skipped)$)
      | (?:Download\ complete|Pull\ complete|Already\ exists|Waiting|DONE\ [\d.]++s|CACHED)$
      | (?:Looking\ for|Performing\ Test|checking)\ .*(?:\ yes|-\ found|-\ Success)$
      | Processing\ \S+\.whl | Requirement\ already\ satisfied:\ .*\(from\  | Progress\ \(\d
      | --->\ (?:Running\ in\ )?[0-9a-f]{12}$ | Removing\ intermediate | sha256:[0-9a-f]++\ [\d.]++
      | \[\ *+\d++(?:%|/\d++)\]\ (?:Building|Compiling|Generating|Linking)
      | (?:CC|CXX|AR|LD|GEN|CCLD)\ ++\S++$
    )
  | g?make\[\d++\]:\ (?:Entering|Leaving) | >\ Task\ \S++\ (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE)$
  | (?![^/\n]*?\ [45]\d\d\ )[^/\n]{0,120}+//\S++\ (?:[^\[\n]*+\[[\d.,]++\ [kM]?B\]|\d++ms)   # a transfer and its cost
"""
METER = r"""
    [^━█\n]{0,80}+[━█]{2}.{0,200}?\d[%/] | [^|\n]{0,60}+\|[^|\n]{0,20}+\|[\#\d\ ]{10,60}+\|\ ++\d++%
  | [^\[\n]{0,60}+\[[=\#]*+>?[-.\ ]*+(?<=[-=\#>.\ ]{10})\]\ ++\d | \ *+\d++K(?:\ [.\ ]{10}){5}
"""
"""A progress bar."""
COMMAND = r"(?:\$\ |\+\ |\[\d++/\d++\]\ |libtool:\ \w++:\ )?[\w./+-]++(?=\ )(?=.*-)(?>.*?\ --?[A-Za-z]){3}"
"""A program and at least three options."""

_SAMPLE_CHARS = 3_000
_SAMPLE_LINE_CHARS = 300


@cache
def matcher(*shapes: str) -> re.Pattern[str]:
    """The pattern for a line of any of `shapes`, compiled on first use."""
    return re.compile("|".join(shapes), re.VERBOSE)


def sample(output: Output) -> list[str]:
    """The lines at both ends of `output`; none if it is a document or a file that may only be quoting a run."""
    text = output.text
    if output.printed_file and output.command and not re.search(r"(?:log|out|output|err|txt)\b", output.command):
        return []
    if len(text) > 2 * _SAMPLE_CHARS:
        text = f"{text[:_SAMPLE_CHARS]}\n{text[-_SAMPLE_CHARS:]}"
    if "\n```" in text or text.startswith("#!"):
        return []
    return [line[:_SAMPLE_LINE_CHARS].rstrip() for line in text.splitlines() if line.strip()]


def count(lines: list[str], *shapes: str) -> int:
    """How many of `lines` have one of `shapes`."""
    return len(list(filter(matcher(*shapes).match, lines)))
