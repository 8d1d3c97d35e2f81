"""Follows the tutorial and the recipes as a reader would, and holds the pages to what is printed.

A `yaml` block is a file, named by the comment in its first line. In a `console` block, `$ ` starts a command,
and the lines under it must be in its output, whole and one after another. `...` stands for any lines, or at a
line's end for the rest of it. A command must exit 0, unless `$ echo $?` follows with another code.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CUT = "..."

# What may differ from one run to the next. A revision's number is not among it.
VARYING = {
    "<date>": r"(\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} \d\d )\d\d:\d\d(:\d\dZ?)?",
    "<duration>": r"(?<=\()(\d+m \d\ds|\d+s)",
    "<balancer>": r"-\w+-\d+(?=\.[\w-]+\.elb\.)",
    "<id>": r"\b[0-9a-f]{8,}\b",
}


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    shown: list[str]
    exit_code: int = 0


@dataclass
class Reader:
    """Someone with an empty folder, and ecsmith on their path."""

    folder: Path
    programs: Path

    def follow(self, step: File | Command) -> None:
        if isinstance(step, File):
            (self.folder / step.name).write_text(step.text, encoding="utf-8")
            return
        result = subprocess.run(
            ["sh", "-c", step.line],
            cwd=self.folder,
            env={**os.environ, "PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=60,
        )
        printed = f"`{step.line}` printed:\n{result.stdout}"
        assert result.returncode == step.exit_code, printed
        assert is_excerpt(step.shown, result.stdout), "\n".join([printed, "The page shows:", *step.shown])


def without_times_and_ids(text: str) -> str:
    for mark, pattern in VARYING.items():
        text = re.sub(pattern, mark, text)
    return text


def is_excerpt(shown: list[str], printed: str) -> bool:
    def pattern(line: str) -> str:
        if line == CUT:
            return r"(?:.*\n)*?"
        rest = ".*" if line.endswith(CUT) else ""
        return re.escape(without_times_and_ids(line.removesuffix(CUT))) + rest + r"\n"

    excerpt = "^" + "".join(map(pattern, shown))
    return re.search(excerpt, without_times_and_ids(printed), re.MULTILINE) is not None


def commands(block: str) -> list[Command]:
    before, *entries = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert not before, f"output with no command: {before}"
    found: list[Command] = []
    for entry in entries:
        line, *shown = entry.splitlines()
        if line == "echo $?":
            (found[-1].exit_code,) = map(int, shown)
        else:
            found.append(Command(line, shown))
    return found


def steps(page: str) -> Iterator[File | Command]:
    for language, block in BLOCK.findall(page):
        if language == "console":
            yield from commands(block)
        else:
            name = re.match(r"# (\w+\.yaml)\n", block)
            assert name, f"neither a session nor a named file:\n{block}"
            yield File(name[1], block)


def recipes() -> dict[str, str]:
    _, *sections = (DOCS / "recipes.md").read_text(encoding="utf-8").split("\n## ")
    assert sections
    return {section.partition("\n")[0]: section for section in sections}


@pytest.fixture
def reader(ecsmith_bin: Path, tmp_path: Path) -> Reader:
    folder, programs = tmp_path / "empty", tmp_path / "bin"
    folder.mkdir()
    programs.mkdir()
    (programs / "ecsmith").symlink_to(ecsmith_bin.resolve())
    return Reader(folder, programs)


def test_the_tutorial_shows_what_is_printed(reader: Reader) -> None:
    tutorial = list(steps((DOCS / "tutorial.md").read_text(encoding="utf-8")))
    assert tutorial
    for step in tutorial:
        assert isinstance(step, File) or step.shown, f"no output is shown for `{step.line}`"
        reader.follow(step)


@pytest.mark.parametrize("title", recipes())
def test_a_recipe_is_valid_and_shows_what_is_printed(reader: Reader, title: str) -> None:
    recipe = list(steps(recipes()[title]))
    manifests = [step.name for step in recipe if isinstance(step, File) and step.name != "world.yaml"]
    assert manifests
    for step in recipe:
        reader.follow(step)
    # This comes last, since a recipe's commands may make the folders that its manifest builds from.
    for name in manifests:
        reader.follow(Command(f"ecsmith check -m {name}", [f"{name} is valid."]))


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        (["web is up (9s)", "  web:2 serves"], True),
        (["web is...", CUT, "done"], True),
        (["  web:3 serves"], False),
        (["web is up"], False),
        (["web is up (1m 02s)", "done"], False),
        (["done", CUT, "  web:2 serves"], False),
    ],
)
def test_an_excerpt_may_differ_only_by_cuts_times_and_ids(shown: list[str], matches: bool) -> None:
    assert is_excerpt(shown, "plan\nweb is up (1m 02s)\n  web:2 serves\ndone\n") == matches
