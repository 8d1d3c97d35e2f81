//! Everything that a manifest asks for, as AWS resources.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ecsmith_aws::ecs;
use ecsmith_engine::{Concealed, HiddenPaths, Key, Link, Resource, Tags, Wanted};
use ecsmith_manifest::{Diagnostic, KeyPath, Severity, SourceMap};

use crate::resources::building::image::Builder;
use crate::resources::*;
use crate::settle::Undone;
use crate::survey::Hardware;

/// What a plan does about ownership.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stance {
    #[default]
    Usual,
    /// It takes over the services and task definitions that have the names it wants, and no stack's tags.
    Adopting,
    /// It leaves what is not wanted running, as nobody's.
    LettingGo,
}

/// The default is nothing at all, which is what `down` plans for.
#[derive(Clone, Default)]
pub struct Desired {
    pub stance: Stance,
    pub undone: Undone,
    pub(crate) vpcs: Vec<Wanted<Vpc>>,
    pub(crate) subnets: Vec<Wanted<Subnet>>,
    pub(crate) internet_gateways: Vec<Wanted<InternetGateway>>,
    pub(crate) elastic_ips: Vec<Wanted<ElasticIp>>,
    pub(crate) nat_gateways: Vec<Wanted<NatGateway>>,
    pub(crate) route_tables: Vec<Wanted<RouteTable>>,
    pub(crate) security_groups: Vec<Wanted<SecurityGroup>>,
    pub(crate) guest_rules: Vec<Wanted<GuestRule>>,
    pub(crate) endpoints: Vec<Wanted<Endpoint>>,
    pub(crate) certificates: Vec<Wanted<Certificate>>,
    pub(crate) aliases: Vec<Wanted<Alias>>,
    pub(crate) file_systems: Vec<Wanted<FileSystem>>,
    pub(crate) mount_targets: Vec<Wanted<MountTargets>>,
    pub(crate) access_points: Vec<Wanted<AccessPoint>>,
    /// Empty until they are settled.
    pub(crate) file_system_policies: Vec<Wanted<FileSystemPolicy>>,
    pub(crate) namespaces: Vec<Wanted<Namespace>>,
    pub(crate) registries: Vec<Wanted<Registry>>,
    pub(crate) load_balancers: Vec<Wanted<LoadBalancer>>,
    pub(crate) target_groups: Vec<Wanted<TargetGroup>>,
    pub(crate) listeners: Vec<Wanted<Listener>>,
    pub(crate) listener_rules: Vec<Wanted<ListenerRule>>,
    pub(crate) service_linked_roles: Vec<Wanted<ServiceLinkedRole>>,
    pub(crate) clusters: Vec<Wanted<Cluster>>,
    pub(crate) log_groups: Vec<Wanted<LogGroup>>,
    pub(crate) roles: Vec<Wanted<Role>>,
    pub(crate) instance_profiles: Vec<Wanted<InstanceProfile>>,
    pub(crate) launch_templates: Vec<Wanted<LaunchTemplate>>,
    pub(crate) auto_scaling_groups: Vec<Wanted<AutoScalingGroup>>,
    pub(crate) capacity_providers: Vec<Wanted<CapacityProvider>>,
    pub(crate) managed_instances: Vec<Wanted<ManagedInstances>>,
    pub(crate) hosts: Vec<Wanted<Hosts>>,
    pub(crate) records: Vec<Wanted<Record>>,
    pub(crate) repositories: Vec<Wanted<Repository>>,
    pub(crate) images: Vec<Wanted<Image>>,
    pub(crate) task_definitions: Vec<Wanted<TaskDefinition>>,
    pub(crate) services: Vec<Wanted<Service>>,
    pub(crate) scaling: Vec<Wanted<Scaling>>,
    pub(crate) release_settings: Vec<Wanted<ReleaseSettings>>,
    pub(crate) deployment_groups: Vec<Wanted<DeploymentGroup>>,
    pub(crate) jobs: Vec<Wanted<Job>>,
    pub(crate) schedule_groups: Vec<Wanted<ScheduleGroup>>,
    pub(crate) schedules: Vec<Wanted<Schedule>>,
    /// What each service runs, where that is someone else's task definition and has been read.
    pub(crate) existing_definitions: BTreeMap<String, ecs::RegisterTaskDefinition>,
    /// The ids of all that the manifest names as existing.
    pub(crate) borrowed: BTreeSet<String>,
    /// Those through which a task acts as root.
    pub(crate) root_access_points: BTreeSet<Link>,
    /// The first of each pool's instance types, once AWS has been asked.
    pub(crate) hardware: BTreeMap<String, Hardware>,
    pub(crate) concealed: Concealed,
    pub(crate) tags: Tags,
    /// What cannot work, where no request would show it.
    pub(crate) problems: Vec<Problem>,
    /// The warnings that took what is live to find.
    pub(crate) cautions: Vec<Problem>,
    /// Whether a service that is made now gets a short ARN.
    pub(crate) has_short_service_arns: bool,
    pub(crate) origins: BTreeMap<Key, Origin>,
}

impl Desired {
    pub fn letting_go() -> Self {
        Self { stance: Stance::LettingGo, ..Self::default() }
    }

    /// Keeps the values that came from variables out of this plan, and out of those that remove them.
    pub fn conceal(&mut self, map: &SourceMap) {
        fn tag<R: Resource>(wanted: &mut [Wanted<R>], concealed: &Concealed) {
            for Wanted { settings, tags, .. } in wanted {
                let paths = Some(concealed.paths_in(settings)).filter(|paths| !paths.is_empty());
                tags.extend(paths.map(|paths| (HiddenPaths::TAG.to_owned(), paths.to_string())));
            }
        }
        self.concealed = Concealed(map.concealed().clone());
        self.conceal_secret_arns();
        tag(&mut self.roles, &self.concealed);
        tag(&mut self.listener_rules, &self.concealed);
        tag(&mut self.target_groups, &self.concealed);
        tag(&mut self.services, &self.concealed);
        for Wanted { settings: definition, .. } in &mut self.task_definitions {
            definition.hidden = self.concealed.paths_in(definition);
        }
    }

    pub fn cautions(&self, map: &SourceMap) -> Vec<Diagnostic> {
        self.cautions.iter().map(|problem| problem.placed(map)).collect()
    }

    pub fn build_with(&mut self, builder: &Rc<dyn Builder>) {
        self.images.iter_mut().for_each(|wanted| wanted.settings.builder = Some(Rc::clone(builder)));
    }

    pub(crate) fn definition_of(&self, service: &str) -> Option<&ecs::RegisterTaskDefinition> {
        let own = self.task_definitions.iter().find(|wanted| wanted.name == service);
        own.map(|wanted| wanted.settings.request()).or_else(|| self.existing_definitions.get(service))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub severity: Severity,
    pub at: KeyPath,
    pub message: String,
    pub fix: String,
}

impl Problem {
    pub fn placed(&self, map: &SourceMap) -> Diagnostic {
        Diagnostic { severity: self.severity, ..map.error(&self.at, &self.message, &self.fix) }
    }
}

/// Where in the manifest the members of a resource's request came from.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    whole: KeyPath,
    members: Vec<(String, KeyPath)>,
}

impl Origin {
    pub fn new(whole: KeyPath) -> Self {
        Self { whole, members: Vec::new() }
    }

    /// Records that a request's member, and all within it, came from these keys under the whole.
    pub fn with(mut self, member: impl Into<String>, keys: &[&str]) -> Self {
        let path = keys.iter().fold(self.whole.clone(), |path, key| path.key(key));
        self.members.push((member.into(), path));
        self
    }

    pub fn with_path(mut self, member: &str, path: KeyPath) -> Self {
        self.members.push((member.to_owned(), path));
        self
    }

    pub fn of(&self, member: &str) -> &KeyPath {
        let encloses = |outer: &str| {
            member.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let enclosing = self.members.iter().filter(|(outer, _)| encloses(outer));
        enclosing.max_by_key(|(outer, _)| outer.len()).map_or(&self.whole, |(_, path)| path)
    }
}
