//! The file that `plan --out` writes and `up --plan` reads.

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Algorithm, Argon2, Params, Version};
use ecsmith_ecs::json::canonical_text;
use ecsmith_ecs::unless_denied;
use ecsmith_engine::{Failure, Owner, digest};
use ecsmith_kinds::registry;
use ecsmith_manifest::Identity;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Digest, refusal};
use crate::journal::Entry;
use crate::{Conclusion, Error, Lifetime, Proposal, Stack};

const FORMAT: &str = "ecsmith plan";
/// The one that this release writes, and the newest that it reads.
const VERSION: u64 = 1;
const CHECKSUM: &str = "checksum";
/// Argon2id's memory in KiB, its passes and its lanes: the least that OWASP advises.
const COSTS: (u32, u32, u32) = (19 * 1024, 2, 1);
const MAKE_ANOTHER: &str = "make another with `ecsmith plan --out FILE`";

/// Users keep these, so the fields keep their names.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedPlan {
    stack: String,
    env: Option<String>,
    instance: Option<String>,
    region: String,
    account: String,
    pub flags: SavedFlags,
    #[serde(flatten)]
    digest: Digest,
    /// One hash of all the hidden values, as a PHC string.
    hidden: String,
}

/// The flags that shaped the plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedFlags {
    pub adopt: bool,
    pub refresh_ami: bool,
    pub no_services: bool,
    pub keep_images: bool,
    pub reset_images: bool,
    pub redo: bool,
    pub ttl: Lifetime,
    /// As they were typed. Only the command that applies a plan can give leave to lose data.
    pub delete_data: Vec<String>,
}

fn hasher() -> Argon2<'static> {
    let (memory, passes, lanes) = COSTS;
    Argon2::new(
        Algorithm::Argon2id,
        Version::V0x13,
        Params::new(memory, passes, lanes, None).unwrap_or_default(),
    )
}

/// It finds damage, and is no signature.
fn checksum(content: &Value) -> String {
    digest(&[&canonical_text(content)], 32)
}

impl SavedPlan {
    pub fn text(&self) -> String {
        let mut content = json!({"format": FORMAT, "version": VERSION, "plan": self});
        content[CHECKSUM] = checksum(&content).into();
        format!("{content:#}\n")
    }

    /// Whether this starts as a saved plan does, whatever its version or its state.
    pub fn resembles(text: &str) -> bool {
        text.contains(&format!("\"{FORMAT}\"")) && text.trim_start().starts_with('{')
    }

    /// `name` is the file's.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        let refuse = |summary: String, fix: &str| Error::refused(Failure::new(summary).fix(fix));
        let damaged = |how: &str| refuse(format!("{name} is damaged: {how}"), MAKE_ANOTHER);
        let foreign = || {
            refuse(format!("{name} is not a saved plan"), "name a file that `ecsmith plan --out FILE` wrote")
        };
        let mut content: Value = serde_json::from_str(text).map_err(|error| match Self::resembles(text) {
            true if error.is_eof() => damaged("it is cut short"),
            true => damaged(&format!("line {} is not JSON", error.line())),
            false => foreign(),
        })?;
        if content["format"] != FORMAT {
            return Err(foreign());
        }
        if let Some(version) = content["version"].as_u64().filter(|it| *it > VERSION) {
            let summary = format!(
                "{name} is in version {version} of the format, and this ecsmith reads only {VERSION}"
            );
            return Err(refuse(summary, "upgrade ecsmith, or make the plan again with this one"));
        }
        let written = content.as_object_mut().and_then(|members| members.remove(CHECKSUM));
        if written != Some(checksum(&content).into()) {
            return Err(damaged("it has been changed since it was written"));
        }
        let plan = Self::deserialize(&content["plan"]).map_err(|_| damaged("a part of it is missing"))?;
        // A hash says how much memory and time it takes to check.
        let (memory, passes, lanes) = COSTS;
        let is_usual = plan.hidden.starts_with(&format!("$argon2id$v=19$m={memory},t={passes},p={lanes}$"));
        if is_usual && PasswordHash::new(&plan.hidden).is_ok() {
            Ok(plan)
        } else {
            Err(damaged("its hash cannot be read"))
        }
    }

    /// What can be told without AWS.
    pub fn check_stack(&self, identity: &Identity) -> Result<(), Error> {
        let Owner { stack, env, instance } = crate::input::owner(identity);
        if (&stack, &env, &instance) == (&self.stack, &self.env, &self.instance) {
            return Ok(());
        }
        let flags = [("--env", &self.env), ("--instance", &self.instance)].into_iter();
        let flags =
            Vec::from_iter(flags.filter_map(|(flag, value)| Some(format!("{flag} {}", value.as_ref()?))));
        let with = if flags.is_empty() { "no --env or --instance".to_owned() } else { flags.join(" ") };
        let failure =
            Failure::new(format!("the saved plan is for the stack {}, and this is {stack}", self.stack));
        Err(Error::refused(failure.fix(format!("name the manifest that it was made from, with {with}"))))
    }

    pub fn check_place(&self, stack: &Stack) -> Result<(), Error> {
        let [saved, present] = [(&*self.region, &*self.account), (stack.region(), stack.account())]
            .map(|(region, account)| format!("{region}, account {account}"));
        let failure = Failure::new(format!("the saved plan is for {saved}, and this is {present}"));
        if saved == present {
            Ok(())
        } else {
            Err(Error::refused(failure.fix("check --region and --profile")))
        }
    }

    fn has_the_hidden_values_of(&self, proposal: &Proposal) -> bool {
        let values = proposal.hidden_values();
        PasswordHash::new(&self.hidden)
            .is_ok_and(|hash| hasher().verify_password(values.as_bytes(), &hash).is_ok())
    }

    /// No two files have the same, since each hash has a salt of its own.
    fn id(&self) -> String {
        digest(&[&self.hidden], 16)
    }

    /// The same for two runs that apply this file to the same manifest, variables and sources. The file's salt
    /// is part of it, so without the file it tells nothing of the values.
    fn mark(&self, Proposal { desired, .. }: &Proposal) -> String {
        let settings = registry::kinds().into_iter().flat_map(|kind| (kind.settings)(desired));
        let settings = Vec::from_iter(settings.map(|(key, value)| json!([key, value])));
        self.id() + &digest(&[&self.hidden, &canonical_text(&json!([settings, desired.tags]))], 32)
    }
}

impl Stack {
    pub fn save(&self, proposal: &Proposal, flags: SavedFlags) -> Result<SavedPlan, Error> {
        let hash = hasher().hash_password(proposal.hidden_values().as_bytes());
        let hidden = hash
            .map_err(|error| Error::refused(Failure::new(format!("cannot hash the hidden values: {error}"))))?
            .to_string();
        let Owner { stack, env, instance } = self.site.owner.clone();
        let (region, account) = (self.region().to_owned(), self.account().to_owned());
        Ok(SavedPlan { stack, env, instance, region, account, flags, digest: proposal.digest(), hidden })
    }

    /// Refuses a plan whose changes are not those of `saved`, unless it is the rest of them.
    pub(crate) async fn hold_against(&self, saved: &SavedPlan, proposal: &mut Proposal) -> Result<(), Error> {
        let mark = Some(saved.mark(proposal));
        proposal.upkeep.saved_plan.clone_from(&mark);
        let differences = proposal.differences(&saved.digest, || saved.has_the_hidden_values_of(proposal));
        let summary = "this is not the plan that was saved, so nothing was applied";
        let fix = match &saved.flags.delete_data[..] {
            [] => "make the plan again, and have that reviewed".to_owned(),
            flags => format!(
                "give {} as the plan had it; or make the plan again, and have that reviewed",
                flags.join(" ")
            ),
        };
        let is_of_file = |it: &Entry| it.saved_plan.as_ref().is_some_and(|it| it.starts_with(&saved.id()));
        let (last, entries) =
            (self.last_entry().await?.filter(is_of_file), unless_denied(self.entries().await));
        let entries = entries.map_err(|error| self.read_failed(error))?;
        // Someone may have put things back by hand since, and a job that is run again must not undo that.
        let is_spent = |it: &Entry| {
            it.conclusion == Conclusion::Done || it.conclusion == Conclusion::Unverified && last.is_none()
        };
        if entries.iter().filter(|it| is_of_file(it)).chain(&last).any(is_spent) {
            let failure = Failure::new("the saved plan has been applied already");
            return Err(Error::refused(failure.fix("`ecsmith plan` shows what is left, if anything")));
        }
        let Some(failure) = refusal(summary, differences, &fix) else { return Ok(()) };
        match last {
            Some(last) if last.saved_plan != mark => {
                let cause =
                    "an earlier run began it, and the manifest, a variable or a source has changed since";
                Err(Error::refused(Failure { details: vec![cause.to_owned()], ..failure }))
            }
            Some(_) if saved.digest.covers(&proposal.digest()) => {
                proposal.notices.push("an earlier run began the saved plan, and this finishes it".to_owned());
                Ok(())
            }
            _ => Err(Error::refused(failure)),
        }
    }
}
