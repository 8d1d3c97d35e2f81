//! What a manifest that happens to be at hand says to a command that needs none.

use std::collections::BTreeSet;

use ecsmith_engine::Failure;
use ecsmith_manifest::{Diagnostic, Identity, KeyPath, Locator, environments, identify, locate};
use ecsmith_ops::Input;

use crate::cli::Flags;
use crate::error::Error;
use crate::manifest::{ManifestFile, USUAL_NAME};
use crate::ui::Ui;

#[derive(Default)]
pub struct Nearby {
    file: String,
    region: Option<String>,
    /// Empty if any will do.
    accounts: BTreeSet<String>,
}

impl Nearby {
    /// `stack` is the one that the command names, which may be one of the manifest's environments.
    pub async fn read(flags: &Flags, stack: Option<&str>, ui: &Ui) -> Result<Self, Error> {
        let is_named = flags.manifest.as_os_str() != USUAL_NAME || flags.env.is_some();
        if !is_named && !flags.manifest.exists() {
            return Ok(Self::default());
        }
        let file = ManifestFile::read(flags).await?;
        let Input { source, env, variables, .. } = file.input();
        let all = environments(source);
        let is_the_stack = |env: &&String| {
            identify(source, Some(env), variables).is_ok_and(|it| Some(&*it.stack()) == stack)
        };
        let env = env.or(all.iter().find(is_the_stack).map(String::as_str));
        let refuse = |diagnostics| Error::Manifest(source.clone(), diagnostics);

        let may_guard = |errors: &[Diagnostic]| {
            source.text().contains("account") || errors.iter().any(|it| it.path != KeyPath::root())
        };

        let mut accounts = BTreeSet::new();
        let envs = if env.is_some() || all.is_empty() {
            vec![env]
        } else {
            all.iter().map(|it| Some(&**it)).collect()
        };
        for env in envs {
            accounts.insert(match locate(source, env, variables, Locator::Account) {
                // A file that does not parse guards nothing, unless it may be trying to.
                Err(errors) if !is_named && !may_guard(&errors) => None,
                account => account.map_err(refuse)?,
            });
        }
        let region = match locate(source, env, variables, Locator::Region) {
            Err(_) if flags.region.is_some() => None,
            Err(_) if !is_named => {
                let warning =
                    Failure::new(format!("{} has errors, so its region is not used", source.name()));
                ui.warn(&warning.fix("name the region with --region"));
                None
            }
            region => region.map_err(refuse)?,
        };
        let accounts = accounts.into_iter().collect::<Option<_>>().unwrap_or_default();
        Ok(Self { file: source.name().to_owned(), region, accounts })
    }

    /// For a command that takes its region from elsewhere.
    pub fn without_region(self) -> Self {
        Self { region: None, ..self }
    }

    /// Where to connect. It names no stack.
    pub fn identity(&self) -> Identity {
        let account = self.accounts.first().filter(|_| self.accounts.len() == 1).cloned();
        Identity { region: self.region.clone(), account, ..Identity::default() }
    }

    pub fn guards(&self) -> bool {
        !self.accounts.is_empty()
    }

    pub fn admit(&self, account: &str) -> Result<(), Error> {
        if !self.guards() || self.accounts.contains(account) {
            return Ok(());
        }
        let expected = Vec::from_iter(self.accounts.iter().cloned()).join(" or ");
        Err(Error::refused(
            format!("{} is for account {expected}, but these credentials are for {account}", self.file),
            "choose that account's credentials with --profile or AWS_PROFILE, or work in a folder without this manifest",
        ))
    }
}
