import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from sentiq_trainer.cli import main as trainer
from sentiq_worker.cli import main as worker
from tests import toy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"trainer": trainer, "worker": worker}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line.strip() for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith(("trainer ", "worker "))]


@each_page
def test_commands_parse(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for program, name, *arguments in commands(page):
        assert PROGRAMS[program].commands[name].make_context(name, arguments).params


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or f"#-{anchor}\n" in linked.read_text().lower().replace(" ", "-"), anchor


def test_every_command_and_page_is_mentioned():
    text = "".join(page.read_text() for page in PAGES)
    names = [f"{program} {name}" for program, group in PROGRAMS.items() for name in group.commands]
    assert [name for name in names if name not in text] == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("name", ["README.md", "docs/models.md", "docs/topics.md", "docs/files.md"])
def test_commands_that_need_no_server_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for seed, file in enumerate(("reviews.csv", "more-reviews.csv")):
        toy.write(tmp_path / file, toy.reviews(120, seed))
    local = [command for command in commands(ROOT / name) if command[1] not in ("run", "enqueue", "status")]
    assert local
    for program, *arguments in local:
        result = CliRunner().invoke(PROGRAMS[program], arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", ["docs/models.md", "docs/topics.md"])
def test_the_python_examples_run(name):
    examples = blocks(ROOT / name, "python")
    assert examples
    for example in examples:
        assert "assert" in example
        exec(example, {})


def test_the_readme_shows_what_its_first_commands_print(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    (session,) = blocks(ROOT / "README.md", "console")
    runs = [run.strip().splitlines() for run in session.split("$ worker ")[1:]]
    assert len(runs) == 2
    for command, *shown in runs:
        printed = CliRunner().invoke(worker, shlex.split(command), catch_exceptions=False).stdout.splitlines()
        assert printed[: len(shown)] == shown


def test_the_files_that_the_architecture_names_exist():
    names = re.findall(
        r"`((?:classifier|db|worker|trainer|tests)/[\w/.]+)`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(names) > 20
    assert [name for name in names if not (ROOT / name).exists()] == []
