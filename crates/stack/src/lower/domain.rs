//! Domains: a certificate for each, and a record that points it at its balancer.

use std::collections::BTreeSet;

use ecsmith_aws::acm::CertificateStatus;
use ecsmith_aws::elbv2::LoadBalancerSchemeEnum;
use ecsmith_ecs::arn::balancer_of;
use ecsmith_ecs::{Arn, short_name};
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::balancing::LoadBalancer;
use ecsmith_kinds::balancing::existing::Listener as ExistingListener;
use ecsmith_kinds::domains::existing::{Certificate as ExistingCertificate, HostedZones, PrivateZone};
use ecsmith_kinds::domains::{Alias, Certificate, label};
use ecsmith_kinds::ecs::Service;
use ecsmith_kinds::records::Memo;
use ecsmith_manifest::{BalancerSource, KeyPath, Names};

use super::Lowering;

impl Lowering<'_> {
    /// Those that `names` gives, or else one for each of its domains that the balancer's do not cover.
    pub(super) fn certificates(
        &mut self,
        names: &Names,
        of_balancer: &Names,
        at: &KeyPath,
    ) -> BTreeSet<Link> {
        let mut certificates = BTreeSet::new();
        for (index, arn) in names.certificates.iter().enumerate() {
            let at = at.key("certificate").index(index);
            if let Some(status) = self
                .existing_certificate(arn, &at)
                .and_then(|found| found.status.as_ref())
                .filter(|it| **it != CertificateStatus::Issued)
            {
                self.refuse(
                    &at,
                    format!("this certificate is {status}, and a balancer takes only one that is issued"),
                    "validate or renew it first",
                );
            }
            certificates.insert(Link::to(arn));
        }
        for (index, domain) in names.domains.iter().enumerate() {
            let at = at.key("domain").index(index);
            let is_covered_by = |arns: &[String]| {
                arns.iter().any(|arn| {
                    self.existing_certificate(arn, &at)
                        .is_none_or(|found| found.names.iter().any(|name| covers(name, domain)))
                })
            };
            let is_balancers = of_balancer.certificates.is_empty()
                && of_balancer.domains.iter().any(|name| covers(name, domain));
            if is_balancers || is_covered_by(&of_balancer.certificates) || is_covered_by(&names.certificates)
            {
                continue;
            }
            if names.certificates.is_empty() {
                certificates.insert(self.own_certificate(domain, names, &at));
            } else {
                self.warn(
                    &at,
                    format!("the certificate does not cover {domain}, so clients will refuse it"),
                    "leave `certificate` out, and the stack gets one",
                );
            }
        }
        certificates
    }

    /// One that was uploaded to IAM is taken as it is.
    fn existing_certificate(
        &self,
        arn: &str,
        at: &KeyPath,
    ) -> Option<&ecsmith_kinds::domains::existing::Certificate> {
        self.existing.get::<ExistingCertificate>(Some(arn).filter(|arn| Arn::is_of(arn, "acm"))?, at)
    }

    fn own_certificate(&mut self, domain: &str, names: &Names, at: &KeyPath) -> Link {
        let certificate = Certificate {
            domain: domain.to_owned(),
            status: None,
            validation_record: None,
            lacks_proof: false,
            zone: self.zone(domain, names, true, at),
            needs: vec![self.remember(Memo::Certificate { domain: domain.to_owned() })],
        };
        self.add(&label(domain), Origin::new(at.clone()), certificate)
    }

    pub(super) fn aliases(&mut self, names: &Names, balancer: &Link, service: Option<&str>, at: &KeyPath) {
        for (index, domain) in names.domains.iter().enumerate() {
            let (at, name) = (at.key("domain").index(index), label(domain));
            let hiding = self.zone_inside(domain, balancer, &at);
            let is_only_inside = names.hosted_zone.is_none() && !self.has_public_zone(domain, &at);
            let zone = match &hiding {
                Some((zone, false)) if is_only_inside => zone.clone(),
                _ => self.zone(domain, names, false, &at),
            };
            let served = self.served_by(balancer, service);
            self.alias(&name, Alias::new(domain, &zone, balancer), &served, &at);
            match hiding.filter(|(inside, _)| *inside != zone) {
                Some((inside, false)) if names.hosted_zone.is_none() => {
                    let mirror = Alias { is_mirror: true, ..Alias::new(domain, &inside, balancer) };
                    self.alias(&format!("{name}@private"), mirror, &served, &at);
                }
                Some((inside, is_managed)) => self.warn(
                    &at,
                    format!(
                        "the VPC asks its private zone {inside} for {domain}, so it will not find this record"
                    ),
                    if is_managed {
                        "use a domain outside that zone, which Cloud Map keeps"
                    } else {
                        "remove `hosted_zone`, and both zones get a record"
                    },
                ),
                None => {}
            }
        }
    }

    /// A balancer's own domain serves whatever is routed there.
    fn served_by(&self, balancer: &Link, service: Option<&str>) -> Vec<Link> {
        let is_routed = |it: &ecsmith_manifest::Service| {
            it.http.iter().any(|http| Some(&http.balancer) == balancer.key().map(|key| &key.name))
        };
        let services = self.manifest.services.iter();
        let served = services.filter(|(name, it)| service.map_or(is_routed(it), |service| service == *name));
        served.map(|(name, _)| Service::link(name)).collect()
    }

    fn alias(&mut self, name: &str, alias: Alias, served: &[Link], at: &KeyPath) {
        let record = Some(self.remember(Memo::Domain { zone: alias.zone.clone(), name: alias.name.clone() }));
        self.add_untagged(name, Origin::new(at.clone()), Alias { record, ..alias.clone() });
        let Some(first) = self.desired.domains.aliases.iter_mut().find(|wanted| wanted.name == name) else {
            return;
        };
        first.settings.serves.extend_from_slice(served);
        if first.settings.load_balancer != alias.load_balancer || first.settings.zone != alias.zone {
            self.refuse(
                at,
                format!(
                    "{} points at another balancer, or is in another zone, elsewhere in this file",
                    alias.name
                ),
                "a domain has one record; use `host` for a route that only matches it",
            );
        }
    }

    fn has_public_zone(&self, domain: &str, at: &KeyPath) -> bool {
        let mut zones = self.existing.get::<HostedZones>("", at).into_iter().flat_map(|zones| &zones.0);
        zones.any(|zone| zone.is_public && zone.serves(domain))
    }

    /// For an internal balancer: the private zone that its VPC asks for the domain, and whether another
    /// service keeps that. The VPC never goes on to ask the public one.
    fn zone_inside(&self, domain: &str, balancer: &Link, at: &KeyPath) -> Option<(String, bool)> {
        let is_internal = self.manifest.load_balancers.iter().any(|(name, it)| match &it.source {
            BalancerSource::New(new) => !new.public && *balancer == LoadBalancer::link(name),
            BalancerSource::Listener(arn) => {
                let found =
                    self.existing.get_if_there::<ExistingListener>(arn, at).map(|found| &found.balancer);
                found.is_some_and(|it| {
                    it.scheme == Some(LoadBalancerSchemeEnum::Internal)
                        && *balancer == Link::to(balancer_of(arn))
                })
            }
        });
        let zones = self.existing.get::<HostedZones>("", at).filter(|_| is_internal)?;
        let private = zones.0.iter().filter(|zone| !zone.is_public && zone.serves(domain));
        let private =
            private.filter_map(|zone| Some((zone, self.existing.get::<PrivateZone>(&zone.id, at)?)));
        let is_ours = |vpc: &String| self.facts.vpcs.contains(vpc) || Link::to(vpc) == self.vpc();
        let (zone, found) = private
            .filter(|(_, found)| found.vpcs.iter().any(is_ours))
            .max_by_key(|(zone, _)| zone.name.len())?;
        Some((zone.id.clone(), found.is_managed))
    }

    /// The id of the zone that `hosted_zone` names, or else of the public one that serves the domain.
    /// A certificate is always proved in a public one.
    fn zone(&mut self, domain: &str, names: &Names, must_be_public: bool, at: &KeyPath) -> String {
        let given = names.hosted_zone.as_deref().map(short_name);
        let Some(zones) = self.existing.get::<HostedZones>("", at) else {
            return given.unwrap_or("its hosted zone").to_owned();
        };
        let serving = || zones.0.iter().filter(|zone| zone.serves(domain));
        if let Some(id) = given {
            match serving().find(|zone| zone.id == id) {
                Some(zone) if must_be_public && !zone.is_public => {}
                Some(_) => return id.to_owned(),
                None => {
                    self.refuse(
                        at,
                        format!("this account has no hosted zone {id} that serves {domain}"),
                        "check `hosted_zone`",
                    );
                    return id.to_owned();
                }
            }
        }
        let longest = serving().filter(|zone| zone.is_public).map(|zone| zone.name.len()).max();
        match serving().filter(|zone| zone.is_public && Some(zone.name.len()) == longest).collect::<Vec<_>>()
            [..]
        {
            [zone] => return zone.id.clone(),
            [] => {
                let fix = "create one in Route 53; or, for DNS elsewhere, use `host` with a `certificate` and point the name at the balancer yourself";
                self.refuse(at, format!("this account has no public hosted zone for {domain}"), fix);
            }
            ref several => {
                let ids: Vec<_> = several.iter().map(|zone| zone.id.as_str()).collect();
                self.refuse(
                    at,
                    format!("several hosted zones could serve {domain}"),
                    format!("set `hosted_zone` to one of {}", ids.join(", ")),
                );
            }
        }
        String::new()
    }
}

/// A wildcard stands for exactly one label.
fn covers(name: &str, domain: &str) -> bool {
    name.eq_ignore_ascii_case(domain)
        || name.strip_prefix("*.").is_some_and(|parent| {
            domain.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(parent))
        })
}
