//! What AWS would refuse, found before anything is sent.
//!
//! The rules read AWS's requests rather than the manifest, so they hold however a request came
//! about. Each names the member at fault, and the resource's origin leads from there to a line.

mod access;
mod attachments;
mod balancing;
mod bottlerocket;
mod definition;
mod discovery;
pub(crate) mod fargate;
pub(crate) mod fargate_quota;
mod fit;
mod network;
mod placement;
mod pool;
mod release;
mod routes;
mod scaling;
mod service;
mod tags;

use std::ops::RangeInclusive;

use ecsmith_engine::{Ids, Resource, Wanted};
use ecsmith_manifest::{Diagnostic, KeyPath, Manifest, SourceMap};

use crate::desired::Origin;
use crate::{Desired, Facts, Site};

/// Offline, the facts have no hardware, so whether tasks fit is left open.
pub fn check(
    manifest: &Manifest,
    desired: &Desired,
    site: &Site,
    facts: &Facts,
    map: &SourceMap,
) -> Vec<Diagnostic> {
    let mut checker = Checker { desired, map, found: Vec::new() };
    let ids = &Ids::default();

    checker.each(&desired.vpcs, |vpc, findings| network::vpc(&vpc.request(), findings));
    let mut subnets = network::Subnets::new(&site.region);
    checker.each(&desired.subnets, |subnet, findings| subnets.check(&subnet.request(ids), findings));

    checker.each(&desired.load_balancers, |balancer, findings| {
        balancing::load_balancer(&balancer.request(ids), &balancer.attributes, findings)
    });
    checker.each(&desired.target_groups, |group, findings| {
        balancing::target_group(&group.request(ids), &group.attributes, findings);
    });
    checker.each(&desired.listeners, balancing::listener);
    checker.each(&desired.certificates, balancing::certificate);
    let mut routes = routes::Routes::default();
    checker.each(&desired.listener_rules, |rule, findings| routes.check(rule, findings));

    checker.each(&desired.roles, access::role);
    checker
        .each(&desired.access_points, |point, findings| access::access_point(&point.request(ids), findings));
    checker.each(&desired.namespaces, discovery::namespace);
    let mut names = discovery::Names::default();
    checker.each(&desired.registries, |registry, findings| names.registry(registry, findings));

    checker.each(&desired.clusters, |cluster, findings| service::cluster(&cluster.request(), findings));
    checker.each(&desired.log_groups, |group, findings| {
        group.retention_request().iter().for_each(|request| service::retention(request, findings));
    });
    checker.each(&desired.task_definitions, |definition, findings| {
        definition::check(definition.request(), findings)
    });
    checker.each(&desired.services, |settings, findings| {
        let request = settings.create_request(ids);
        service::service(&request, findings);
        placement::check(&request, findings);
        attachments::check(&request, desired.definition_of(findings.name), findings);
        service::raw(&settings.raw, findings);
        names.service(settings, findings);
    });
    checker.each(&desired.launch_templates, |template, findings| {
        pool::launch_template(&template.request(ids), findings)
    });
    checker.each(&desired.capacity_providers, |provider, findings| {
        pool::capacity_provider(&provider.request(ids), findings)
    });

    checker.found.extend(tags::check(&manifest.tags, map));
    checker.found.extend(pool::check(manifest, map));
    checker.found.extend(bottlerocket::check(manifest, desired, map));
    checker.found.extend(fargate_quota::check(facts, map));
    checker.found.extend(scaling::check(manifest, map));
    checker.found.extend(release::check(manifest, map));
    checker.found.extend(fit::check(manifest, desired, facts, map));
    checker.found.extend(desired.problems.iter().map(|problem| problem.placed(map)));
    checker.found.retain(|found| !map.is_pending(found));
    checker.found
}

struct Checker<'a> {
    desired: &'a Desired,
    map: &'a SourceMap,
    found: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn each<R: Resource>(&mut self, wanted: &[Wanted<R>], mut rules: impl FnMut(&R, &mut Findings<'_>)) {
        let nowhere = Origin::new(KeyPath::root());
        for Wanted { name, settings, .. } in wanted {
            let origin = self.desired.origins.get(&R::key(name)).unwrap_or(&nowhere);
            rules(settings, &mut Findings { name, origin, map: self.map, found: &mut self.found });
        }
    }
}

/// Collects what is wrong with one request.
struct Findings<'a> {
    /// The resource's name in the stack.
    name: &'a str,
    origin: &'a Origin,
    map: &'a SourceMap,
    found: &'a mut Vec<Diagnostic>,
}

impl Findings<'_> {
    fn refuse(&mut self, member: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.found.push(self.map.error(self.origin.of(member), message, fix));
    }

    fn warn(&mut self, member: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.found.push(self.map.warning(self.origin.of(member), message, fix));
    }

    /// `unit` follows each number, as in `30s`. Returns whether the value is fine.
    fn within(
        &mut self,
        member: &str,
        what: &str,
        value: Option<i32>,
        range: RangeInclusive<i32>,
        unit: &str,
    ) -> bool {
        let Some(value) = value.filter(|value| !range.contains(value)) else { return true };
        let (least, most) = (*range.start(), *range.end());
        let fix = if value < least {
            format!("use {least}{unit} or more")
        } else {
            format!("use {most}{unit} or less")
        };
        self.refuse(
            member,
            format!("AWS takes {what} from {least}{unit} to {most}{unit}, not {value}{unit}"),
            fix,
        );
        false
    }
}
