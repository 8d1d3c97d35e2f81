//! A rule of EventBridge's, with its targets. One without any only counts its events, for an alarm or for `status`.

use std::collections::BTreeSet;

use ecsmith_aws::{events, only};
use ecsmith_ecs::json::canonical_text;
use ecsmith_ecs::{listed, text, wire_tags};
use ecsmith_engine::{Failure, Id, Ids, Kind, Link, Resource, Steps, TagChange, Write, digest};
use serde::Serialize;
use serde_json::Value;

/// What the id of each of our targets starts with. Others' stay.
const OURS: &str = "ecsmith-";

#[derive(Clone, Debug, Serialize)]
pub struct EventRule {
    pub name: String,
    pub pattern: String,
    pub enabled: bool,
    /// The ARNs of topics.
    pub notify: BTreeSet<String>,
    pub message: Option<String>,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

pub struct LiveRule {
    pub rule: events::Rule,
    pub targets: Vec<events::Target>,
}

impl LiveRule {
    fn own_targets(&self) -> impl Iterator<Item = &events::Target> {
        self.targets.iter().filter(|it| text(&it.id).starts_with(OURS))
    }
}

impl Resource for EventRule {
    const KIND: Kind = Kind("event_rule");
    type Live = LiveRule;

    fn read(live: &LiveRule, _: &Ids) -> Self {
        let pattern: Value = serde_json::from_str(text(&live.rule.event_pattern)).unwrap_or_default();
        let messages = live.own_targets().map(|it| serde_json::from_str(text(&it.input)).unwrap_or_default());
        Self {
            name: text(&live.rule.name).to_owned(),
            pattern: canonical_text(&pattern),
            enabled: live.rule.state != Some(events::RuleState::Disabled),
            notify: live.own_targets().filter_map(|it| it.arn.clone()).collect(),
            message: BTreeSet::<String>::from_iter(messages).into_iter().reduce(|all, it| all + " / " + &it),
            needs: Vec::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        self.put("create", steps);
        self.put_targets(steps);
    }

    fn update(&self, have: &Self, live: &LiveRule, steps: &mut Steps<'_>) {
        if (&self.pattern, self.enabled) != (&have.pattern, have.enabled) {
            self.put("update", steps);
        }
        let dropped = live.own_targets().filter(|it| !self.notify.contains(text(&it.arn)));
        remove_targets(&self.name, dropped, steps);
        if (&self.notify, &self.message) != (&have.notify, &have.message) {
            self.put_targets(steps);
        }
    }

    fn retag(_: &Id, live: &LiveRule, change: TagChange, steps: &mut Steps<'_>) {
        let resource_arn = &live.rule.arn;
        let remove = |tag_keys| only!(events::UntagResource { resource_arn, tag_keys });
        steps
            .retag(change, remove, |tags| only!(events::TagResource { resource_arn, tags: wire_tags(tags) }));
    }

    fn delete(name: &Id, live: &LiveRule, steps: &mut Steps<'_>) {
        remove_targets(name, live.targets.iter(), steps);
        steps.write("delete", Write::remove(only!(events::DeleteRule { name })));
    }
}

impl EventRule {
    fn put(&self, action: &str, steps: &mut Steps<'_>) {
        let (name, event_pattern, tags) = (&self.name, &self.pattern, wire_tags(&steps.tags()));
        let request = only!(events::PutRule { name, event_pattern, state: events::RuleState::Enabled, tags });
        steps.write(action, Write::fixed(request)).after(&self.needs);
    }

    /// EventBridge reports a target that it has refused inside a successful reply.
    fn put_targets(&self, steps: &mut Steps<'_>) {
        let input = self.message.as_deref().map(|it| Value::from(it).to_string());
        let targets = listed(self.notify.iter().map(|arn| {
            only!(events::Target { id: format!("{OURS}{}", digest(&[arn], 10)), arn, input: &input })
        }));
        if !targets.is_empty() {
            let write =
                Write::fixed(only!(events::PutTargets { rule: &self.name, targets })).checked(|reply| {
                    let refused = reply.failed_entries.first()?;
                    Some(
                        Failure::new(format!(
                            "EventBridge refused a target: {}",
                            text(&refused.error_message)
                        ))
                        .fix("run the command again"),
                    )
                });
            steps.write("set its targets", write).after(&self.needs);
        }
    }
}

fn remove_targets<'t>(rule: &str, targets: impl Iterator<Item = &'t events::Target>, steps: &mut Steps<'_>) {
    let ids = listed(targets.filter_map(|it| it.id.clone()));
    if !ids.is_empty() {
        steps.write("remove targets", Write::remove(only!(events::RemoveTargets { rule, ids })));
    }
}
