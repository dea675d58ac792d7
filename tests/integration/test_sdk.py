import asyncio
import json
import subprocess
import sys

import pytest

import tokenless as t
from support.samples import INTEGERS, PYTEST_FAILURE

WHO = t.Attribution("agent", "session", "call-1")
TOOL = t.RecoveryMethod.tool("fetch_original")


def result_of(content):
    can = t.PostToolCapabilities(replace_output=True, recovery=TOOL, replace_with_text=True)
    return t.PostToolRequest(
        t.ResultKind.TOOL,
        "run_tests",
        content,
        t.ToolResultStatus.ERROR,
        t.ContentOrigin.COMMAND_OUTPUT,
        t.OutputOptimization.NONE,
        can,
        WHO,
    )


def test_the_lifecycle_compresses_authorises_retrieves_and_counts(tmp_path):
    sdk = t.TokenlessSdk(t.TokenlessConfig(data_dir=tmp_path / "data"))

    async def turn():
        shown = await sdk.post_tool(result_of(PYTEST_FAILURE))
        assert shown.disposition == t.Disposition.APPLIED
        with pytest.raises(t.TokenlessError, match="not authorized"):
            await sdk.retrieve(t.RetrieveRequest(shown.stash_keys[0], frozenset(), WHO))
        can = t.BeforeModelCapabilities(replace_tools=True, recovery=TOOL)
        visible = await sdk.before_model(t.BeforeModelRequest((), [{"content": shown.output}], can, WHO))
        return await sdk.retrieve(t.RetrieveRequest(shown.stash_keys[0], visible.visible_markers, WHO))

    assert asyncio.run(turn()).payload == PYTEST_FAILURE
    assert sdk.stats.summary().total.records == 1


def test_concurrent_calls_are_all_recorded():
    sdk = t.TokenlessSdk()

    async def burst():
        return await asyncio.gather(*(sdk.post_tool(result_of(f"{PYTEST_FAILURE}run {n}\n")) for n in range(20)))

    assert len({response.stash_keys for response in asyncio.run(burst())}) == 20
    assert sdk.stats.summary().total.records == 20


def test_without_the_stash_nothing_is_cut_unless_the_caller_accepts_the_loss():
    with t.TokenlessRuntime() as runtime:
        careful = runtime.compress_response(INTEGERS, truncate_arrays_at=3, stash_enabled=False)
        lossy = runtime.compress_response(INTEGERS, truncate_arrays_at=3, stash_enabled=False, require_reversible=False)
    assert json.loads(careful.output) == json.loads(INTEGERS)
    assert (careful.unrecoverable_truncations, lossy.unrecoverable_truncations) == (0, 1)


def test_a_dry_run_gives_the_original_and_the_prediction():
    with t.TokenlessRuntime(compression_enabled=False) as runtime:
        result = runtime.compress_response(INTEGERS)
    assert (result.output, result.applied, result.disposition) == (INTEGERS, False, "dry_run")
    assert len(result.compressed_output) < len(INTEGERS)


def test_a_kind_can_be_switched_off():
    matches = "".join(f"src/billing/invoices/totals.py:{n}:    total += line_{n}\n" for n in range(1, 40))
    assert t.TokenlessRuntime().filter(matches).applied
    assert t.TokenlessRuntime(search_path_sharing_enabled=False).filter(matches).output == matches


def test_invalid_json_is_an_error_that_names_the_cause():
    with pytest.raises(t.TokenlessError, match="line 1 column 2"):
        t.TokenlessRuntime().compress_toon("{")


def test_every_public_name_resolves():
    assert all(getattr(t, name) for name in t.__all__)


def test_importing_the_package_loads_nothing_else():
    code = "import sys, tokenless; print([name for name in sys.modules if name.startswith('tokenless.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("face", [t.TokenlessRuntime, t.TokenlessStats])
def test_a_bad_data_dir_is_an_error_of_ours_that_names_it(face):
    with pytest.raises(t.InvalidInputError, match="'relative' must be absolute"):
        face("relative")
