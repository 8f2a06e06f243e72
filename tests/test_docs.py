"""The manual's examples print what the manual says they do.

The `console` blocks of a page run in order, in one folder, in which jobs/, tests/ and build/ are the
project's. A line that begins with `$ ` is a command, and the lines below it are its standard output and its
error message, if any. `$ cat FILE`, for a file that is not there, makes that file. Other blocks are not run.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from conftest import BUILD, HAS_MPI4PY, SOURCE, launcher, run, write


def examples(page):
    for block in re.findall(r"^```console\n(.*?)^```$", page.read_text(), re.M | re.S):
        assert block.startswith("$ "), f"{page.name}: a console block must begin with a command"
        yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


PAGES = [
    page for page in [*SOURCE.glob("README.md"), *sorted(SOURCE.glob("docs/*.md"))] if list(examples(page))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page):
    if page.name == "python.md" and not HAS_MPI4PY:
        pytest.skip("needs the Python package, and an mpi4py for this build's MPI")
    for folder in "jobs", "tests":
        Path(folder).symlink_to(SOURCE / folder)
    Path("build").symlink_to(BUILD)
    for command, shown in examples(page):
        shows_file = re.fullmatch(r"cat ([\w./=-]+)", command)
        if shows_file and not Path(shows_file[1]).exists():
            write(shows_file[1], shown)
            continue
        command = re.sub(r"mpirun -np (\d+)", lambda found: shlex.join(launcher(int(found[1]))), command)
        command = command.replace("python3 ", f"env PYTHONPATH={BUILD}/python {sys.executable} -B ")
        result = run(["bash", "-c", command], status=None, env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
        assert result.out + (result.error + "\n" if result.status else "") == shown, command


@pytest.mark.parametrize("job", "sales sql join aggregate wordcount topn stream convert generate".split())
def test_every_job_has_a_page_with_examples(job):
    assert any(f"mpjoin {job} " in command for command, _ in examples(SOURCE / f"docs/{job}.md"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


def test_the_changelog_begins_with_this_version(mpjoin):
    newest = re.search(r"^## (\d\S+)", (SOURCE / "CHANGELOG.md").read_text(), re.M)[1]
    assert mpjoin("--version").out == f"mpjoin {newest}\n"


def test_the_manual_lists_the_tables_of_functions(mpjoin):
    """The hint is made from those tables."""
    hint = mpjoin("convert", write("t.csv", "x\n1\n"), "--select", "nothing(x)", status=2).err
    known = set(re.findall(r"\w+", hint.split("The functions are")[1])) - {"and"}
    pages = "".join((SOURCE / f"docs/{page}.md").read_text() for page in ("expressions", "functions"))
    tables = "".join(re.findall(r"^\| function \| value \|\n((?:\|.*\n)+)", pages, re.M))
    first_cells = re.findall(r"^\| (.*?) \|", tables, re.M)
    assert known == {name for cell in first_cells for name in re.findall(r"`(\w+)[(`]", cell)}
