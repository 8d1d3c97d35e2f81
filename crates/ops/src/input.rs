//! From a manifest's text to something that is safe to take to AWS. All of it is offline.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use ecsmith_aws::Region;
use ecsmith_ecs::Site;
use ecsmith_engine::{Failure, Owner};
use ecsmith_kinds::Facts;
use ecsmith_kinds::building::Builder;
use ecsmith_kinds::settle::{ImagePolicy, Undone};
pub(crate) use ecsmith_manifest::tidy;
use ecsmith_manifest::{
    Diagnostic, Identity, KeyPath, Loaded, Manifest, Network, NewNetwork, PendingLookup, Source, SourceMap,
    Variables, Zones,
};
use serde::Serialize;

use crate::build::missing_dockerfiles;
use crate::{Error, Lifetime};

/// Stand-ins for what only AWS can tell. No rule depends on their values.
const ANY_ACCOUNT: &str = "000000000000";
const ANY_INSTANCE: &str = "instance";
const ANY_REGION: &str = "us-east-1";

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub source: &'a Source,
    pub env: Option<&'a str>,
    pub variables: Variables<'a>,
    /// `--region`, which takes precedence over the manifest's.
    pub region: Option<&'a Region>,
}

pub struct Checked {
    /// The stacks that have no errors.
    pub stacks: Vec<CheckedStack>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct CheckedStack {
    pub stack: String,
    pub env: Option<String>,
    pub services: Vec<String>,
}

/// A manifest that has passed every offline check.
pub struct Prepared {
    pub(crate) manifest: Manifest,
    pub(crate) map: SourceMap,
    pub warnings: Vec<Diagnostic>,
    /// Whether to take the AMIs that AWS recommends now, rather than keep the pools' own.
    pub refresh_ami: bool,
    pub images: ImagePolicy,
    pub undone: Undone,
    /// Whether to take over the services and task definitions that have the manifest's names.
    pub adopts: bool,
    pub lifetime: Lifetime,
    /// What makes the images of `build` keys.
    pub builder: Option<Rc<dyn Builder>>,
    /// What `--region` or the manifest says.
    region: Option<Region>,
    /// The values that only AWS can give. Until it has, the manifest holds stand-ins for them.
    pub(crate) lookups: Vec<PendingLookup>,
    /// What it takes to load the manifest again.
    source: Source,
    variables: BTreeMap<String, String>,
}

impl Prepared {
    pub fn identity(&self) -> &Identity {
        &self.manifest.identity
    }

    pub(crate) fn path(&self) -> &Path {
        Path::new(self.source.name())
    }

    /// Where the stack is taken to be while AWS cannot be asked, and whether its region is known.
    pub(crate) fn assumed_site(&self) -> Result<(Site, bool), Error> {
        let region = self.region.clone().or_else(|| likely_region(&self.manifest.network));
        let region =
            region.ok_or_else(|| Error::refused(Failure::new("no region is set").fix("pass --region")))?;
        let account = self.identity().account.as_deref().unwrap_or(ANY_ACCOUNT).to_owned();
        Ok((Site { owner: owner(self.identity()), region, account }, self.region.is_some()))
    }

    /// The same manifest, with these lookups answered.
    pub(crate) fn answered(&self, answers: BTreeMap<String, String>, region: &Region) -> Result<Self, Error> {
        let variables = |name: &str| answers.get(name).or_else(|| self.variables.get(name)).cloned();
        let env = self.identity().env.as_deref();
        let prepared =
            prepare(Input { source: &self.source, env, variables: &variables, region: Some(region) })?;
        Ok(Self {
            refresh_ami: self.refresh_ami,
            images: self.images,
            undone: self.undone,
            builder: self.builder.clone(),
            ..prepared
        })
    }
}

/// Finds every problem in the chosen environment, or in all of them if none is chosen.
pub fn check(input: Input<'_>) -> Checked {
    let all = ecsmith_manifest::environments(input.source);
    let envs: Vec<_> = match input.env {
        None if !all.is_empty() => all.iter().map(|env| Some(env.as_str())).collect(),
        chosen => vec![chosen],
    };
    let mut checked = Checked { stacks: Vec::new(), diagnostics: Vec::new() };
    for env in envs {
        let mut loaded = load(Input { env, ..input });
        // An environment that is made only as instances is checked as any one of them.
        if loaded.has_errors() && loaded.manifest.is_some() && (input.variables)(Identity::INSTANCE).is_none()
        {
            let variables = as_instance(input.variables, ANY_INSTANCE);
            let mut other = load(Input { env, variables: &variables, ..input });
            let is_mended = |error: &Diagnostic| {
                error.message.contains(Identity::INSTANCE) && !other.diagnostics.contains(error)
            };
            if loaded.diagnostics.iter().any(is_mended) {
                other.manifest.iter_mut().for_each(|it| it.identity.instance = Some("*".to_owned()));
                loaded = other;
            }
        }
        if let Some(manifest) = &mut loaded.manifest {
            loaded.diagnostics.extend(missing_dockerfiles(manifest, &loaded.map));
        }
        // A file that is too large, or in another format, would be refused alike for each environment.
        let is_unreadable = loaded.manifest.is_none();
        if let (false, Some(Manifest { identity, services, .. })) = (loaded.has_errors(), loaded.manifest) {
            let services = services.into_keys().collect();
            checked.stacks.push(CheckedStack { stack: identity.stack(), env: identity.env, services });
        }
        checked.diagnostics.extend(loaded.diagnostics);
        tidy(&mut checked.diagnostics);
        if is_unreadable {
            break;
        }
    }
    checked
}

/// For the commands that build the stack.
pub fn prepare(input: Input<'_>) -> Result<Prepared, Error> {
    require_env(input)?;
    let used = RefCell::new(BTreeMap::new());
    let variables = |name: &str| {
        let value = (input.variables)(name)?;
        used.borrow_mut().insert(name.to_owned(), value.clone());
        Some(value)
    };
    let loaded = load(Input { variables: &variables, ..input });
    match (loaded.has_errors(), loaded.manifest) {
        (false, Some(manifest)) => Ok(Prepared {
            region: input.region.cloned().or_else(|| Region::new(manifest.identity.region.as_ref()?).ok()),
            manifest,
            map: loaded.map,
            warnings: loaded.diagnostics,
            refresh_ami: false,
            images: ImagePolicy::default(),
            undone: Undone::default(),
            adopts: false,
            lifetime: Lifetime::default(),
            builder: None,
            lookups: loaded.lookups,
            source: input.source.clone(),
            variables: used.take(),
        }),
        _ => Err(Error::Manifest(loaded.diagnostics)),
    }
}

/// For the commands that only have to find the stack. They work whatever else is wrong in the file.
pub fn identify(input: Input<'_>) -> Result<Identity, Error> {
    require_env(input)?;
    ecsmith_manifest::identify(input.source, input.env, input.variables).map_err(Error::Manifest)
}

pub(crate) fn as_instance<'a>(
    variables: Variables<'a>,
    instance: &'a str,
) -> impl Fn(&str) -> Option<String> + 'a {
    move |name| if name == Identity::INSTANCE { Some(instance.to_owned()) } else { variables(name) }
}

pub(crate) fn owner(identity: &Identity) -> Owner {
    Owner { stack: identity.stack(), env: identity.env.clone(), instance: identity.instance.clone() }
}

fn require_env(input: Input<'_>) -> Result<(), Error> {
    let environments = ecsmith_manifest::environments(input.source);
    if input.env.is_some() || environments.is_empty() {
        return Ok(());
    }
    let failure = Failure::new(format!("{} has environments, and none was chosen", input.source.name()));
    Err(Error::refused(failure.fix(format!("pass --env with one of: {}", environments.join(", ")))))
}

/// Loads the manifest, and holds as much of it as could be read against AWS's rules.
fn load(input: Input<'_>) -> Loaded {
    let mut loaded = ecsmith_manifest::load(input.source, input.env, input.variables);
    let Some(manifest) = &loaded.manifest else { return loaded };

    let declared =
        manifest.identity.region.as_deref().map(Region::new).transpose().unwrap_or_else(|invalid| {
            let path = KeyPath::root().key("region");
            loaded.diagnostics.push(loaded.map.error(&path, "this is not an AWS region", invalid.hint()));
            None
        });
    if let Some(region) = input.region.cloned().or(declared).or_else(|| likely_region(&manifest.network)) {
        let facts = Facts::assumed(manifest, &region);
        let site = Site { owner: owner(&manifest.identity), region, account: ANY_ACCOUNT.to_owned() };
        let desired = ecsmith_stack::lower(manifest, &site, &facts);
        loaded.diagnostics.extend(ecsmith_stack::check(manifest, &desired, &site, &facts, &loaded.map));
    }
    tidy(&mut loaded.diagnostics);
    loaded
}

fn likely_region(network: &Network) -> Option<Region> {
    let named = match network {
        Network::New(NewNetwork { zones: Zones::Named(names), .. }) => {
            names.first().map(|zone| zone.trim_end_matches(char::is_alphabetic))
        }
        _ => None,
    };
    named.into_iter().chain([ANY_REGION]).find_map(|name| Region::new(name).ok())
}

impl Input<'_> {
    /// For a report, to which a mistake such as an unset image tag makes no difference.
    pub(crate) fn as_far_as_it_loads(self) -> Option<ecsmith_manifest::Manifest> {
        ecsmith_manifest::load(self.source, self.env, self.variables).manifest
    }

    pub fn service_names(self) -> Vec<String> {
        self.as_far_as_it_loads().iter().flat_map(|it| it.services.keys()).cloned().collect()
    }
}
