"""`tokenless efficiency study`: run paired trials of an agent, and report on them."""

from argparse import ArgumentParser, Namespace

from tokenless_cli.console import Console

_HELD_OUT = {"development": False, "held-out": True, "all": None}


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    flag = parser.add_argument
    flag("file", metavar="STUDY.toml", help="the agent, variants, cases and limits")
    flag("--split", choices=_HELD_OUT, default="development", help="the cases to run (default: %(default)s)")
    flag("-o", "--output", metavar="FOLDER", help="the results to start or resume (default: STUDY-results/SPLIT)")


def run(args: Namespace, console: Console) -> int:
    """Run or resume the study."""
    from tokenless_cli.study import definition, main  # the gateway is slow to import, and a report needs none

    file = console.cwd / args.file
    study = definition.load(file, _HELD_OUT[args.split])
    return main.run(study, console.cwd / (args.output or f"{file.stem}-results/{args.split}"), console)
