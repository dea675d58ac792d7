"""Views that claim to lose nothing decode to the data they were made from."""

import csv
import io
import json
from xml.etree import ElementTree

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from support.record_views import comparable, decode, decode_text
from tokenless.compress import jsontext
from tokenless.compress.kinds import delimited, fixed_width, json_document, json_lines, xml
from tokenless.compress.kinds import yaml as yaml_kind
from tokenless.compress.view import Output

LOOKALIKES = [
    *("", "-", "null", "007", "1.10", "true", "a b", "a=b", "#", "# a=1", "${a}", "$", "{", "]", "[]", "`", '"', "\\"),
    *("3 rows", "all:", "columns:", "(json)", "(key)", "[0]", "a.b", "\n", "é", '{"a":1}', '{"a": [1, 2]}', '{"a'),
    *("[2 rows omitted]", "https://example.org/a/long/enough/path/to/be/worth/folding", "x, with y:"),
    *("NaN", "(same as a)", "(same"),
]
texts = st.sampled_from(LOOKALIKES) | st.text(max_size=5)
keys = st.sampled_from("abcd") | st.sampled_from(LOOKALIKES)
numbers = st.sampled_from(["0", "-0", "1", "1.10", "1e400", "123456789012345678901234567890"]).map(jsontext.Number)
scalars = st.none() | st.booleans() | numbers | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.lists(st.tuples(keys, inner), max_size=3).map(jsontext.members),
    max_leaves=6,
)


@st.composite
def records(draw, leaves=values):
    """Records of one rough shape, whose fields are constant, usual, copied, templated, nested, odd or absent."""
    rng = draw(st.randoms(use_true_random=True))
    pool, names = draw(st.lists(leaves, min_size=3, max_size=6)), draw(st.lists(keys, min_size=5, max_size=5))

    def field(depth):
        own, run = rng.sample(pool, rng.randint(1, 3)), rng.randint(1, 6)
        inner = shape(depth + 1) if depth < 3 else None
        makers = [
            lambda at: own[0],
            lambda at: own[0] if rng.random() < 0.8 else rng.choice(own),
            lambda at: own[at // run % len(own)],
            lambda at: f"item-{at}",
            lambda at: f"a value that is long enough to be looked up, number {at % run}",
            lambda at: f"{own[0]}/a/collection/of/items/item-{at}{own[-1]}",
        ]
        nested = [inner, inner, lambda at: [inner(at + k) for k in range(rng.randint(0, run))]]
        nested += [lambda at: [inner(at)], lambda at: jsontext.dumps(inner(at))]
        make, odd = rng.choice(makers + nested * bool(inner)), rng.choice([0, 0, 0.2])
        return lambda at: rng.choice(pool) if rng.random() < odd else make(at)

    def shape(depth):
        fields = [(name, field(depth), rng.choice([0, 0, 0.3])) for name in rng.sample(names, rng.randint(1, 5))]
        return lambda at: {name: make(at) for name, make, gaps in fields if rng.random() >= gaps}

    make = shape(rng.randint(1, 3))
    return [make(at) for at in range(rng.randint(2, 14))]


def fold(kind, text):
    draft = kind.draft(Output(text, may_omit=False))
    assert draft.lossless
    return draft.text


@settings(max_examples=300)
@given(records(), st.sampled_from(["array", "member", "map", "rows"]))
def test_json_decodes_to_the_same_data(items, form):
    document = {
        "array": items,
        "member": {"items": items, "again": items, "last": items[-1]},
        "map": {f"k{at}": item for at, item in enumerate(items)},
        "rows": [[*item.values(), *"abcde"][:5] for item in items],
    }[form]
    assert comparable(decode(fold(json_document, jsontext.dumps(document)))) == comparable(document)


@given(records())
def test_a_view_that_was_free_to_omit_and_claims_it_did_not_decodes_too(items):
    draft = json_document.draft(Output(jsontext.dumps(items)))
    assert not draft.lossless or comparable(decode(draft.text)) == comparable(items)


@given(records())
def test_json_lines_decode_to_the_same_records(items):
    text = "".join(jsontext.dumps(item) + "\n" for item in items)
    assert comparable(decode(fold(json_lines, text))) == comparable(items)


@settings(max_examples=40)
@given(records(st.none() | st.booleans() | st.integers() | texts))
def test_yaml_decodes_to_the_same_data(items):
    text = json.dumps(items, ensure_ascii=False)
    view = fold(yaml_kind, yaml.safe_dump(json.loads(text)))
    assert comparable(decode(view)) == comparable(jsontext.loads(text))


def printable(text):
    return text.isprintable() and text[:1] not in ("{", "[")


@given(st.lists(st.tuples(st.sampled_from("aab"), *[st.sampled_from(LOOKALIKES).filter(printable)] * 2), min_size=1))
def test_xml_decodes_to_the_same_elements_in_the_same_order(children):
    root = ElementTree.Element("root")
    for tag, attribute, text in children:
        ElementTree.SubElement(ElementTree.SubElement(root, tag, id=attribute), "text").text = text

    def written(value):
        return value if isinstance(value, str) else jsontext.dumps(value)

    decoded = decode(xml.draft(Output(ElementTree.tostring(root, "unicode"), may_omit=False, command="curl")).text)[
        "root"
    ]
    runs = [(str(tag), run if isinstance(run, list) else [run]) for tag, run in decoded.items()]
    assert [(tag, written(one["@id"]), written(one["text"])) for tag, run in runs for one in run] == children


def tables(cells):
    return st.lists(cells, min_size=1, max_size=4).flatmap(
        lambda pool: st.lists(st.tuples(*[st.sampled_from(pool) | cells] * 3), min_size=8, max_size=20)
    )


@given(tables(st.sampled_from(LOOKALIKES)), st.sampled_from(",;\t"))
def test_csv_decodes_to_the_same_cells(rows, separator):
    rows = [["id", "long name", "c", "d"], *([f"row-{at}", *row] for at, row in enumerate(rows))]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
    assert decode_text(fold(delimited, file.getvalue())) == [[dict(zip(rows[0], row, strict=True)) for row in rows[1:]]]


@given(tables(st.sampled_from(LOOKALIKES).filter(str.isprintable)), st.sampled_from(["   ", " | "]))
def test_a_drawn_table_decodes_to_the_same_cells(rows, gutter):
    rows = [["NAME", "AGE", "NODE", "NOTE"], *([f"row-{at}", *row] for at, row in enumerate(rows))]
    lines = [gutter.join(cell.ljust(60) for cell in row) for row in rows]
    if "|" in gutter:
        lines.insert(1, "-+-".join(["-" * 60] * 4))
    view = fold(fixed_width, "\n".join([*lines, "", "all done", ""]))
    assert decode_text(view) == [[dict(zip(rows[0], row, strict=True)) for row in rows[1:]], "", "all done"]
