//! Installs ecsmith as its users do, and runs each binary away from the checkout.
//!
//! Both installs start from the last commit. They are debug builds in the workspace's target folder, so
//! third-party crates are reused, while ecsmith's own are compiled afresh from the copied sources.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workspace::{self, Package, Workspace};

const PACKAGE: &str = "ecsmith";

pub fn run() -> Result<()> {
    let workspace = Workspace::locate()?;
    if !workspace::output(git(&workspace.root).args(["status", "--porcelain"]))?.is_empty() {
        eprintln!("Uncommitted changes are not part of this check");
    }
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    workspace::run(git(scratch).args(["clone", "--quiet"]).arg(&workspace.root).arg("clone"))?;

    try_out(&from_git(&workspace, scratch)?).context("the binary installed from Git does not work")?;
    try_out(&from_packages(&workspace, scratch)?)
        .context("the binary installed from packages does not work")?;
    eprintln!("Both installs work");
    Ok(())
}

fn from_git(workspace: &Workspace, scratch: &Path) -> Result<PathBuf> {
    let url = format!("file://{}", workspace.root.display());
    install(workspace, scratch, "from-git", &["--locked", "--git", &url, PACKAGE])
}

/// The libraries are on no registry yet, so each is patched in from its own unpacked `.crate` file.
fn from_packages(workspace: &Workspace, scratch: &Path) -> Result<PathBuf> {
    let is_published =
        |package: &&Package| package.publish.as_ref().is_none_or(|registries| !registries.is_empty());
    let (published, private): (Vec<_>, Vec<_>) = workspace.packages.iter().partition(is_published);

    // The install below builds these very archives, so verifying them too would only build them twice.
    let mut package = workspace::cargo(&scratch.join("clone"));
    package.args(["package", "--workspace", "--locked", "--no-verify", "--target-dir"]).arg(scratch);
    workspace::run(package.args(private.iter().map(|package| format!("--exclude={}", package.name))))?;

    let mut arguments = Vec::new();
    for Package { name, version, .. } in published {
        let archive = format!("package/{name}-{version}.crate");
        workspace::run(Command::new("tar").args(["-xmzf", &archive]).current_dir(scratch))?;
        let folder = scratch.join(format!("{name}-{version}"));
        arguments.push(match name.as_str() {
            PACKAGE => format!("--path={}", folder.display()),
            _ => format!("--config=patch.crates-io.{name}.path={}", serde_json::to_string(&folder)?),
        });
    }
    // With the packaged lock file, the third-party versions are the ones that the commit was tested with.
    arguments.push("--locked".to_owned());
    install(workspace, scratch, "from-packages", &arguments.iter().map(String::as_str).collect::<Vec<_>>())
}

fn install(workspace: &Workspace, scratch: &Path, name: &str, source: &[&str]) -> Result<PathBuf> {
    let root = scratch.join(name);
    let mut cargo = workspace::cargo(scratch);
    cargo.args(["install", "--debug"]).args(source).arg("--root").arg(&root);
    // The workspace's profile is not part of a package, and a different one would rebuild everything.
    workspace::run(cargo.arg("--target-dir").arg(&workspace.target).env("CARGO_PROFILE_DEV_DEBUG", "false"))?;
    Ok(root.join(format!("bin/{PACKAGE}{EXE_SUFFIX}")))
}

/// Runs the first two commands that a new user does, in an empty folder with an empty environment.
fn try_out(binary: &Path) -> Result<()> {
    let home = tempfile::tempdir()?;
    let project = home.path().join("hello");
    fs::create_dir(&project)?;
    for arguments in [&["init"][..], &["up", "--sandbox", "--yes"]] {
        let mut command = Command::new(binary);
        command.args(arguments).current_dir(&project).stdin(Stdio::null()).env_clear();
        workspace::run(command.env("HOME", home.path()).env("AWS_EC2_METADATA_DISABLED", "true"))?;
    }
    for made in ["ecsmith.yaml", ".ecsmith"] {
        ensure!(project.join(made).exists(), "{made} was not created");
    }
    Ok(())
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    command
}
