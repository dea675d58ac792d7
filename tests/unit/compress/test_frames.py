import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.frames import fold_frames

LANGUAGES = {
    "python": (
        '  File "/app/shop/cart.py", line {0}, in add\n    save(item)',
        '  File "/venv/lib/python3.12/site-packages/flask/app.py", line {0}, in run\n    go()\n    ^^^^',
        "flask",
    ),
    "pytest": ("shop/cart.py:{0}: in add\n    save()", "/usr/lib/python3.12/json/a.py:{0}: in f\n    g()", "python"),
    "node": ("    at add (/app/cart.js:{0}:3)", "    at next (/app/node_modules/express/a.js:{0}:9)", "express"),
    "java": ("\tat com.shop.Cart.add(Cart.java:{0})", "\tat org.junit.Runner.run(Runner.java:{0})", "junit"),
    "dotnet": ("   at Shop.Cart.Add() in /app/Cart.cs:line {0}", "   at System.Threading.Task.Run{0}()", "System"),
    "ruby": ("\tfrom cart.rb:{0}:in 'add'", "\tfrom /var/lib/gems/3.1.0/gems/rack/a.rb:{0}:in `call'", "rack"),
    "php": ("#1 /app/Cart.php({0}): add()", "#2 /app/vendor/laravel/Kernel.php({0}): handle()", "laravel"),
    "go": (
        "shop.Add(0x1)\n\t/app/cart.go:{0} +0x1d",
        "net/http.serve(0x2)\n\t/usr/local/go/src/net/http/server.go:{0} +0x2f",
        "net",
    ),
    "rust": (
        "   1: shop::add\n             at ./src/cart.rs:{0}:5",
        "   2: core::ops::call\n             at /rustc/abc/library/core/ops.rs:{0}:5",
        "core",
    ),
}


def fold(*parts):
    return "\n".join(fold_frames("\n".join(parts).split("\n")))


@pytest.mark.parametrize("language", LANGUAGES)
def test_library_frames_between_own_ones_are_counted_and_named(language):
    own, library, name = LANGUAGES[language]
    view = fold("Boom", own.format(1), *map(library.format, range(10, 17)), own.format(2), "done")
    before, after = re.split(rf"\n\s*\[7 library frames omitted: {name}\]\n", view)
    assert (before, after) == ("Boom\n" + own.format(1), own.format(2) + "\ndone")


@pytest.mark.parametrize("language", LANGUAGES)
def test_recursion_is_said_once_with_its_count(language):
    own = LANGUAGES[language][0]
    cycle = [own.format(1), own.format(2)]
    view = fold(*cycle * 50, own.format(3))
    assert re.split(r"\n\s*\[previous 2 frames repeated 49 more times\]\n", view) == ["\n".join(cycle), own.format(3)]


@pytest.mark.parametrize("language", ["python", "node"])
def test_the_frame_that_raised_and_the_call_into_the_library_stay(language):
    own, library, _ = LANGUAGES[language]
    inwards = [own.format(1), *map(library.format, range(10, 17))]
    view = fold(*(inwards if language == "python" else inwards[::-1]))
    assert [frame in view for frame in inwards] == [True, True, False, False, False, False, False, True]


def test_a_trace_wholly_inside_libraries_keeps_its_innermost_frames():
    frames = [LANGUAGES["node"][1].format(n) for n in range(10)]
    assert fold(*frames).split("\n") == [*frames[:4], "    [6 library frames omitted: express]"]


@given(st.lists(st.tuples(st.sampled_from(["own", "library", "text"]), st.integers(0, 2)), max_size=60))
def test_every_frame_is_shown_or_counted_and_other_lines_are_untouched(plan):
    own, library, _ = LANGUAGES["java"]
    lines = [{"own": own, "library": library, "text": "Caused by: {0}"}[kind].format(n) for kind, n in plan]
    view = fold_frames(lines)
    text = "\n".join(view)
    counted = sum(map(int, re.findall(r"(\d+) library frame", text)))
    counted += sum(int(size or 1) * int(more) for size, more in re.findall(r"previous (\d*) ?\w+ repeated (\d+)", text))
    assert counted + sum(not line.startswith("\t[") for line in view) == len(lines)
    assert [line for line in view if line[0] == "C"] == [line for line in lines if line[0] == "C"]


def jvm(*classes):
    return [f"\tat {name}.run(A.java:{line})" for line, name in enumerate(classes)]


@pytest.mark.parametrize("project", ["org.apache.kafka", "org.springframework", "io.netty"])
def test_a_well_known_project_is_the_users_own_when_its_test_is_running(project):
    own = jvm(*(f"{project}.log.Step{n}" for n in range(6)), f"{project}.log.SegmentTest")
    runner = jvm(*["org.apache.maven.surefire.Booter"] * 3)
    assert fold(*own, *runner).split("\n") == [*own, "\t[3 library frames omitted: apache.maven]"]


def test_a_foundations_project_is_a_library_only_beside_code_of_the_users_own():
    hosted = jvm(*(f"org.apache.kafka.log.Step{n}" for n in range(8)))
    assert fold(*hosted).split("\n") == hosted
    assert "[8 library frames omitted: apache.kafka]" in fold(*jvm("com.shop.Cart"), *hosted)


@pytest.mark.parametrize(
    ("frame", "shown"),
    [
        ("    #{0} 0x55aa0{0} in step{0}() /app/a.cpp:{0}", "    #1 step1() /app/a.cpp:1"),
        ("==7==    by 0x10AB{0}: step{0} (a.c:{0})", "==7==    by step1 (a.c:1)"),
    ],
)
def test_a_native_frame_with_a_source_line_loses_its_address(frame, shown):
    unplaced = "    #9 0x55aa99 in _start (/app/shop+0x2370)"
    folded = fold_frames([*map(frame.format, range(8)), unplaced])
    assert folded[1] == shown
    assert folded[-2:] == [unplaced, "[8 addresses of frames omitted]"]


def test_a_debuggers_locals_go_with_a_library_frame_and_stay_with_the_users():
    own = ["#0  add (n=1) at cart.c:6", "        total = 0"]
    library = ["#1  0x7f01 in start_thread () at ./nptl/create.c:4", "        pd = 0x0"]
    library += ["#2  0x7f02 in clone3 () at ../sysdeps/clone3.S:8", "No locals."]
    assert fold_frames(own + library) == [*own, "[2 library frames omitted: nptl, sysdeps]"]
