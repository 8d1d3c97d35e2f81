//! `doctor`: which services to examine, with a manifest or without.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, ecs, only};
use ecsmith_doctor::expectation::Expectation;
use ecsmith_doctor::{Diagnosis, Link, Verdict, examine};
use ecsmith_ecs::service::ServiceId;
use ecsmith_ecs::{Site, if_exists, short_name};
use ecsmith_engine::{Failure, Owner};
use ecsmith_kinds::balancing::Balancing;
use ecsmith_kinds::ecs::Ecs;
use ecsmith_kinds::registry::Desired;
use ecsmith_kinds::{Feature, Scope};
use futures_util::try_join;

use crate::stack::{caller, read_failed};
use crate::{Error, Input, Stack};

#[derive(Debug)]
pub struct Examined {
    pub service: String,
    pub diagnosis: Diagnosis,
}

impl Stack {
    /// One service or job, or all the services. What `file` declares and AWS lacks is a fault too.
    pub async fn doctor(
        &self,
        service: Option<&str>,
        file: Option<Input<'_>>,
    ) -> Result<Vec<Examined>, Error> {
        let (nothing, aws) = (Desired::default(), &self.aws.remembering());
        let read = async {
            let scope = Scope::for_report(aws, &self.site, &nothing).await?;
            try_join!(Balancing::read(&scope), Ecs::read(&scope))
        };
        let (balancing, ecs) = Box::pin(read).await.map_err(|error| self.read_failed(error))?;
        if ecs.clusters.owned.is_empty() && ecs.services.owned.is_empty() {
            return Err(self.not_up());
        }
        let manifest = file.and_then(Input::as_far_as_it_loads);
        let declared = manifest.iter().flat_map(|manifest| manifest.services.keys());
        let live = ecs.services.owned.iter().filter(|found| found.live.is_active()).map(|found| &found.name);
        let names: BTreeSet<_> =
            live.chain(declared).filter(|it| service.is_none_or(|name| name == *it)).collect();
        if let Some(name) = service.filter(|_| names.is_empty()) {
            let read = async {
                let Some(job) = ecsmith_rollout::JobSubject::read(&self.aws, &self.site, name).await? else {
                    return Ok(None);
                };
                Box::pin(ecsmith_doctor::job::examine(&self.aws, &self.site, &job)).await.map(Some)
            };
            let diagnosis = read.await.map_err(|error| self.read_failed(error))?;
            let diagnosis = diagnosis.ok_or_else(|| self.no_such("service or job", name))?;
            return Ok(vec![Examined { service: name.to_owned(), diagnosis }]);
        }
        let names: Vec<_> = names.into_iter().cloned().collect();
        let expectations = match &manifest {
            Some(manifest) => Expectation::of(manifest, &self.site, &balancing, &names),
            None => names.iter().map(|_| Expectation::default()).collect(),
        };
        let id_of = |name: &str| ecs.services.by_name(name).map(|found| found.live.id());
        let wanted = names.iter().zip(&expectations).filter_map(|(name, it)| Some((id_of(name)?, Some(it))));
        let examined = Box::pin(examine(aws, &self.site, &wanted.collect())).await;
        let mut examined = examined.map_err(|error| self.read_failed(error))?;
        let examinations = names.into_iter().map(|service| {
            let diagnosis = id_of(&service).and_then(|id| examined.remove(&id));
            let absent =
                Failure::new("it is in the manifest, and ECS has no such service").fix("run `ecsmith up`");
            let diagnosis =
                diagnosis.unwrap_or(Diagnosis { checks: vec![(Link::Task, Verdict::Broken(absent))] });
            Examined { service, diagnosis }
        });
        Ok(examinations.collect())
    }
}

/// For services that any tool made: one of the cluster's, or all.
pub async fn doctor(aws: &Aws, cluster: &str, service: Option<&str>) -> Result<Vec<Examined>, Error> {
    let site = &site_of(aws, cluster).await?;
    let names = match service {
        Some(service) => vec![short_name(service).to_owned()],
        None => services_in(aws, cluster).await?,
    };
    let id_of = |name: &str| ServiceId { cluster: short_name(cluster).to_owned(), name: name.to_owned() };
    let wanted = names.iter().map(|name| (id_of(name), None)).collect();
    let examined = Box::pin(examine(&aws.remembering(), site, &wanted)).await;
    let mut examined = examined.map_err(|error| read_failed(aws, error))?;
    let examinations = names.into_iter().map(|service| {
        let diagnosis =
            examined.remove(&id_of(&service)).ok_or_else(|| no_service(aws, cluster, &service))?;
        Ok(Examined { service, diagnosis })
    });
    examinations.collect()
}

/// For what belongs to no stack.
pub(crate) async fn site_of(aws: &Aws, cluster: &str) -> Result<Site, Error> {
    let account = caller(aws).await?.account.unwrap_or_default();
    let owner = Owner::named(short_name(cluster));
    Ok(Site { owner, region: aws.region().clone(), account })
}

pub(crate) async fn services_in(aws: &Aws, cluster: &str) -> Result<Vec<String>, Error> {
    let listed = aws.all(only!(ecs::ListServices { cluster })).await;
    let listed = if_exists(listed).map_err(|error| read_failed(aws, error))?.ok_or_else(|| {
        let failure = Failure::new(format!("there is no cluster `{cluster}` in {}", aws.region()));
        Error::refused(failure.fix("check the name, --region and --profile"))
    })?;
    let names: BTreeSet<_> = listed.service_arns.iter().map(|arn| short_name(arn).to_owned()).collect();
    Ok(names.into_iter().collect())
}

pub(crate) fn no_service(aws: &Aws, cluster: &str, service: &str) -> Error {
    let failure =
        Failure::new(format!("there is no service `{service}` in cluster `{cluster}` in {}", aws.region()));
    Error::refused(failure.fix("check both names, --region and --profile"))
}
