//! A Cloud Map service: the DNS name under which ECS registers one service's tasks.

use std::time::Duration;

use ecsmith_aws::servicediscovery::RecordType;
use ecsmith_aws::{Aws, Error, List, only, servicediscovery as cloud_map};
use ecsmith_ecs::{Harm, if_exists, read_tags, short_name, text, wire_tags};
use ecsmith_engine::{
    Context, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, Steps, TagChange, Write,
};
use serde::Serialize;

use super::{await_operation, start, tags_of};

#[derive(Clone, Debug, Serialize)]
pub struct Registry {
    pub name: String,
    pub namespace: Link,
    pub record: RecordType,
    pub ttl_seconds: i64,
    #[serde(skip)]
    pub description: String,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

pub struct LiveRegistry {
    pub service: cloud_map::ServiceSummary,
    pub namespace_arn: String,
    pub namespace_name: String,
}

impl LiveRegistry {
    pub fn dns_name(&self) -> String {
        format!("{}.{}", text(&self.service.name), self.namespace_name)
    }
}

impl Resource for Registry {
    const KIND: Kind = Kind("registry");
    type Live = LiveRegistry;

    fn read(live: &LiveRegistry, ids: &Ids) -> Self {
        let record = live
            .service
            .dns_config
            .iter()
            .flat_map(|dns| &dns.dns_records)
            .next()
            .cloned()
            .unwrap_or_default();
        Self {
            name: text(&live.service.name).to_owned(),
            namespace: ids.link(&live.namespace_arn),
            record: record.r#type.unwrap_or(RecordType::A),
            ttl_seconds: record.ttl.unwrap_or_default(),
            description: String::new(),
            needs: Vec::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(unique_name(&self.name, &self.namespace))
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.name != have.name || self.namespace != have.namespace {
            return Some(Replacement::CreateFirst);
        }
        (self.record != have.record).then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (registry, tags) = (self.clone(), steps.tags());
        let request =
            move |ids: &Ids| cloud_map::CreateService { tags: wire_tags(&tags), ..registry.request(ids) };
        let write =
            Write::create(request, look).gives(steps.key(), |reply| reply.service.as_ref()?.arn.clone());
        steps.write("create", write).after(&self.needs);
    }

    fn update(&self, have: &Self, live: &LiveRegistry, steps: &mut Steps<'_>) {
        if self.ttl_seconds != have.ttl_seconds {
            let change = only!(cloud_map::ServiceChange {
                description: &self.description,
                dns_config: cloud_map::DnsConfigChange { dns_records: self.records() }
            });
            let write =
                Write::fixed(only!(cloud_map::UpdateService { id: &live.service.id, service: change }));
            let operation =
                start("set the TTL", write, |reply| Some(text(&reply.operation_id).to_owned()), &[], steps);
            await_operation(operation, steps);
        }
    }

    fn retag(arn: &Id, _: &LiveRegistry, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(_: &Id, live: &LiveRegistry, steps: &mut Steps<'_>) {
        // A listing may leave the count out.
        if live.service.instance_count != Some(0) {
            Harm::StopsResolving(live.dns_name()).show(steps);
        }
        let id = text(&live.service.id).to_owned();
        steps.run("delete", move |_| Remove(id.clone()));
    }
}

impl Registry {
    pub fn request(&self, ids: &Ids) -> cloud_map::CreateService {
        only!(cloud_map::CreateService {
            name: &self.name,
            namespace_id: short_name(&ids.of(&self.namespace)).to_owned(),
            description: &self.description,
            dns_config: only!(cloud_map::DnsConfig {
                routing_policy: cloud_map::RoutingPolicy::Multivalue,
                dns_records: self.records()
            }),
            // With this, ECS reports each task's health, and DNS leaves out the unhealthy.
            health_check_custom_config: only!(cloud_map::HealthCheckCustomConfig { failure_threshold: 1 })
        })
    }

    fn records(&self) -> List<cloud_map::DnsRecord> {
        [only!(cloud_map::DnsRecord { r#type: &self.record, ttl: self.ttl_seconds })].into()
    }
}

pub(crate) fn unique_name(name: &str, namespace: &Link) -> String {
    format!("{} in {}", name.to_lowercase(), short_name(&namespace.to_string()))
}

pub async fn list(aws: &Aws, namespace_id: &str) -> Result<Vec<cloud_map::ServiceSummary>, Error> {
    let filter = only!(cloud_map::ServiceFilter {
        name: cloud_map::ServiceFilterName::NamespaceId,
        values: [namespace_id.to_owned()],
        condition: cloud_map::FilterCondition::Eq
    });
    let reply = aws.all(only!(cloud_map::ListServices { filters: [filter] })).await;
    Ok(if_exists(reply)?.unwrap_or_default().services.into_vec())
}

async fn look(
    aws: Aws,
    request: cloud_map::CreateService,
) -> Result<Option<cloud_map::CreateServiceOutput>, Error> {
    let listed = list(&aws, text(&request.namespace_id)).await?;
    let Some(found) = listed.into_iter().find(|service| service.name == request.name) else {
        return Ok(None);
    };
    let live = tags_of(&aws, &found.arn).await?.unwrap_or_default();
    let is_ours = read_tags(&request.tags).iter().all(|(key, value)| live.get(key) == Some(value));
    let service = Some(only!(cloud_map::Service { arn: found.arn }));
    Ok(is_ours.then_some(cloud_map::CreateServiceOutput { service }))
}

/// ECS deregisters its tasks late, and now and then never, and any instance blocks the deletion.
struct Remove(String);

impl Procedure for Remove {
    /// The ids of its instances, while it exists.
    type Live = Option<Vec<Option<String>>>;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let request = only!(cloud_map::ListInstances { service_id: &self.0 });
        let reply = if_exists(context.aws().all(request).await)?;
        Ok(reply.map(|reply| reply.instances.into_iter().map(|instance| instance.id).collect()))
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        let id = || Some(self.0.clone());
        match live.as_deref() {
            None => Next::Done(None),
            Some([]) => Next::write(Write::remove(cloud_map::DeleteService { id: id() })),
            Some(instances) => {
                let deregister = |instance: &Option<String>| {
                    Write::optional(cloud_map::DeregisterInstance {
                        service_id: id(),
                        instance_id: instance.clone(),
                    })
                    .into()
                };
                Next::Write(instances.iter().map(deregister).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::decides;

    use super::*;

    #[test]
    fn a_name_is_emptied_before_it_is_deleted() {
        let rows = [
            (Some(vec![None, None]), 0, "Write([DeregisterInstance, DeregisterInstance])"),
            (Some(Vec::new()), 0, "Write([DeleteService])"),
            (None, 0, "Done"),
        ];
        decides(&Remove(String::new()), rows);
    }
}
