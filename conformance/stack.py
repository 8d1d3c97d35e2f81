"""Runs the ecsmith binary on one manifest, against one server."""

import json
import subprocess
from pathlib import Path
from typing import Any

from servers import Server

EXAMPLES = Path(__file__).parent.parent / "examples"

# Each change as `kind/name`, with the fields that it lists.
Changes = dict[str, set[str]]


class Stack:
    def __init__(
        self, binary: Path, server: Server, folder: Path, example: str | None, **variables: str
    ) -> None:
        self._binary, self._environment = binary, server.environment() | variables
        self._manifest = folder / "ecsmith.yaml"
        if example:
            self._manifest.write_text((EXAMPLES / example).read_text())

    def edit(self, old: str, new: str) -> None:
        text = self._manifest.read_text()
        assert text.count(old) == 1
        self._manifest.write_text(text.replace(old, new))

    def up(self) -> Changes:
        return _changes(self.run("up", "--yes", "--no-wait"))

    def plan(self) -> Changes:
        return _changes(self.run("plan"))

    def down(self) -> Changes:
        return _changes(self.run("down", "--yes", "--delete-data"))

    def run(self, *arguments: str) -> Any:
        done = subprocess.run(
            [self._binary, *arguments, "--json", "--timeout", "4m"],
            cwd=self._manifest.parent,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, f"ecsmith {arguments[0]} exited {done.returncode}:\n{done.stderr}"
        return json.loads(done.stdout)


def _changes(document: Any) -> Changes:
    return {
        f"{change['kind']}/{change['name']}": {field["path"] for field in change["fields"]}
        for change in document["changes"]
    }
