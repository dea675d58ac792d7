"""Values as a page or a spreadsheet shows them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Context

# A spreadsheet set to another separator starts a cell there too.
_FORMULA = re.compile(r"(?:^|(?<=[,;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")
_FIGURES = Context(prec=4)


def spreadsheet(rows: Sequence[Mapping[str, object]]) -> str:
    """CSV in which no text is taken for a formula. The BOM tells Excel that it is UTF-8."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(rows[:1])
    for row in rows:
        writer.writerow(_FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row.values())
    return "\ufeff" + file.getvalue()


def number(count: int | None) -> str:
    """In full, or a dash if it is not known."""
    return "–" if count is None else f"{count:,}"


def counted(count: int, noun: str) -> str:
    """A count with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short(count: int) -> str:
    """To a decimal place of thousands, millions or billions."""
    for size, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if abs(count) >= 10 * size:
            return f"{count / size:,.1f}{suffix}"
    return number(count)


def share(percent: float | None) -> str:
    """A percentage, or a dash if it is not known."""
    return "–" if percent is None else f"{percent:.1f}%"


def dollars(amount: float) -> str:
    """To the cent."""
    return f"{'-' * (amount < 0)}${abs(amount):,.2f}"


def amount(text: str) -> str:
    """An exact decimal, to four figures."""
    return f"{_FIGURES.create_decimal(text):f}"


def moment(time_ns: int) -> str:
    """In UTC, like the days of the totals."""
    return f"{datetime.fromtimestamp(time_ns // 10**9, UTC):%Y-%m-%d %H:%M:%S}"


def words(name: str) -> str:
    """An identifier as prose."""
    return name.replace("_", " ")


FILTERS = {each.__name__: each for each in (number, counted, short, share, dollars, amount, moment, words)}
