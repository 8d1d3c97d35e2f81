//! `alerts`: an alarm or a rule for each kind of trouble, with a message that says what to run next.

use std::collections::BTreeSet;

use ecsmith_ecs::metrics::Metric;
use ecsmith_ecs::service::poll::ServiceId;
use ecsmith_ecs::{Arn, DefinitionId, short_name};
use ecsmith_engine::{ByName, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::monitoring::alarm::Condition;
use ecsmith_kinds::monitoring::route::{Trouble, WatchedRoute};
use ecsmith_kinds::monitoring::topic::{ALARMS, RULES};
use ecsmith_kinds::monitoring::{Alarm, EventRule, Topic, events};
use ecsmith_kinds::paths::{job_path, service_path};
use ecsmith_kinds::records::Memo;
use ecsmith_manifest::{self as manifest, Alert, KeyPath, StoreSettings, Threshold, Thresholds};
use ecsmith_rollout::traffic_gate::FailureNotice;
use serde_json::Value;

use super::routes::Front;
use super::{Lowering, MAIN};

const GIB: u64 = 1 << 30;

/// What an alert is about.
#[derive(Clone, Copy)]
struct Subject<'s> {
    name: &'s str,
    at: &'s KeyPath,
}

impl Lowering<'_> {
    /// `None` if it is off.
    fn threshold(&self, alert: Alert, own: &Thresholds, usual: u32) -> Option<u32> {
        let of_the_stack = self.manifest.alerts.as_ref()?.thresholds.get(&alert);
        match (own.get(&alert).or(of_the_stack), of_the_stack) {
            (Some(Threshold::Off), _) => None,
            (Some(Threshold::At(number)), _) | (_, Some(Threshold::At(number))) => Some(*number),
            _ => Some(usual),
        }
    }

    fn is_on(&self, alert: Alert, own: &Thresholds) -> bool {
        self.threshold(alert, own, 1).is_some()
    }

    fn topics(&self) -> BTreeSet<String> {
        let Some(alerts) = &self.manifest.alerts else { return BTreeSet::new() };
        let own = (!alerts.emails.is_empty()).then(|| self.site.arn("sns", &self.site.topic_name()));
        alerts.topics.iter().cloned().chain(own).collect()
    }

    fn message(&self, trouble: &str, command: &str) -> String {
        let (owner, region) = (&self.site.owner, &self.site.region);
        let env = owner.env.as_ref().map(|env| format!(" --env {env}")).unwrap_or_default();
        format!("Stack {} in {region}: {trouble}. Run `ecsmith {command}{env}`.", owner.stack)
    }

    fn alarm(
        &mut self,
        subject: Subject<'_>,
        word: &str,
        message: String,
        condition: Condition,
        route: Option<WatchedRoute>,
    ) {
        let (key, needs) =
            (format!("{}.{word}", subject.name), vec![self.remember(Memo::Alarms), Topic::link(MAIN)]);
        let alarm = Alarm {
            name: self.site.alarm_prefix() + &key,
            message,
            condition,
            notify: self.topics(),
            edited_by_hand: false,
            route,
            needs,
        };
        self.add(&key, Origin::new(subject.at.clone()), alarm);
    }

    /// Returns its name. Without a message it only counts.
    fn rule(&mut self, subject: Subject<'_>, word: &str, pattern: &Value, message: Option<String>) -> String {
        let name = self.site.event_rule_name(subject.name, word);
        let rule = EventRule {
            name: name.clone(),
            pattern: ecsmith_ecs::json::canonical_text(pattern),
            enabled: true,
            notify: if message.is_some() { self.topics() } else { BTreeSet::new() },
            message,
            needs: vec![self.remember(Memo::Alerts), Topic::link(MAIN)],
        };
        self.add(&format!("{}.{word}", subject.name), Origin::new(subject.at.clone()), rule);
        name
    }

    /// Returns who hears of a release that ecsmith itself fails.
    pub(super) fn service_alerts(
        &mut self,
        name: &str,
        service: &manifest::Service,
        id: &ServiceId,
        front: &Front,
    ) -> Option<FailureNotice> {
        let (own, at, site) = (&service.alerts, service_path(name), self.site);
        let (subject, doctor) = (Subject { name, at: &at }, format!("doctor {name}"));
        let count = match &service.count {
            manifest::Count::Tasks(count) => *count,
            manifest::Count::Scaled(range) => range.min,
            manifest::Count::Daemon => 0,
        };
        let crashes = self.threshold(Alert::CrashLoop, own, count.div_ceil(2).max(3));
        let (has_no_target, has_placement) =
            (self.is_on(Alert::NoTarget, own) && !front.routes.is_empty(), self.is_on(Alert::Placement, own));
        let exits = if front.routes.is_empty() { events::Exits::Failing } else { events::Exits::All };
        let failed = (crashes.is_some() || has_no_target)
            .then(|| self.rule(subject, "crashed", &events::crashed(site, id, exits), None));
        let unplaced = (has_placement || has_no_target)
            .then(|| self.rule(subject, "unplaced", &events::unplaced(site, id), None));
        if let Some((least, rule)) = crashes.zip(failed.as_ref()) {
            // Without a point for the newest period, the alarm would go by an older one, and fire again.
            let condition =
                Condition::on(format!("FILL(crashed, 0) >= {least}"), [("crashed", Metric::of_rule(rule))])
                    .during((1, 1), 900);
            let message = self.message(
                &format!("{name} is in a crash loop, with {least} or more failed tasks in 15 minutes"),
                &doctor,
            );
            self.alarm(subject, "crash-loop", message, condition, None);
        }
        if let Some(rule) = unplaced.as_ref().filter(|_| has_placement) {
            let condition = Condition::on("unplaced > 0".into(), [("unplaced", Metric::of_rule(rule))]);
            self.alarm(
                subject,
                "placement",
                self.message(&format!("ECS cannot place the tasks of {name}"), &doctor),
                condition,
                None,
            );
        }
        for route in &front.routes {
            let is_network = route.listener.is_none();
            let add = |this: &mut Self, word, message, trouble| {
                let watched = WatchedRoute {
                    balancer: route.balancer.clone(),
                    is_network,
                    group: route.group.clone(),
                    trouble,
                };
                let condition = watched.condition(&this.desired.balancing.target_groups);
                this.alarm(
                    Subject { name: &route.group, ..subject },
                    word,
                    message,
                    condition,
                    Some(watched),
                );
            };
            if let Some(per_mille) = self.threshold(Alert::ErrorRate, own, 50).filter(|_| !is_network) {
                let trouble = format!("{name} fails over {}% of its requests", f64::from(per_mille) / 10.0);
                let message = self.message(&trouble, &format!("metrics {name}"));
                add(self, "errors", message, Trouble::Errors { per_mille });
            }
            if has_no_target {
                let (message, rules) = (
                    self.message(&format!("a route to {name} has no healthy target"), &doctor),
                    failed.iter().chain(&unplaced),
                );
                add(self, "no-target", message, Trouble::NoTarget { rules: rules.cloned().collect() });
            }
        }
        self.is_on(Alert::FailedRelease, own).then(|| {
            let (pattern, fate) = match (service.deploy.controller, &service.deploy.deployment_group) {
                (manifest::Controller::Ecs, _) => (events::failed_deployment(site, id), "failed"),
                (_, group) => {
                    let application = site.application_name(name);
                    let names = group
                        .as_deref()
                        .and_then(|it| it.split_once('/'))
                        .unwrap_or((&application, &application));
                    (events::failed_in_codedeploy(names), "failed or was stopped")
                }
            };
            let text = self.message(&format!("a release of {name} {fate}"), &format!("history {name}"));
            self.rule(subject, "release", &pattern, Some(text.clone()));
            FailureNotice { topics: self.topics().into_iter().collect(), text }
        })
    }

    /// It comes after the jobs and the stores.
    pub(super) fn stack_alerts(&mut self) {
        let (Some(alerts), at) = (&self.manifest.alerts, KeyPath::root().key("alerts")) else { return };
        let needs = vec![self.remember(Memo::Alerts)];
        if !alerts.emails.is_empty() {
            let (arn, emails) =
                (self.site.arn("sns", &self.site.topic_name()), alerts.emails.iter().cloned().collect());
            self.add(
                MAIN,
                Origin::new(at.key("notify")),
                Topic { arn, emails, publishers: [ALARMS, RULES].into(), needs },
            );
        }
        let is_placed = self.facts.is_surveyed || self.manifest.identity.region.is_some();
        for topic in alerts.topics.iter().filter(|arn| is_placed && !Arn::is_in(arn, &self.site.region)) {
            self.refuse(
                &at.key("notify"),
                format!("{topic} is in another region than the stack"),
                "use a topic in the stack's region",
            );
        }
        self.job_alerts(&at);
        self.store_alerts();
    }

    fn job_alerts(&mut self, of_the_stack: &KeyPath) {
        let (cluster, site, mut scheduled, mut is_watched) =
            (self.cluster_name(), self.site, Vec::new(), false);
        for (name, job) in &self.manifest.jobs {
            let Some(config) = self.desired.releasing.jobs.by_name(name).and_then(|it| it.settings.config())
            else {
                continue;
            };
            let (family, at) = (DefinitionId::of(&config.task_definition).family.to_owned(), job_path(name));
            scheduled.extend(job.schedule.as_ref().map(|_| family.clone()));
            if !self.is_on(Alert::FailedJob, &job.alerts) {
                continue;
            }
            is_watched |= job.schedule.is_some();
            let containers =
                self.blueprints.get(name).map_or(&[][..], |it| &it.request.container_definitions);
            let is_alone = ecsmith_ecs::revision::helpers::without_helpers(containers).count() == 1;
            let (subject, message) = (
                Subject { name, at: &at },
                self.message(&format!("the job {name} failed"), &format!("doctor {name}")),
            );
            self.rule(
                subject,
                events::FAILED,
                &events::failed_job(site, cluster, &family, is_alone),
                Some(message),
            );
            self.rule(subject, events::ENDED, &events::ended_job(site, cluster, &family), None);
        }
        if is_watched {
            let subject = Subject { name: "schedules", at: of_the_stack };
            let rule = self.rule(subject, "started", &events::started_job(site, cluster, &scheduled), None);
            let of = |name| Metric::of_schedules(name, &site.schedule_group_name());
            let metrics = [
                ("tried", of("InvocationAttemptCount")),
                ("refused", of("TargetErrorCount")),
                ("dropped", of("InvocationDroppedCount")),
                ("started", Metric::of_rule(&rule)),
            ];
            // RunTask can answer with no task, which Scheduler counts as a success. A task may start in the period
            // after its try, and so the sum runs on. FILL gives the quiet periods that follow a point.
            let when = "RUNNING_SUM(FILL(tried - refused + dropped - started, 0)) > 0".to_owned();
            let message = self.message("a scheduled job never started", "status");
            self.alarm(
                subject,
                "never-started",
                message,
                Condition::on(when, metrics).during((3, 3), 300),
                None,
            );
        }
    }

    fn store_alerts(&mut self) {
        let usual = Thresholds::new();
        for (written, store) in &self.manifest.stores {
            let (name, at, data) = (store.id.to_string(), written.path(), &self.desired.data);
            let alert = match &store.settings {
                StoreSettings::Queue(_) => data
                    .queues
                    .by_name(&store.id.name)
                    .zip(self.threshold(Alert::DeadLetters, &usual, 1))
                    .map(|(queue, least)| {
                        let dead = Metric::queue_depth(short_name(&queue.settings.place.dead_letter_url));
                        let condition = Condition::on(format!("dead >= {least}"), [("dead", dead)]);
                        (
                            "dead-letters",
                            self.message(
                                &format!("{written} has messages in its dead-letter queue"),
                                "status",
                            ),
                            condition,
                        )
                    }),
                StoreSettings::Database(_) => data
                    .databases
                    .by_name(&store.id.name)
                    .zip(self.threshold(Alert::FreeDisk, &usual, 5))
                    .map(|(database, percent)| {
                        let bytes = u64::from(database.settings.storage_gib.unsigned_abs()) * GIB / 100
                            * u64::from(percent);
                        let free =
                            Metric::of_database("FreeStorageSpace", "Minimum", &database.settings.identifier);
                        let condition = Condition::on(format!("free < {bytes}"), [("free", free)]);
                        ("disk", self.message(&format!("{written} is short of disk"), "metrics"), condition)
                    }),
                StoreSettings::Cache(_) | StoreSettings::Bucket(_) | StoreSettings::Secret(_) => None,
            };
            if let Some((word, message, condition)) = alert {
                self.alarm(Subject { name: &name, at: &at }, word, message, condition, None);
            }
        }
    }
}
