"""Fixtures for the suite. Run it with `cargo xtask conformance`, which builds and installs what they need."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest

import isolation
import servers
from driver import Driver

isolation.enforce()


def _provided(variable: str) -> Path:
    if variable not in os.environ:
        raise pytest.UsageError(f"{variable} is not set: run the suite with `cargo xtask conformance`")
    return Path(os.environ[variable])


@cache
def _operations() -> list[tuple[str, str]]:
    with Driver(_provided("WIRE_DRIVER_BIN")) as driver:
        return [(service, operation) for service, operation in driver.ask("operations")]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """`operation` runs a test for each generated operation, and `any_operation` for one of each service."""
    if "operation" in metafunc.fixturenames:
        metafunc.parametrize(("service", "operation"), _operations())
    elif "any_operation" in metafunc.fixturenames:
        firsts = dict(reversed(_operations()))
        metafunc.parametrize(("service", "any_operation"), sorted(firsts.items()), ids=sorted(firsts))


@pytest.fixture(scope="session")
def ecsmith_bin() -> Path:
    return _provided("ECSMITH_BIN")


@pytest.fixture(scope="session")
def driver() -> Iterator[Driver]:
    with Driver(_provided("WIRE_DRIVER_BIN")) as running:
        yield running


@pytest.fixture(scope="session")
def moto_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[servers.Server]:
    with servers.moto(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture(scope="session")
def ministack_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[servers.Server]:
    with servers.ministack(tmp_path_factory.mktemp("ministack"), _provided("MINISTACK_BIN")) as server:
        yield server


@pytest.fixture
def moto(moto_server: servers.Server) -> servers.Server:
    """moto, with an empty account."""
    moto_server.reset()
    return moto_server


@pytest.fixture
def ministack(ministack_server: servers.Server) -> servers.Server:
    """ministack, with an empty account."""
    ministack_server.reset()
    return ministack_server
