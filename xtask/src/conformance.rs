//! Runs and lints the Python suite in `conformance/`.

use std::env::consts::EXE_SUFFIX;

use anyhow::Result;

use crate::python::Venv;
use crate::workspace::{self, Workspace};

pub fn run(pytest_arguments: &[String]) -> Result<()> {
    let workspace = Workspace::locate()?;
    let venv = Venv::for_conformance(&workspace)?;
    let ministack = Venv::with_ministack(&workspace)?;
    // This selects the same features as `cargo test --workspace`, so the two share every dependency.
    let build = ["build", "--workspace", "--bin", "ecsmith", "--example", "wire_driver"];
    workspace::run(workspace::cargo(&workspace.root).args(build))?;
    let built = |path: &str| workspace.target.join(format!("debug/{path}{EXE_SUFFIX}"));
    workspace::run(
        venv.module("pytest")
            .args(pytest_arguments)
            .current_dir(workspace.root.join("conformance"))
            .env("ECSMITH_BIN", built("ecsmith"))
            .env("WIRE_DRIVER_BIN", built("examples/wire_driver"))
            .env("MINISTACK_BIN", ministack.program("ministack")),
    )
}

pub fn lint() -> Result<()> {
    let workspace = Workspace::locate()?;
    let venv = Venv::for_conformance(&workspace)?;
    let folder = workspace.root.join("conformance");
    let all = ["--config", "pyproject.toml", ".", "../scripts"];
    workspace::run(venv.module("ruff").arg("check").args(all).current_dir(&folder))?;
    workspace::run(venv.module("ruff").args(["format", "--check"]).args(all).current_dir(&folder))?;
    workspace::run(venv.module("mypy").current_dir(&folder))
}
