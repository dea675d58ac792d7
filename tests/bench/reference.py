"""Tokenless's reference workload: what each stage, and each stack of stages, saves on one response and one schema."""

import argparse
import json
import tempfile
from pathlib import Path

from support import generated
from tokenless import TokenlessRuntime
from tokenless.compress import jsontext, tokens, toon

STACKS = {
    # The stage that the response, and the one that the schema, has reached.
    "baseline": ("raw", "raw"),
    "response_only": ("compressed", "raw"),
    "toon_only": ("toon_only", "toon_only"),
    "schema_only": ("raw", "compressed"),
    "response_toon": ("compressed_toon", "raw"),
    "schema_response": ("compressed", "compressed"),
    "full_stack": ("compressed_toon", "compressed_toon"),
}


def fixtures(folder):
    if folder:
        return [(folder / name).read_text() for name in ("tool_response.json", "schema_search.json")]
    results = json.loads(generated.output("records", 18_000))
    logs = generated.output("log", 2_000).splitlines()
    return json.dumps({"status": "ok", "results": results, "logs": logs}), json.dumps(generated.tool())


def as_toon(text):
    """As in Tokenless's report, TOON is measured even where the product would decline it as no cheaper."""
    encoded = toon.encode(jsontext.loads(text))
    return encoded.text if encoded else text


def saving(before, after):
    return round(100 * (before - after) / before, 1)


def stages(text, compress):
    raw = jsontext.dumps(jsontext.loads(text))
    compressed = compress(raw).output
    texts = {"raw": raw, "compressed": compressed, "compressed_toon": as_toon(compressed), "toon_only": as_toon(raw)}
    size = {stage: len(text.encode()) for stage, text in texts.items()}
    cost = {stage: tokens.estimate_bytes(size[stage]) for stage in size}
    return {f"{stage}_tokens": cost[stage] for stage in cost} | {
        "raw_bytes": size["raw"],
        "compressed_bytes": size["compressed"],
        "toon_bytes": size["compressed_toon"],
        "savings_pct": saving(cost["raw"], cost["compressed"]),
        "savings_with_toon_pct": saving(cost["raw"], cost["compressed_toon"]),
        "toon_only_savings_pct": saving(cost["raw"], cost["toon_only"]),
    }


def report(folder):
    with tempfile.TemporaryDirectory() as data, TokenlessRuntime(data, compression_enabled=True) as runtime:
        response, schema = map(stages, fixtures(folder), (runtime.compress_response, runtime.compress_schema))
    costs = {name: response[f"{one}_tokens"] + schema[f"{other}_tokens"] for name, (one, other) in STACKS.items()}
    configs = [
        {"config": name, "tokens": cost, "savings_pct": saving(costs["baseline"], cost)} for name, cost in costs.items()
    ]
    return {
        "canonical": {"response": response, "schema": schema},
        "stacking": {"baseline_tokens": costs["baseline"], "configs": configs},
    }


def print_table(found):
    print(f"\n| Of {found['stacking']['baseline_tokens']:,} estimated tokens | Saved |\n|---|---|")
    for name, fields in found["canonical"].items():
        for field in ("savings_pct", "toon_only_savings_pct"):
            print(f"| `canonical.{name}.{field}` | {fields[field]}% |")
    for config in found["stacking"]["configs"][1:]:
        print(f"| `{config['config']}` | {config['savings_pct']}% |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds tool_response.json and schema_search.json")
    parser.add_argument("--json", action="store_true", help="print Tokenless's JSON fields instead of a table")
    args = parser.parse_args()
    if args.json:
        print(json.dumps(report(args.folder), indent=2))
    else:
        print_table(report(args.folder))
