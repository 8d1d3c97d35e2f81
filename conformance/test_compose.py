"""`import compose` against `docker compose config`. COMPOSE_PROJECTS names a folder of more projects."""

import os
import shutil
from pathlib import Path

import pytest

from compose_projects import Trial, write_project

COMPOSE = shutil.which("docker-compose")
MORE = sorted(Path(os.environ["COMPOSE_PROJECTS"]).iterdir()) if "COMPOSE_PROJECTS" in os.environ else []

pytestmark = pytest.mark.skipif(not COMPOSE, reason="needs docker-compose")


@pytest.mark.parametrize("seed", range(30))
def test_a_generated_project_renders_as_compose_resolves_it(ecsmith_bin, tmp_path, seed):
    write_project(tmp_path, seed)
    trial = Trial(ecsmith_bin, COMPOSE, tmp_path)
    assert list(trial.differences()) == []
    assert "hidden" not in trial.result["manifest"] + trial.said


@pytest.mark.parametrize("project", MORE, ids=[it.name for it in MORE])
def test_a_given_project_renders_as_compose_resolves_it(ecsmith_bin, tmp_path, project):
    assert (
        list(Trial(ecsmith_bin, COMPOSE, shutil.copytree(project, tmp_path / "project")).differences()) == []
    )
