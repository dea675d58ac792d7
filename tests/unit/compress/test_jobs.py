from tokenless.compress.kinds import jobs
from tokenless.compress.view import Output

WORDS = ["resolving the lock file", "fetching sources", "unpacking", "generating bindings for the host", "linking"]
STEPS = [f"{word} {'x' * n}" for n in range(4) for word in WORDS]


def interleaved(*tags):
    return "".join(f"{tag} {step}\n" for step in STEPS for tag in tags)


def test_a_job_is_shown_by_how_it_differs_from_the_longest():
    output = Output(interleaved("[linux]", "[macos]") + "[linux] ok\n[macos] error: no linker\n")
    assert jobs.recognises(output)
    ending = jobs.draft(output).text.partition("[macos]:\n")[2].split("\n")
    assert ending == [STEPS[0], "[18 lines as in [linux]]", STEPS[-1], "error: no linker"]


def test_the_order_of_lines_is_kept_where_nothing_can_be_retrieved():
    assert jobs.draft(Output(interleaved("web-1 |", "db-1  |"), may_omit=False)) is None


def test_levels_and_table_rows_are_not_jobs():
    assert not jobs.recognises(Output(interleaved("[INFO]", "[WARNING]")))
    assert not jobs.recognises(Output(interleaved("web | 80 |", "db | 5432 |")))
