"""The code that the tour shows is the code that runs, in both languages."""

import re
from pathlib import Path

import pytest
from measuring import frames_run

import tinygrad_fr as tg

PACKAGE = Path(tg.__file__).parent
DOCS = Path(__file__).parents[2] / "docs"
TOURS = ["tour.md", "tour.fr.md"]
every_tour = pytest.mark.parametrize("tour", TOURS)


def blocks(tour, language):
    """A ``python`` block is an example to run, and a ``py`` block is an excerpt."""
    text = (DOCS / tour).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def files_linked(tour):
    return set(re.findall(r"\]\(\.\./tinygrad_fr/(.*?)\)", (DOCS / tour).read_text("utf-8")))


def names_of(files):
    return {file.relative_to(PACKAGE).as_posix() for file in files if PACKAGE in file.parents}


def files_run():
    x, w = tg.tensor([1.0, 2.0, 3.0]), tg.tensor([0.5, -1.0, 2.0], requires_grad=True)
    frames = frames_run(lambda: ((x * w).sum().backward(), w.grad))
    return names_of(Path(code.co_filename) for code in frames)


def unindented(text):
    return "".join(f"\n{line.strip()}\n" for line in text.splitlines())


@every_tour
def test_each_excerpt_is_in_the_file_that_it_names(tour):
    excerpts, run = blocks(tour, "py"), files_run()
    assert excerpts
    for excerpt in excerpts:
        heading, _, code = excerpt.partition("\n")
        name = heading.removeprefix("# ")
        assert name in run
        rest = unindented((PACKAGE / name).read_text("utf-8"))
        for stretch in unindented(code).split("\n...\n"):
            _, found, rest = rest.partition(stretch)
            assert found, f"{tour} quotes lines that {name} lacks, or has elsewhere:{stretch}"


@every_tour
def test_each_file_that_runs_is_named(tour):
    assert files_run() <= files_linked(tour)


@every_tour
def test_each_promise_is_named(tour):
    assert names_of(PACKAGE.glob("promises/[!_]*.py")) <= files_linked(tour)


@every_tour
def test_examples_print_what_their_comments_say(tour, capsys):
    program = "".join(blocks(tour, "python"))
    exec(program, {})
    promised = re.findall(r"^print\(.*\)  # (.*)", program, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised


@pytest.mark.parametrize("language", ["py", "python"])
def test_both_tours_show_the_same_code(language):
    english, french = (blocks(tour, language) for tour in TOURS)
    assert english == french
