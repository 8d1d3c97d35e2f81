//! The baseline: OpenTofu and Terraform's AWS provider, on `bench/terraform`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::measure::{Cost, Outcome, isolated, measure};
use super::server::Server;
use crate::workspace::{self, Workspace};

/// `bench/terraform/provider.tf` pins the provider too.
const PACKAGES: [&str; 2] = ["opentofu=1.11.5", "terraform-provider-aws=6.46.0"];

pub struct Baseline {
    prefix: PathBuf,
    source: PathBuf,
}

pub struct Terraform {
    program: PathBuf,
    folder: PathBuf,
    services: usize,
}

impl Baseline {
    pub fn install(workspace: &Workspace) -> Result<Self> {
        let prefix = workspace.target.join("bench/baseline");
        // Written last, so that an interrupted install is started again.
        let (stamp, wanted) = (prefix.join("installed.txt"), PACKAGES.join("\n"));
        if !fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
            eprintln!("Installing {} into {}", PACKAGES.join(" and "), prefix.display());
            if prefix.exists() {
                fs::remove_dir_all(&prefix)?;
            }
            let mut create = Command::new("micromamba");
            create.args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
            workspace::run(create.args(PACKAGES))
                .context("the baseline needs micromamba; --no-terraform does without it")?;
            fs::write(stamp, wanted)?;
        }
        Ok(Self { prefix, source: workspace.root.join("bench/terraform") })
    }

    pub fn prepare(&self, parent: &Path, services: usize) -> Result<Terraform> {
        let folder = parent.join(format!("terraform-{services}"));
        fs::create_dir_all(&folder)?;
        for file in ["main.tf", "provider.tf"] {
            fs::copy(self.source.join(file), folder.join(file))?;
        }
        // With only a mirror, no registry is asked.
        let plugins = serde_json::to_string(&self.prefix.join("plugins"))?;
        let settings = format!("provider_installation {{\n  filesystem_mirror {{ path = {plugins} }}\n}}\n");
        fs::write(folder.join("terraformrc"), format!("disable_checkpoint = true\n{settings}"))?;
        let terraform = Terraform { program: self.prefix.join("bin/tofu"), folder, services };
        measure(&mut terraform.command("init"), &terraform.log("init"), Outcome::Succeeds)?;
        Ok(terraform)
    }
}

impl Terraform {
    pub fn validate(&self) -> Result<Cost> {
        measure(&mut self.command("validate"), &self.log("validate"), Outcome::Succeeds)
    }

    pub fn apply(&self, server: &Server) -> Result<Cost> {
        self.against(server, "apply", "-auto-approve")
    }

    /// Fails unless the plan is empty.
    pub fn plan(&self, server: &Server) -> Result<Cost> {
        self.against(server, "plan", "-detailed-exitcode")
    }

    fn against(&self, server: &Server, verb: &str, flag: &str) -> Result<Cost> {
        server.measure(
            self.command(verb).arg(flag).env("TF_VAR_endpoint", &server.url),
            &self.log(verb),
            Outcome::Succeeds,
        )
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = isolated(&self.program, &self.folder);
        command
            .args([verb, "-no-color"])
            .env("TF_CLI_CONFIG_FILE", self.folder.join("terraformrc"))
            .env("TF_VAR_n", self.services.to_string())
            .env("CHECKPOINT_DISABLE", "1");
        command
    }

    fn log(&self, verb: &str) -> PathBuf {
        self.folder.join(format!("{verb}.log"))
    }
}
