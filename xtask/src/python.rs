//! Python environments under the target folder, reused while their pins are unchanged.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{self, Workspace};

pub struct Venv {
    folder: PathBuf,
}

impl Venv {
    /// Only botocore, at the version that the conformance suite compares us with.
    pub fn with_botocore(workspace: &Workspace) -> Result<Self> {
        let requirements = requirements(workspace, "requirements.txt")?;
        let pin = requirements.lines().find(|line| line.starts_with("botocore=="));
        Self::ensure(workspace.target.join("venv-codegen"), pin.context("botocore is not pinned")?)
    }

    /// The conformance suite's packages and the linters.
    pub fn for_conformance(workspace: &Workspace) -> Result<Self> {
        Self::ensure(workspace.target.join("venv"), &requirements(workspace, "requirements.txt")?)
    }

    pub fn with_ministack(workspace: &Workspace) -> Result<Self> {
        let requirements = requirements(workspace, "requirements-ministack.txt")?;
        Self::ensure(workspace.target.join("venv-ministack"), &requirements)
    }

    fn ensure(folder: PathBuf, requirements: &str) -> Result<Self> {
        let venv = Self { folder };
        // Written last, so that an interrupted install is started again.
        let stamp = venv.folder.join("installed.txt");
        if venv.program("python").exists()
            && fs::read_to_string(&stamp).is_ok_and(|text| text == requirements)
        {
            return Ok(venv);
        }
        eprintln!("Installing Python packages into {}", venv.folder.display());
        workspace::run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv.folder))
            .context("this task needs Python 3.11 or later, with its venv module")?;
        let wanted = venv.folder.join("wanted.txt");
        fs::write(&wanted, requirements)?;
        let flags = ["install", "--quiet", "--no-compile", "--disable-pip-version-check", "--requirement"];
        workspace::run(venv.module("pip").args(flags).arg(&wanted))?;
        fs::rename(wanted, stamp)?;
        Ok(venv)
    }

    /// `python -m name`.
    pub fn module(&self, name: &str) -> Command {
        let mut command = Command::new(self.program("python"));
        command.args(["-m", name]);
        command
    }

    pub fn site_packages(&self) -> Result<PathBuf> {
        let script = "import sysconfig; print(sysconfig.get_path('purelib'))";
        Ok(workspace::output(Command::new(self.program("python")).args(["-c", script]))?.trim().into())
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.folder.join(if cfg!(windows) { format!("Scripts/{name}.exe") } else { format!("bin/{name}") })
    }
}

fn requirements(workspace: &Workspace, file: &str) -> Result<String> {
    let path = workspace.root.join("conformance").join(file);
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}
