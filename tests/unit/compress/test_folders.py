from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.kinds import folders
from tokenless.compress.view import Output

TREES = st.recursive(st.none(), lambda inner: st.dictionaries(st.sampled_from(["a", "b.py", "c-d"]), inner))


def blocks(tree, path):
    yield "\n".join([f"{path}:", *tree])
    for name, inner in tree.items():
        if inner is not None:
            yield from blocks(inner, f"{path}/{name}")


@given(TREES.filter(bool))
def test_the_view_reads_back_as_the_same_tree(tree):
    stack = [root := {}]
    for line in folders.draft(Output("\n\n".join(blocks(tree, ".")) + "\n")).text.split("\n")[1:]:
        label, *names = line.split()
        del stack[len(line) - len(line.lstrip()) + 1 :]
        stack.append(stack[-1].setdefault(label.removesuffix("/:"), dict.fromkeys(names)))
    assert root == {".": tree}


def test_a_block_with_a_space_in_a_name_stays_as_it_is():
    odd = "./docs:\nmy notes.txt\nold"
    output = Output("\n\n".join([".:\ndocs", odd, *(f"./docs/old/{n}:\na.md\nb.md" for n in range(5))]))
    assert folders.recognises(output)
    assert f"\n\n{odd}\n\n./docs/old/0/: a.md b.md\n" in folders.draft(output).text
