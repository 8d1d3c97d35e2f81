//! A service's application in CodeDeploy, with its one deployment group and its traffic configuration.

use ecsmith_aws::{Aws, Error, Structure, codedeploy, only};
use ecsmith_ecs::json::{merge, project};
use ecsmith_ecs::{Site, has_tags, if_exists, kind, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;
use serde_json::json;

use super::Shaped;

#[derive(Clone, Debug, Serialize)]
pub struct DeploymentGroup {
    pub application: String,
    /// A CreateDeploymentGroup request, without its names.
    #[serde(flatten)]
    pub group: Shaped,
    #[serde(skip)]
    pub arn: String,
    /// Its own, unless all the traffic moves at once. The name says all that it does, as it cannot change.
    #[serde(skip)]
    pub configuration: Option<codedeploy::CreateDeploymentConfig>,
    #[serde(skip)]
    pub service: Option<Link>,
    /// Whether the service still has to be handed over to CodeDeploy.
    #[serde(skip)]
    pub awaits_handover: bool,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

pub struct LiveDeploymentGroup {
    pub application: String,
    pub group: Option<codedeploy::DeploymentGroupInfo>,
    /// The names of the traffic configurations that were made for it.
    pub configurations: Vec<String>,
}

impl Resource for DeploymentGroup {
    const KIND: Kind = kind::DEPLOYMENT_GROUP;
    type Live = LiveDeploymentGroup;

    fn read(live: &Self::Live, _: &Ids) -> Self {
        Self {
            application: live.application.clone(),
            group: Shaped::fixed(live.group.as_ref().map_or(json!({}), Structure::to_json)),
            arn: String::new(),
            configuration: None,
            service: None,
            awaits_handover: false,
            needs: Vec::new(),
        }
    }

    /// CodeDeploy leaves out what is switched off, and keeps no order in its lists.
    fn read_for(&self, live: &Self::Live, ids: &Ids) -> Self {
        let Some(mut group) = live.group.clone() else { return Self::read(live, ids) };
        let alarms = group.alarm_configuration.get_or_insert_default();
        alarms.enabled.get_or_insert(false);
        alarms.alarms.to_mut().sort_by_key(|alarm| alarm.name.clone());
        let rollback = group.auto_rollback_configuration.get_or_insert_default();
        rollback.enabled.get_or_insert(false);
        rollback.events.to_mut().sort();
        for pair in
            group.load_balancer_info.iter_mut().flat_map(|info| info.target_group_pair_info_list.to_mut())
        {
            pair.target_groups.to_mut().sort_by_key(|group| group.name.clone());
        }
        let has_test_route = |json: &serde_json::Value| {
            !json["loadBalancerInfo"]["targetGroupPairInfoList"][0]["testTrafficRoute"]["listenerArns"][0]
                .is_null()
        };
        let (whole, wanted) = (group.to_json(), self.group.shown());
        let mut have = project(&whole, wanted);
        if has_test_route(&whole) && !has_test_route(wanted) {
            merge(&mut have, &json!({"loadBalancerInfo": whole["loadBalancerInfo"]}));
        }
        Self { group: Shaped::fixed(have), ..Self::read(live, ids) }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.application.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.application != have.application).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(codedeploy::CreateApplication {
            application_name: &self.application,
            compute_platform: codedeploy::ComputePlatform::Ecs,
            tags: wire_tags(&steps.tags())
        });
        let arn = self.arn.clone();
        let write =
            Write::create(move |_| request.clone(), move |aws, request| look(aws, request, arn.clone()));
        steps.write("create the application", write).after(&self.needs);
        self.add_configuration(&[], steps);
        self.add_group(steps);
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        self.add_configuration(&live.configurations, steps);
        if live.group.is_none() {
            self.add_group(steps);
        } else if self.group != have.group {
            let (name, group) = (Some(self.application.clone()), self.group.clone());
            let request = move |ids: &Ids| codedeploy::UpdateDeploymentGroup {
                application_name: name.clone(),
                current_deployment_group_name: name.clone(),
                ..Structure::from_json(group.with(ids)).unwrap_or_default()
            };
            // CodeDeploy checks that the service is active, and the service's release waits for this.
            steps.write("update", Write::set(request)).after(&self.needs).after_creating(&self.service);
        }
        let wanted = self.configuration.as_ref().and_then(|it| it.deployment_config_name.as_ref());
        remove_configurations(live.configurations.iter().filter(|name| Some(*name) != wanted), steps);
    }

    /// The application's tags are the ones that are compared, so it goes last.
    fn retag(arn: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        let group = format!("{}/{}", arn.replacen(":application:", ":deploymentgroup:", 1), live.application);
        let group = live.group.is_some().then_some((group, "the group's tags"));
        for (arn, tags) in group.into_iter().chain([(arn.to_string(), "tags")]) {
            let resource_arn = Some(arn);
            if !change.remove.is_empty() {
                let (resource_arn, tag_keys) = (resource_arn.clone(), change.remove.clone().into());
                let request = codedeploy::UntagResource { resource_arn, tag_keys };
                steps.write(&format!("remove {tags}"), Write::fixed(request));
            }
            if !change.set.is_empty() {
                let request = codedeploy::TagResource { resource_arn, tags: wire_tags(&change.set) };
                steps.write(&format!("set {tags}"), Write::fixed(request));
            }
        }
    }

    /// The application goes last, since it is how the rest is found.
    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        let name = || Some(live.application.clone());
        if live.group.is_some() {
            steps.write(
                "delete the group",
                Write::remove(codedeploy::DeleteDeploymentGroup {
                    application_name: name(),
                    deployment_group_name: name(),
                }),
            );
        }
        remove_configurations(live.configurations.iter(), steps);
        steps.write(
            "delete the application",
            Write::remove(codedeploy::DeleteApplication { application_name: name() }),
        );
    }
}

impl DeploymentGroup {
    fn add_configuration(&self, present: &[String], steps: &mut Steps<'_>) {
        if let Some(request) = self
            .configuration
            .clone()
            .filter(|it| !present.iter().any(|name| name == text(&it.deployment_config_name)))
        {
            steps.write("create the traffic configuration", Write::add(move |_| request.clone()));
        }
    }

    fn add_group(&self, steps: &mut Steps<'_>) {
        let (name, group, tags) = (Some(self.application.clone()), self.group.clone(), steps.tags());
        let request = move |ids: &Ids| codedeploy::CreateDeploymentGroup {
            application_name: name.clone(),
            deployment_group_name: name.clone(),
            tags: wire_tags(&tags),
            ..Structure::from_json(group.with(ids)).unwrap_or_default()
        };
        let step = steps
            .write("create the group", Write::add(request))
            .after(&self.needs)
            .after_creating(&self.service);
        step.after_all_of(self.service.iter().filter(|_| self.awaits_handover));
    }
}

fn remove_configurations<'n>(names: impl Iterator<Item = &'n String>, steps: &mut Steps<'_>) {
    for name in names {
        let request = only!(codedeploy::DeleteDeploymentConfig { deployment_config_name: name.clone() });
        steps.write(&format!("delete {name}"), Write::remove(request));
    }
}

pub fn arn(site: &Site, application: &str) -> String {
    site.arn("codedeploy", &format!("application:{application}"))
}

/// `None` if there is no such application.
pub(crate) async fn tags_of(
    aws: &Aws,
    application: &str,
    arn: String,
) -> Result<Option<Vec<codedeploy::Tag>>, Error> {
    if if_exists(aws.call(only!(codedeploy::GetApplication { application_name: application })).await)?
        .is_none()
    {
        return Ok(None);
    }
    let reply = if_exists(aws.call(only!(codedeploy::ListTagsForResource { resource_arn: arn })).await)?;
    Ok(reply.map(|reply| reply.tags.into_vec()))
}

async fn look(
    aws: Aws,
    request: codedeploy::CreateApplication,
    arn: String,
) -> Result<Option<codedeploy::CreateApplicationOutput>, Error> {
    let tags = tags_of(&aws, text(&request.application_name), arn).await?;
    Ok(tags.filter(|tags| has_tags(tags, &request.tags)).map(|_| Default::default()))
}
