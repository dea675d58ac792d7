"""Finds transcripts, replays them, and adds up the estimate."""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

import zstandard

from tokenless.context.request import Json
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.prices import Prices
from tokenless.errors import InvalidInputError
from tokenless.hosts import claude_code
from tokenless.hosts.results import home
from tokenless.replay.billing import Charge, charges
from tokenless.replay.transcripts import Compaction, Reader, Request, Result
from tokenless.replay.views import Saving, Viewer
from tokenless.runtime import MAX_INPUT_BYTES
from tokenless.settings import Settings, Warn

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def usual_places(env: Mapping[str, str]) -> list[Path]:
    """The folders in which Claude Code and Codex keep transcripts."""
    codex = Path(env.get("CODEX_HOME") or home(env) / ".codex")
    return [claude_code.user_settings(env).with_name("projects"), codex / "sessions", codex / "archived_sessions"]


def find(paths: Sequence[Path]) -> list[Path]:
    """Each file once: those named, their subagents' transcripts, and all JSON Lines under the folders."""
    inside = (file for path in paths for pattern in ("*.jsonl", "*.jsonl.zst") for file in _beside(path).rglob(pattern))
    return sorted({file.resolve() for file in (*paths, *inside) if file.is_file()})


def _beside(path: Path) -> Path:
    return path if path.is_dir() else path.with_suffix("") / "subagents"


class Replay:
    """The estimate over the transcripts that it has read. What a fork or a copy repeats is counted once."""

    def __init__(self, settings: Settings, warn: Warn) -> None:
        self._warn = warn
        self._viewer, self._prices = Viewer(settings, warn), Prices(settings.prices)
        self._savings: dict[Hashable, Saving] = {}
        self._charges: dict[Hashable, Charge] = {}
        self._unlogged = Cost()
        self._transcripts = self._skipped_lines = self._unreadable_files = 0

    def read(self, file: Path, advance: Callable[[int], None]) -> None:
        """Take in a file, telling `advance` of the bytes as they are read."""
        try:
            steps = list(self._steps(file, advance))
        except (OSError, zstandard.ZstdError) as error:
            self._warn(f"cannot read {str(file)!r}: {getattr(error, 'strerror', error)}")
            self._unreadable_files += 1
            return
        self._transcripts += bool(steps)
        if Compaction(logged=False) in steps:
            self._unlogged = Cost.unknown("compaction_not_logged")
        for charge in charges(steps, self._prices):
            # A fork's copy of a reply may have its usage blanked.
            if (known := self._charges.get(charge.key)) is None or known.input_tokens is None:
                self._charges[charge.key] = charge

    def report(self) -> Json:
        """The estimate, as `--json` prints it. A figure that is not known is None."""
        if not self._transcripts:
            raise InvalidInputError("found no model request or tool result; transcripts are JSON Lines in UTF-8")
        savings, requests = self._savings.values(), self._charges.values()
        return {
            "estimate": True,
            "transcripts": self._transcripts,
            "skipped_lines": self._skipped_lines,
            "unreadable_files": self._unreadable_files,
            "tool_output": _output(savings),
            "input": _input(requests),
            "bill": _bill(requests, self._unlogged),
            "by_tool": _grouped(savings, lambda each: each.tool),
            "by_kind": _grouped(savings, lambda each: each.kind),
        }

    def _steps(self, file: Path, advance: Callable[[int], None]) -> Iterator[Request | Saving | Compaction]:
        reader, skipped = Reader(file.name), []
        for number, line in enumerate(_lines(file, advance), 1):
            try:
                steps = [] if line.isspace() else list(reader.read(json.loads(line)))
            except _MALFORMED:
                skipped.append(number)
                continue
            yield from (self._saving(step, file) if isinstance(step, Result) else step for step in steps)
        if skipped:
            self._skipped_lines += len(skipped)
            self._warn(f"{str(file)!r}: skipped {len(skipped)} torn or malformed line(s), from line {skipped[0]}")

    def _saving(self, result: Result, file: Path) -> Saving:
        if result.key not in self._savings:
            self._savings[result.key] = self._viewer.saving(result, file)
        return self._savings[result.key]


def _lines(file: Path, advance: Callable[[int], None]) -> Iterator[bytes]:
    """Codex packs its older transcripts. A line over the limit comes in pieces, none of which parses."""
    with file.open("rb") as raw:
        stream, told = io.BufferedReader(zstandard.open(raw)) if file.suffix == ".zst" else raw, 0
        while line := stream.readline(MAX_INPUT_BYTES):
            advance(raw.tell() - told)
            told = raw.tell()
            yield line


def _output(savings: Collection[Saving]) -> Json:
    tokens, saved = sum(each.tokens for each in savings), sum(each.saved for each in savings)
    return {
        "results": len(savings),
        "shortened": sum(each.saved > 0 for each in savings),
        "tokens": tokens,
        "saved_tokens": saved,
        "saved_percent": _percent(saved, tokens),
    }


def _grouped(savings: Collection[Saving], name_of: Callable[[Saving], str]) -> Json:
    groups = defaultdict(list)
    for each in savings:
        groups[name_of(each)].append(each)
    rows = {name: _output(group) for name, group in groups.items()}
    return dict(sorted(rows.items(), key=lambda row: (-row[1]["saved_tokens"], -row[1]["tokens"], row[0])))


def _input(requests: Collection[Charge]) -> Json:
    known = [each for each in requests if each.input_tokens]
    fields = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "saved_tokens")
    sums = {name: sum(getattr(each, name) for each in known) if known else None for name in fields}
    counts = {"requests": len(requests), "requests_without_usage": len(requests) - len(known)}
    return counts | sums | {"saved_percent": _percent(sums["saved_tokens"], sums["input_tokens"])}


def _bill(requests: Collection[Charge], unlogged: Cost) -> Json:
    """A share of a cost that is only partly known would be too high, so it is of the requests priced in full."""
    priced = [each for each in requests if each.cost.exact and each.lower_cost.exact]
    before, after = (sum((getattr(each, name) for each in priced), Cost()).amounts for name in ("cost", "lower_cost"))
    whole = sum((each.cost for each in requests), unlogged)
    return {
        "amounts": dict(whole.to_bill().amounts),
        "gaps": sorted(whole.gaps),
        "unpriced_requests": len(requests) - len(priced),
        "unpriced_models": sorted({each.model for each in requests if "price_unavailable" in each.cost.gaps}),
        "priced": {
            currency: {
                "cost": f"{amount.normalize():f}",
                "saved": f"{(amount - after[currency]).normalize():f}",
                "saved_percent": _percent(amount - after[currency], amount),
            }
            for currency, amount in sorted(before.items())
        },
    }


def _percent(part: int | Decimal | None, whole: int | Decimal | None) -> float | None:
    return float(part) / float(whole) * 100 if whole and part is not None else None
