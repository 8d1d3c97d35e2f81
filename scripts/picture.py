"""Draws docs/run.svg, the README's picture, from a real run in the sandbox.

It runs the binary in an 80-column pseudo-terminal, in a temporary folder. pyte plays the terminal, and Rich
writes what is left on its screen as SVG. From the repository's root, on Linux or macOS:

    cargo build
    python3 -m venv target/picture
    target/picture/bin/pip install pexpect==4.9.0 pyte==0.8.2 rich==15.0.0
    target/picture/bin/python scripts/picture.py target/debug/ecsmith
"""

import argparse
import io
import re
import shlex
import tempfile
from itertools import groupby
from pathlib import Path

import pexpect
import pyte
from pyte.screens import Char
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI
from rich.text import Text

PICTURE = Path(__file__).parent.parent / "docs" / "run.svg"
COLUMNS = 80
ROWS = 200  # Enough that nothing scrolls away.

MANIFEST = """\
name: hello
services:
  web: {image: "nginx:1.27", port: 80, http: {path: "/*", public: true}}
"""
SETUP = "up --sandbox --yes"
# Each command in the picture, with the exit code that it must have.
SHOWN = {"deploy web --tag 1.28 --sandbox": 0, "deploy web --tag sim-crash --sandbox": 1}


def run(binary: Path, arguments: str, folder: Path, exit_code: int) -> str:
    """Return all that the command writes to its terminal."""
    child = pexpect.spawn(
        str(binary),
        shlex.split(arguments),
        cwd=str(folder),
        env={"TERM": "xterm-256color", "LANG": "C.UTF-8"},
        dimensions=(ROWS, COLUMNS),
        encoding="utf-8",
    )
    written: str = child.read()
    child.wait()
    if child.exitstatus != exit_code:
        raise SystemExit(f"`ecsmith {arguments}` exited {child.exitstatus}, not {exit_code}:\n{written}")
    return written


def record(binary: Path) -> pyte.Screen:
    screen = pyte.Screen(COLUMNS, ROWS)
    terminal = pyte.Stream(screen)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ecsmith.yaml").write_text(MANIFEST, encoding="utf-8")
        run(binary, SETUP, folder, 0)
        for arguments, exit_code in SHOWN.items():
            terminal.feed(f"\x1b[1;36m$ ecsmith {arguments}\x1b[0m\r\n")
            terminal.feed(run(binary, arguments, folder, exit_code) + "\r\n")
    return screen


def style(cell: Char) -> Style:
    # pyte calls yellow brown, and gives a colour that has no name as hex digits.
    colour = cell.fg.replace("brown", "yellow").replace("bright", "bright_")
    if re.fullmatch(r"[0-9a-f]{6}", colour):
        colour = f"#{colour}"
    return Style(color=colour, bold=cell.bold, italic=cell.italics, underline=cell.underscore)


def draw(screen: pyte.Screen) -> str:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    last = max(row for row, line in enumerate(screen.display) if line.strip())
    for row in range(last + 1):
        cells = (screen.buffer[row][column] for column in range(COLUMNS))
        spans = [("".join(cell.data for cell in span), look) for look, span in groupby(cells, style)]
        line = Text.assemble(*spans)
        line.rstrip()
        console.print(line, no_wrap=True)
    svg = console.export_svg(title="ecsmith in its sandbox (simulated AWS)", theme=MONOKAI, unique_id="run")
    # Rich asks for a web font, which an image on GitHub may not fetch.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code", 'Menlo, "DejaVu Sans Mono", Consolas')


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw docs/run.svg from a run in the sandbox.")
    parser.add_argument("binary", type=Path, help="the ecsmith to run")
    PICTURE.write_text(draw(record(parser.parse_args().binary.resolve())), encoding="utf-8")


if __name__ == "__main__":
    main()
