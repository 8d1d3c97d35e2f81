//! `policy`: what a manifest's deployer must be allowed, told from the manifest alone.

use ecsmith_kinds::grants::{Duty, Known, documents, for_every_instance};
use ecsmith_manifest::Identity;
use serde_json::Value;

use crate::input::as_instance;
use crate::{Error, Input, Prepared, prepare};

/// So many that no character of a digest is the same in all of them by chance.
const SAMPLES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

pub struct Policy {
    statements: Vec<Value>,
    /// The keys that would narrow it if they were set.
    pub unknown: Vec<&'static str>,
}

impl Policy {
    /// For each instance of the environment, whatever it is called, and for `down --expired`.
    pub fn of_every_instance(file: Input<'_>, duty: Duty) -> Result<Self, Error> {
        // The longest names are shortened the most, so what is left of them is in every other.
        let of_sample = |letter: &str| {
            let instance = letter.repeat(Identity::LONGEST_INSTANCE);
            prepare(Input { variables: &as_instance(file.variables, &instance), ..file })?.policy(duty)
        };
        let samples = SAMPLES.into_iter().map(of_sample).collect::<Result<Vec<_>, _>>()?;
        let merged = |index| {
            for_every_instance(&Vec::from_iter(samples.iter().filter_map(|it| it.statements.get(index))))
        };
        Ok(Self {
            statements: (0..samples[0].statements.len()).map(merged).collect(),
            unknown: samples[0].unknown.clone(),
        })
    }

    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        let more = Vec::from_iter(other.statements.into_iter().filter(|it| !self.statements.contains(it)));
        self.statements.extend(more);
        self
    }

    /// More than one only if IAM would not take it whole.
    pub fn documents(&self) -> Vec<Value> {
        documents(self.statements.clone())
    }
}

impl Prepared {
    pub fn policy(&self, duty: Duty) -> Result<Policy, Error> {
        let ((site, region), account) = (self.assumed_site()?, self.identity().account.is_some());
        let answers_lookups = match duty {
            Duty::Full | Duty::Plan => true,
            Duty::Release => self.builds_from_lookups(),
            Duty::Source => false,
        };
        let lookups =
            Vec::from_iter(self.lookups.iter().filter(|_| answers_lookups).map(|it| it.lookup.clone()));
        let known = Known { region, account, lookups: &lookups, stand_ins: self.map.stand_ins() };
        let unknown =
            [("region", region), ("account", account)].into_iter().filter(|(_, is_known)| !is_known);
        Ok(Policy {
            statements: ecsmith_stack::permissions::statements(&self.manifest, &site, known, duty),
            unknown: unknown.map(|(key, _)| key).collect(),
        })
    }
}
