//! What a manifest asks for, and what will become of it.

use std::collections::BTreeMap;
use std::fmt;

use ecsmith_sim::{Behaviour, Image};
use serde_json::Value;

use crate::Finding;

pub const REPOSITORY: &str = "shop/web";

/// What shows in a task definition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    /// Without any digest.
    pub image: String,
    pub mode: String,
    pub port: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision {
    pub build: Build,
    /// The path of its health check.
    pub check: String,
    /// The manifest's image at the `up` that it descends from.
    pub declared: String,
}

/// One thing that a manifest can ask of a revision.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wish {
    Image(String),
    Mode(String),
    Port(i64),
    Check(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Works,
    /// It cannot run a job either.
    Crashes,
    NeverHealthy,
    /// It passes its health checks first.
    DiesLate,
}

#[derive(Clone, Debug)]
pub struct File {
    pub text: String,
    pub revision: Revision,
    pub count: i64,
    pub needs_approval: bool,
    pub has_job: bool,
    pub is_codedeploy: bool,
    pub splits_traffic: bool,
}

impl File {
    pub fn read(text: &str) -> Result<Self, Finding> {
        let document: Value = serde_saphyr::from_str(text).map_err(|error| error.to_string())?;
        let web = &document["services"]["web"];
        let word = |value: &Value, usual: &str| value.as_str().unwrap_or(usual).to_owned();
        let (image, deploy) = (word(&web["image"], ""), &web["deploy"]);
        let port = web["port"].as_i64().ok_or("a chain's service needs a port")?;
        let build = Build { image: image.clone(), mode: word(&web["env"]["MODE"], ""), port };
        Ok(Self {
            text: text.to_owned(),
            revision: Revision { build, check: word(&web["http"]["health_check"], "/"), declared: image },
            count: web["count"].as_i64().unwrap_or(1),
            needs_approval: deploy["approval"] == true,
            splits_traffic: deploy["strategy"] == "canary" || deploy["strategy"] == "linear",
            has_job: !deploy["before"].is_null(),
            is_codedeploy: deploy["controller"] == "codedeploy",
        })
    }

    /// `up` keeps the present image until the manifest's changes.
    pub fn wanted(&self, present: &Revision) -> Revision {
        match self.revision.declared == present.declared {
            true => self.revision.with_image(&present.build.image),
            false => self.revision.clone(),
        }
    }
}

impl Revision {
    pub fn with_image(&self, image: &str) -> Self {
        Self { build: Build { image: image.to_owned(), ..self.build.clone() }, ..self.clone() }
    }

    pub fn wishes(&self) -> [Wish; 4] {
        let Self { build, check, declared } = self.clone();
        [Wish::Image(declared), Wish::Mode(build.mode), Wish::Port(build.port), Wish::Check(check)]
    }

    pub fn fate(&self, images: &BTreeMap<String, Image>) -> Fate {
        let Some(image) = images.get(&self.build.image) else { return Fate::Works };
        let listens =
            image.ports.as_ref().is_none_or(|it| it.iter().any(|&it| i64::from(it) == self.build.port));
        let answers = listens && image.paths.as_ref().is_none_or(|paths| paths.contains(&self.check));
        match image.behaviour {
            Behaviour::Crash | Behaviour::Oom | Behaviour::Missing => Fate::Crashes,
            behaviour if !answers || behaviour == Behaviour::Unhealthy => Fate::NeverHealthy,
            Behaviour::Exits { .. } => Fate::DiesLate,
            _ => Fate::Works,
        }
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (mode {}, port {})", self.image, self.mode, self.port)
    }
}
