use ecsmith_aws::elbv2::ProtocolEnum;
use ecsmith_aws::{Aws, Error, elbv2};
use ecsmith_engine::{Ids, Kind, Link, Order, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::action::Action;
use super::if_made_with;
use crate::resources::wire_tags;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listener {
    pub load_balancer: Link,
    pub port: i32,
    pub protocol: ProtocolEnum,
    pub default_action: Action,
}

impl Resource for Listener {
    const KIND: Kind = Kind("listener");
    type Live = elbv2::Listener;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        Self {
            load_balancer: ids.link(text(&live.load_balancer_arn)),
            port: live.port.unwrap_or_default(),
            protocol: live.protocol.clone().unwrap_or(ProtocolEnum::Http),
            default_action: Action::read(&live.default_actions, ids),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(name(&self.load_balancer.key()?.name, self.port))
    }

    fn replacement(&self, have: &Self) -> Option<Order> {
        (self.load_balancer != have.load_balancer).then_some(Order::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (listener, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| elbv2::CreateListener {
            load_balancer_arn: Some(ids.of(&listener.load_balancer)),
            port: Some(listener.port),
            protocol: Some(listener.protocol.clone()),
            default_actions: listener.default_action.wire(ids),
            tags: wire_tags(&tags),
            ..Default::default()
        };
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.listeners.first()?.listener_arn.clone());
        steps.write("create", write);
    }

    fn update(&self, have: &Self, _: &Self::Live, steps: &mut Steps<'_>) {
        if self != have {
            let (listener, this) = (self.clone(), steps.this());
            let request = move |ids: &Ids| elbv2::ModifyListener {
                listener_arn: Some(ids.of(&this)),
                port: Some(listener.port),
                protocol: Some(listener.protocol.clone()),
                default_actions: listener.default_action.wire(ids),
                ..Default::default()
            };
            steps.write("update", Write::set(request));
        }
    }

    fn retag(arn: &str, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &str, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(elbv2::DeleteListener { listener_arn: Some(arn.to_owned()) }));
    }
}

/// A listener has no name in AWS, but a balancer has only one on each port.
pub(crate) fn name(balancer: &str, port: i32) -> String {
    format!("{balancer}.{port}")
}

async fn look(
    aws: Aws,
    request: elbv2::CreateListener,
) -> Result<Option<elbv2::CreateListenerOutput>, Error> {
    let describe =
        elbv2::DescribeListeners { load_balancer_arn: request.load_balancer_arn, ..Default::default() };
    let found = aws.all(describe).await?.listeners.into_iter().find(|listener| listener.port == request.port);
    let ours = if_made_with(&aws, &request.tags, found, |listener| &listener.listener_arn).await?;
    Ok(ours.map(|listeners| elbv2::CreateListenerOutput { listeners }))
}
