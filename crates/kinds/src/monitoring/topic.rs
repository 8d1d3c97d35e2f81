//! The stack's SNS topic, with its e-mail subscriptions. Subscriptions of other kinds stay.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, only, sns};
use ecsmith_ecs::{Arn, if_exists, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, Steps, TagChange, Write};
use serde::Serialize;
use serde_json::{Value, json};

pub const ALARMS: &str = "cloudwatch.amazonaws.com";
pub const RULES: &str = "events.amazonaws.com";
const EMAIL: &str = "email";
const POLICY: &str = "Policy";

#[derive(Clone, Debug, Serialize)]
pub struct Topic {
    pub arn: String,
    pub emails: BTreeSet<String>,
    /// The services that its policy lets publish.
    pub publishers: BTreeSet<&'static str>,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

pub struct LiveTopic {
    pub arn: String,
    pub attributes: BTreeMap<String, String>,
    pub subscriptions: Vec<sns::Subscription>,
}

impl LiveTopic {
    /// Without its subscriptions.
    pub async fn find(aws: &Aws, topic_arn: &str) -> Result<Option<Self>, Error> {
        let reply = if_exists(aws.call(only!(sns::GetTopicAttributes { topic_arn })).await)?;
        Ok(reply.map(|it| Self {
            arn: topic_arn.to_owned(),
            attributes: it.attributes.unwrap_or_default(),
            subscriptions: Vec::new(),
        }))
    }

    pub async fn subscriptions_of(aws: &Aws, topic_arn: &str) -> Result<Vec<sns::Subscription>, Error> {
        let reply = if_exists(aws.all(only!(sns::ListSubscriptionsByTopic { topic_arn })).await)?;
        let all = reply.unwrap_or_default().subscriptions.into_iter();
        // One whose owner has followed the link to unsubscribe is still listed for a while.
        Ok(all.filter(|it| text(&it.protocol) == EMAIL && text(&it.subscription_arn) != "Deleted").collect())
    }

    /// A condition never holds for a rule, which tells SNS nothing of itself.
    pub fn lets_publish(&self, service: &str) -> bool {
        let policy: Value = self.attributes.get(POLICY).and_then(|it| it.parse().ok()).unwrap_or_default();
        fn each(value: &Value) -> &[Value] {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        }
        let has = |value: &Value, words: &[&str]| {
            each(value)
                .iter()
                .filter_map(Value::as_str)
                .any(|it| words.iter().any(|word| it.eq_ignore_ascii_case(word)))
        };
        each(&policy["Statement"]).iter().any(|it| {
            let principal = &it["Principal"];
            it["Effect"] == "Allow"
                && has(&it["Action"], &["sns:Publish", "sns:*", "*"])
                && (has(&principal["Service"], &[service])
                    || has(&principal["AWS"], &["*"])
                    || principal == "*")
                && (service != RULES || it["Condition"].is_null())
        })
    }
}

pub fn is_confirmed(subscription: &sns::Subscription) -> bool {
    text(&subscription.subscription_arn).starts_with("arn:")
}

impl Resource for Topic {
    const KIND: Kind = Kind("topic");
    type Live = LiveTopic;

    fn read(live: &LiveTopic, _: &Ids) -> Self {
        Self {
            arn: live.arn.clone(),
            emails: live.subscriptions.iter().filter_map(|it| it.endpoint.clone()).collect(),
            publishers: [ALARMS, RULES].into_iter().filter(|it| live.lets_publish(it)).collect(),
            needs: Vec::new(),
        }
    }

    /// One that was never confirmed cannot be removed, gets nothing, and expires by itself.
    fn read_for(&self, live: &LiveTopic, ids: &Ids) -> Self {
        let counted = live
            .subscriptions
            .iter()
            .filter(|it| is_confirmed(it) || self.emails.contains(text(&it.endpoint)));
        Self { emails: counted.filter_map(|it| it.endpoint.clone()).collect(), ..Self::read(live, ids) }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.arn.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (name, attributes) =
            (Arn::resource_in(&self.arn), BTreeMap::from([(POLICY.to_owned(), self.policy())]));
        let request = only!(sns::CreateTopic { name, attributes, tags: wire_tags(&steps.tags()) });
        steps.write("create", Write::fixed(request)).after(&self.needs);
        self.subscribe(self.emails.iter(), steps);
    }

    fn update(&self, have: &Self, live: &LiveTopic, steps: &mut Steps<'_>) {
        if self.publishers != have.publishers {
            steps.note("its whole policy is put back");
            let request = only!(sns::SetTopicAttributes {
                topic_arn: &self.arn,
                attribute_name: POLICY,
                attribute_value: self.policy()
            });
            steps.write("set its policy", Write::fixed(request));
        }
        self.subscribe(self.emails.difference(&have.emails), steps);
        for dropped in live
            .subscriptions
            .iter()
            .filter(|it| is_confirmed(it) && !self.emails.contains(text(&it.endpoint)))
        {
            steps.write(
                "unsubscribe an address",
                Write::remove(only!(sns::Unsubscribe { subscription_arn: &dropped.subscription_arn })),
            );
        }
    }

    fn retag(resource_arn: &Id, _: &LiveTopic, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |tag_keys| only!(sns::UntagResource { resource_arn, tag_keys });
        steps.retag(change, remove, |tags| only!(sns::TagResource { resource_arn, tags: wire_tags(tags) }));
    }

    fn delete(topic_arn: &Id, _: &LiveTopic, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(sns::DeleteTopic { topic_arn })));
    }
}

impl Topic {
    fn policy(&self) -> String {
        let allow = |id: &str, service| json!({"Sid": id, "Effect": "Allow", "Principal": {"Service": service}, "Action": "sns:Publish", "Resource": self.arn});
        let mut alarms = allow("Alarms", ALARMS);
        alarms["Condition"] =
            json!({"StringEquals": {"aws:SourceAccount": Arn::parse(&self.arn).map(|it| it.account)}});
        json!({"Version": "2012-10-17", "Statement": [alarms, allow("Rules", RULES)]}).to_string()
    }

    fn subscribe<'e>(&self, addresses: impl Iterator<Item = &'e String>, steps: &mut Steps<'_>) {
        for (index, endpoint) in addresses.enumerate() {
            if index == 0 {
                steps.note("SNS sends each new address a link, and no alert until that is followed");
            }
            steps.write(
                "subscribe an address",
                Write::fixed(only!(sns::Subscribe { topic_arn: &self.arn, protocol: EMAIL, endpoint })),
            );
        }
    }
}

/// What to say of the addresses that are subscribed, and would hear nothing.
pub fn unconfirmed(
    wanted: &[ecsmith_engine::Wanted<Topic>],
    live: &ecsmith_engine::Observed<Topic>,
) -> Vec<String> {
    let pending = live.owned.iter().flat_map(|it| &it.live.subscriptions).filter(|it| !is_confirmed(it));
    let pending = pending
        .map(|it| text(&it.endpoint))
        .filter(|address| wanted.iter().any(|it| it.settings.emails.contains(*address)));
    pending
        .map(|address| format!("{address} gets no alerts until the link in SNS's e-mail to it is followed"))
        .collect()
}
