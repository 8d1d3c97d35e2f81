//! The stack's alarms, rules and topic, if its records say that it has any.

use std::collections::BTreeSet;

use ecsmith_aws::{Error, ErrorKind, cloudwatch, events, only, sns};
use ecsmith_ecs::{Arn, if_exists, read_tags, text};
use ecsmith_engine::{Claim, Holds, Id, Observed, Resource};
use ecsmith_manifest::{KeyPath, Severity};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::event_rule::LiveRule;
use super::topic::{ALARMS, LiveTopic, RULES, is_confirmed};
use super::{Alarm, EventRule, Monitoring, Topic};
use crate::Scope;
use crate::desired::Problem;
use crate::records::Memo;

pub(super) async fn read(scope: &Scope<'_>) -> Result<Monitoring, Error> {
    let (alarms, rules, topics, problems) =
        try_join!(alarms(scope), rules(scope), topics(scope), problems(scope))?;
    Ok(Monitoring { topics, rules, alarms, problems })
}

/// `None` unless a plan must look. It gives the ids that what is found holds.
fn holds(scope: &Scope<'_>, memo: &Memo) -> Option<Holds> {
    let is_due = scope.is_for_a_plan && scope.memos().any(|it| it == memo);
    is_due.then(|| Holds::of(scope.records.id_of(memo)))
}

pub fn has_alerts(scope: &Scope<'_>) -> bool {
    scope.memos().any(|it| *it == Memo::Alerts)
}

pub async fn unconfirmed_addresses(scope: &Scope<'_>) -> Result<Vec<String>, Error> {
    if !has_alerts(scope) {
        return Ok(Vec::new());
    }
    let all =
        LiveTopic::subscriptions_of(scope.aws, &scope.site.arn("sns", &scope.site.topic_name())).await?;
    Ok(all.into_iter().filter(|it| !is_confirmed(it)).filter_map(|it| it.endpoint).collect())
}

async fn alarms(scope: &Scope<'_>) -> Result<Observed<Alarm>, Error> {
    let (aws, site, mut observed) = (scope.aws, scope.site, Observed::default());
    let Some(holds) = holds(scope, &Memo::Alarms) else { return Ok(observed) };
    let alarm_types = [cloudwatch::AlarmType::MetricAlarm, cloudwatch::AlarmType::CompositeAlarm];
    let listed = aws
        .all(only!(cloudwatch::DescribeAlarms { alarm_name_prefix: site.alarm_prefix(), alarm_types }))
        .await?;
    listed
        .composite_alarms
        .iter()
        .for_each(|it| observed.add_outsider(text(&it.alarm_name), Claim::Unowned, Holds::default()));
    let tags = listed.metric_alarms.iter().map(async |it| {
        if_exists(aws.call(only!(cloudwatch::ListTagsForResource { resource_arn: &it.alarm_arn })).await)
    });
    for (alarm, reply) in listed.metric_alarms.iter().zip(try_join_all(tags).await?) {
        let (name, Some(reply)) = (text(&alarm.alarm_name), reply) else { continue };
        let tags = read_tags(&reply.tags);
        let holds = if site.owner.owns(Alarm::KIND, &tags) {
            holds.iter().cloned().chain(alarm.alarm_actions.iter().map(Id::from)).collect()
        } else {
            Holds::default()
        };
        observed.add(&site.owner, name, name, tags, holds, alarm.clone());
    }
    Ok(observed)
}

async fn rules(scope: &Scope<'_>) -> Result<Observed<EventRule>, Error> {
    let (aws, site, mut observed) = (scope.aws, scope.site, Observed::default());
    let Some(holds) = holds(scope, &Memo::Alerts) else { return Ok(observed) };
    let listed = aws.all(only!(events::ListRules { name_prefix: site.event_rule_prefix() })).await?.rules;
    let reads = listed.iter().map(async |rule| {
        let tags = aws.call(only!(events::ListTagsForResource { resource_arn: &rule.arn }));
        if_exists(try_join!(tags, aws.all(only!(events::ListTargetsByRule { rule: &rule.name }))))
    });
    for (rule, reply) in listed.iter().zip(try_join_all(reads).await?) {
        let (name, Some((tags, targets))) = (text(&rule.name), reply) else { continue };
        let (tags, targets) = (read_tags(&tags.tags), targets.targets.into_vec());
        let is_ours = site.owner.owns(EventRule::KIND, &tags);
        let holds = holds
            .iter()
            .cloned()
            .chain(targets.iter().filter_map(|it| it.arn.as_ref().map(Id::from)))
            .filter(|_| is_ours)
            .collect();
        observed.add(&site.owner, name, name, tags, holds, LiveRule { rule: rule.clone(), targets });
    }
    Ok(observed)
}

async fn topics(scope: &Scope<'_>) -> Result<Observed<Topic>, Error> {
    let (aws, site, mut observed) = (scope.aws, scope.site, Observed::default());
    let (arn, Some(holds)) = (site.arn("sns", &site.topic_name()), holds(scope, &Memo::Alerts)) else {
        return Ok(observed);
    };
    let Some(topic) = LiveTopic::find(aws, &arn).await? else { return Ok(observed) };
    let tags = async { if_exists(aws.call(only!(sns::ListTagsForResource { resource_arn: &arn })).await) };
    if let (Some(reply), subscriptions) = try_join!(tags, LiveTopic::subscriptions_of(aws, &arn))? {
        let tags = read_tags(&reply.tags);
        let holds = if site.owner.owns(Topic::KIND, &tags) { holds } else { Holds::default() };
        observed.add(&site.owner, &arn, &arn, tags, holds, LiveTopic { subscriptions, ..topic });
    }
    Ok(observed)
}

/// AWS accepts any topic, and then drops in silence what it may not publish there.
async fn problems(scope: &Scope<'_>) -> Result<Vec<Problem>, Error> {
    let wanted = &scope.desired.monitoring;
    let (of_alarms, of_rules) = (
        wanted.alarms.iter().flat_map(|it| &it.settings.notify),
        wanted.rules.iter().flat_map(|it| &it.settings.notify),
    );
    let users = [(ALARMS, BTreeSet::from_iter(of_alarms)), (RULES, BTreeSet::from_iter(of_rules))];
    let named = BTreeSet::from_iter(
        users
            .iter()
            .flat_map(|(_, arns)| arns)
            .filter(|arn| wanted.topics.iter().all(|it| it.settings.arn != ***arn)),
    );
    let at = KeyPath::root().key("alerts").key("notify");
    let problem = |severity, message: String, fix: String| Problem { severity, at: at.clone(), message, fix };
    let checks = named.into_iter().filter(|arn| Arn::is_in(arn, &scope.site.region)).map(async |arn| {
        let topic = match LiveTopic::find(scope.aws, arn).await {
            Err(error) if error.kind == ErrorKind::Denied => {
                let fix = format!("see to it that its policy lets {ALARMS} and {RULES} publish");
                return Ok(Some(problem(
                    Severity::Warning,
                    format!("{arn} was not checked, since AWS denied {}", error.action()),
                    fix,
                )));
            }
            found => found?,
        };
        let Some(topic) = topic else {
            return Ok(Some(problem(
                Severity::Error,
                format!("there is no topic {arn}"),
                "check its ARN".into(),
            )));
        };
        let shut_out =
            users.iter().find(|(service, arns)| arns.contains(arn) && !topic.lets_publish(service));
        Ok::<_, Error>(match (shut_out, topic.attributes.get("KmsMasterKeyId").filter(|it| !it.is_empty())) {
            (Some((service, _)), _) => Some(problem(
                Severity::Error,
                format!("the policy of {arn} does not let {service} publish, so alerts would be lost"),
                format!(
                    "allow that service `sns:Publish` in the topic's policy{}",
                    if *service == RULES { ", with no condition" } else { "" }
                ),
            )),
            (_, Some(key)) if key.ends_with("alias/aws/sns") => Some(problem(
                Severity::Error,
                format!("{arn} is encrypted with AWS's own key, which alarms and rules cannot use"),
                format!("give it a key of your own that {ALARMS} and {RULES} may use"),
            )),
            (_, Some(_)) => Some(problem(
                Severity::Warning,
                format!("{arn} is encrypted, and its key's policy was not checked"),
                format!("see to it that {ALARMS} and {RULES} may use that key"),
            )),
            (None, None) => None,
        })
    });
    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}
