"""Where the command and the SDK get a report: from the report service if one is set, or else from this machine."""

from contextlib import closing
from typing import Any

from tokenless.errors import InvalidInputError
from tokenless.settings import Settings, Warn
from tokenless.stats.local import LocalStats
from tokenless.stats.queries import Query
from tokenless.stats.reports import Report


def local(settings: Settings) -> Settings:
    """`settings` without the report service."""
    return settings._replace(suite=settings.suite._replace(report_url=""))


def ask(settings: Settings, warn: Warn, query: Query, *, context: int = 3, raw: bool = False) -> Any:
    """See `LocalStats.answer`. The service has no text, so its diffs are figures alone."""
    if settings.suite.report_url:
        from tokenless.suite import report

        return report.ask(settings.suite, query)
    with closing(LocalStats(settings, warn)) as stats:
        return stats.answer(query, context=context, raw=raw)


def show(settings: Settings, warn: Warn, record_id: int, *, raw: bool) -> Report:
    """See `LocalStats.show`. The service numbers records its own way, so its id would name some other text here."""
    if settings.suite.report_url:
        raise InvalidInputError(
            "the report service holds no text; list and show this host's own records with --local (SDK: data_dir)"
        )
    with closing(LocalStats(settings, warn)) as stats:
        return stats.show(record_id, raw=raw)
