use std::time::Duration;

use ecsmith_aws::{Aws, Error, only, servicediscovery as cloud_map};
use ecsmith_ecs::{short_name, text, wire_tags};
use ecsmith_engine::{
    Context, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, Steps, TagChange, Tags, Write,
};
use serde::Serialize;

use super::{AwaitOperation, DEADLINE, await_operation, start, tags_of};

/// Cloud Map does not say which VPC a namespace serves, so its description does.
pub(crate) const DESCRIPTION: &str = "An ecsmith stack's names in ";
const USUAL_TIME: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, Serialize)]
pub struct Namespace {
    pub name: String,
    pub vpc: Link,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

impl Resource for Namespace {
    const KIND: Kind = Kind("namespace");
    type Live = cloud_map::NamespaceSummary;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        Self {
            name: text(&live.name).to_owned(),
            vpc: ids.link(vpc_of(live).unwrap_or_default()),
            needs: Vec::new(),
        }
    }

    fn read_for(&self, live: &Self::Live, ids: &Ids) -> Self {
        let have = Self::read(live, ids);
        if vpc_of(live).is_some() { have } else { Self { vpc: self.vpc.clone(), ..have } }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.name != have.name {
            return Some(Replacement::CreateFirst);
        }
        (self.vpc != have.vpc).then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (namespace, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| {
            only!(cloud_map::CreatePrivateDnsNamespace {
                name: &namespace.name,
                vpc: ids.of(&namespace.vpc),
                description: format!("{DESCRIPTION}{}", ids.of(&namespace.vpc)),
                tags: wire_tags(&tags)
            })
        };
        let operation = start(
            "create",
            Write::add(request),
            |reply| Some(text(&reply.operation_id).to_owned()),
            &self.needs,
            steps,
        );
        let sought = Sought { name: Some(self.name.clone()), tags: steps.tags(), existing: steps.existing() };
        let awaited = sought.clone();
        let wait = move |ids: &Ids| AwaitNamespace(AwaitOperation(ids.of(&operation)), awaited.clone());
        steps.run("wait for Cloud Map", wait).takes_about(USUAL_TIME);
        steps.find("find it", steps.key(), move |aws| sought.clone().find(aws));
    }

    fn update(&self, _: &Self, _: &Self::Live, _: &mut Steps<'_>) {}

    fn retag(arn: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        if live.id.is_none() {
            steps.note("an earlier run may have asked for it, and Cloud Map lists it only once it is made");
            let sought = Sought { name: None, tags: steps.tags(), existing: Vec::new() };
            steps
                .run("delete it if it appears", move |_| RemoveUnlisted(sought.clone()))
                .takes_about(USUAL_TIME * 2);
            return;
        }
        let write = Write::remove(cloud_map::DeleteNamespace { id: live.id.clone() });
        let action = format!("delete {}", text(&live.id));
        let operation = start(&action, write, |reply| Some(text(&reply.operation_id).to_owned()), &[], steps);
        await_operation(operation, steps);
    }
}

pub fn vpc_of(namespace: &cloud_map::NamespaceSummary) -> Option<&str> {
    text(&namespace.description).strip_prefix(DESCRIPTION)
}

#[derive(Clone)]
struct Sought {
    name: Option<String>,
    tags: Tags,
    existing: Vec<Id>,
}

impl Sought {
    async fn find(self, aws: Aws) -> Result<Option<String>, Error> {
        let listed = aws.all(cloud_map::ListNamespaces::default()).await?.namespaces;
        let is_new =
            |it: &&cloud_map::NamespaceSummary| !self.existing.iter().any(|arn| arn == text(&it.arn));
        let may_be_it = |it: &&cloud_map::NamespaceSummary| {
            if self.name.is_some() { it.name == self.name } else { vpc_of(it).is_some() }
        };
        for namespace in listed.iter().filter(may_be_it).filter(is_new) {
            let live = tags_of(&aws, &namespace.arn).await?.unwrap_or_default();
            if self.tags.iter().all(|(key, value)| live.get(key) == Some(value)) {
                return Ok(namespace.arn.clone());
            }
        }
        Ok(None)
    }
}

/// A namespace is not listed while it is being made. So a run that follows an interrupted one asks
/// for it again, and that operation fails because the first succeeds.
struct AwaitNamespace(AwaitOperation, Sought);

impl Procedure for AwaitNamespace {
    /// The operation, and whether the namespace is there though that failed.
    type Live = (cloud_map::Operation, bool);

    fn deadline(&self) -> Duration {
        self.0.deadline()
    }

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let operation = self.0.read(context).await?;
        let has_failed = operation.status == Some(cloud_map::OperationStatus::Fail);
        Ok((operation, has_failed && self.1.clone().find(context.aws().clone()).await?.is_some()))
    }

    fn next(&self, (operation, is_there): &Self::Live, elapsed: Duration) -> Next {
        match self.0.next(operation, elapsed) {
            _ if *is_there => Next::Done(None),
            Next::Fail(_) if elapsed < USUAL_TIME * 2 => {
                Next::Wait("an earlier request for it to finish".to_owned())
            }
            Next::Fail(failure) => Next::Fail(
                failure.fix("if the VPC has a hosted zone of this name already, choose another `namespace`"),
            ),
            next => next,
        }
    }
}

/// Without this, a `down` just after an interrupted `up` would leave a namespace that nothing records.
struct RemoveUnlisted(Sought);

impl Procedure for RemoveUnlisted {
    /// Its ARN.
    type Live = Option<String>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        self.0.clone().find(context.aws().clone()).await
    }

    fn next(&self, live: &Self::Live, elapsed: Duration) -> Next {
        match live.as_deref().map(|arn| Some(short_name(arn).to_owned())) {
            Some(id) => Next::write(Write::remove(cloud_map::DeleteNamespace { id })),
            None if elapsed < USUAL_TIME * 2 => {
                Next::Wait("Cloud Map to list it, if it is being made".to_owned())
            }
            None => Next::Done(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    fn sought() -> Sought {
        Sought { name: None, tags: Tags::new(), existing: Vec::new() }
    }

    #[test]
    fn a_failed_request_is_no_failure_while_an_earlier_one_may_succeed() {
        let failed = |is_there| (reply(json!({"Status": "FAIL"})), is_there);
        let wait = AwaitNamespace(AwaitOperation(String::new()), sought());
        decides(&wait, [(failed(true), 0, "Done"), (failed(false), 89, "Wait"), (failed(false), 90, "Fail")]);
    }

    #[test]
    fn one_that_may_be_in_the_making_is_waited_for_and_deleted() {
        let listed = Some("namespace/ns-1".to_owned());
        decides(
            &RemoveUnlisted(sought()),
            [(None, 89, "Wait"), (listed, 0, "Write([DeleteNamespace])"), (None, 90, "Done")],
        );
    }
}
