from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.efficiency import cost
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.prices import Billed, Prices
from tokenless.errors import InvalidInputError
from tokenless.v1.efficiency_pb2 import Usage

NOW = datetime.now(UTC)
CATALOG = """["My-Model-2.5"]
Currency = "cny"
input = 0.1
output = "0.3"
cache_write_12h = 7
tiers = [{ above = 100, input = 0.2 }]
"""


def usage(prompt, cached=0, output=0, **writes):
    counts = {"prompt_tokens": prompt, "cached_tokens": cached, "completion_tokens": output}
    by_ttl = {name.removeprefix("_"): count for name, count in writes.items()}
    return Usage(usage_object_reported=True, evidence="measured", cache_write_tokens=by_ttl, **counts)


def priced(model, used, prices=None, **options):
    return cost.of_usage(
        used, (prices or Prices()).quote(Billed(model, prompt_tokens=used.prompt_tokens, **options), NOW)
    )


@pytest.mark.parametrize(
    "model", ["claude-sonnet-4-5", "claude-opus-5-6", "gpt-5", "gemini-2.5-pro", "deepseek-v4-flash"]
)
@given(st.lists(st.integers(0, 150_000), min_size=5, max_size=5))
def test_costs_equal_those_of_genai_prices(model, counts):
    fresh, read, short, long, output = counts
    long *= model.startswith("claude")
    prompt = fresh + read + short + long
    theirs = genai_prices.Usage(
        input_tokens=prompt,
        cache_read_tokens=read,
        cache_write_tokens=short + long,
        cache_write_1h_tokens=long,
        output_tokens=output,
    )
    expected = genai_prices.calc_price(theirs, model, genai_request_timestamp=NOW).total_price
    assert priced(model, usage(prompt, read, output, _5m=short, _1h=long)) == Cost({"USD": expected})


def test_a_service_tier_has_its_own_rates_or_none():
    standard = priced("gpt-5", usage(1000)).amounts["USD"]
    assert priced("gpt-5", usage(1000), variant=(("service_tier", "flex"),)).amounts["USD"] == standard / 2
    assert str(priced("gpt-5", usage(1000), variant=(("service_tier", "scale"),))) == "unknown (price unavailable)"


def test_an_imported_quote_whose_peak_is_no_boolean_prices_nothing():
    price = Prices().quote(Billed("gpt-5"), NOW)
    price.ClearField("peak")
    assert cost.of_usage(usage(1000), price) == Cost.unknown("unsupported_peak_quote")


def test_what_has_no_rate_is_never_free():
    assert str(priced("no-such-model", usage(1000))) == "unknown (price unavailable)"
    assert str(priced("gpt-5", usage(1000), upstream="https://api.anthropic.com")) == "unknown (price unavailable)"
    assert str(priced("claude-sonnet-4-6", usage(1000, _12h=900))) == "at least 0.0003 USD (rate missing)"
    assert str(priced("gpt-5", usage(1000, None))) == "unknown (cache split missing or invalid)"


@pytest.mark.parametrize("saved", [CATALOG, "\ufeff" + CATALOG.replace("\n", "\r\n")])
def test_the_users_catalog_gives_exact_amounts_in_its_currency(tmp_path, saved):
    (path := tmp_path / "prices.toml").write_bytes(saved.encode())
    prices = Prices(path)
    assert priced("my-model-2.5", usage(100, output=1), prices) == Cost({"CNY": Decimal("0.0000103")})
    assert priced("my-model-2.5", usage(101, _12h=1), prices) == Cost({"CNY": Decimal("0.000027")})
    assert priced("my-model-2.5", usage(100, 50), prices).gaps == {"rate_missing"}
    both = priced("my-model-2.5", usage(100), prices) + priced("claude-sonnet-4-6", usage(1000), prices)
    assert str(both) == "0.00001 CNY + 0.003 USD"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.1", "-1", "`input` must be a number"),
        ("0.1", "nan", "`input` must be a number"),
        ("0.1", "1e999999", "`input` must be a number"),
        ("0.1", "0,1", "line 3"),
        ("output", "outptu", "`outptu` is not"),
        ('Currency = "cny"', "", "`currency`"),
        ('"My-Model-2.5"', "my-model-2.5", "in quotes"),
        ("above", "over", "needs `above`"),
    ],
)
def test_a_bad_catalog_is_refused_with_its_cause(tmp_path, old, new, cause):
    (path := tmp_path / "prices.toml").write_text(CATALOG.replace(old, new))
    with pytest.raises(InvalidInputError, match=cause):
        Prices(path)
