"""`tokenless replay`."""

from argparse import ArgumentParser, Namespace

from tokenless import settings
from tokenless.errors import InvalidInputError
from tokenless.replay import estimate, render
from tokenless.stats.render import as_json
from tokenless_cli.console import Console
from tokenless_cli.progress import progress


def configure(parser: ArgumentParser) -> None:
    places = "a transcript, or a folder of them (default: where Claude Code and Codex keep theirs)"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=places)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace, console: Console) -> None:
    paths = [console.cwd / name for name in args.paths]
    if wrong := next((path for path in paths if not (path.is_file() or path.is_dir())), None):
        raise InvalidInputError(f"{str(wrong)!r} is neither a file nor a folder")
    places = paths or estimate.usual_places(console.env)
    if not (files := estimate.find(places)):
        raise InvalidInputError(f"no transcript (*.jsonl) is in {', '.join(map(str, places))}; name a file or folder")
    chosen = settings.load(console.warn, console.env)
    with progress(console, sum(file.stat().st_size for file in files)) as bar:
        replay = estimate.Replay(chosen, lambda warning: bar.say(f"tokenless: {warning}"))
        for file in files:
            replay.read(file, bar.advance)
    console.write((as_json if args.json else render.text)(replay.report()))
