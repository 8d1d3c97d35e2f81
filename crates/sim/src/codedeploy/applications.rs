//! Applications.

use std::collections::BTreeMap;

use ecsmith_aws::codedeploy as api;
use serde::{Deserialize, Serialize};

use super::groups::Group;
use super::{CodeDeploy, check_platform, tagging, valid_name};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Application {
    pub arn: String,
    id: String,
    created: Time,
    /// By name.
    pub groups: BTreeMap<String, Group>,
    pub tags: Tags,
}

/// Reported text.
fn missing(name: &str) -> Refusal {
    refusal!("ApplicationDoesNotExistException", "No application found for name: {name}")
}

impl CodeDeploy {
    pub(super) fn application(&self, name: &Option<String>) -> Reply<&Application> {
        let name = valid_name("Application", name)?;
        self.applications.get(name).ok_or_else(|| missing(name))
    }

    pub(super) fn application_mut(&mut self, name: &Option<String>) -> Reply<&mut Application> {
        let name = valid_name("Application", name)?;
        self.applications.get_mut(name).ok_or_else(|| missing(name))
    }
}

pub fn create(cx: &mut Cx, request: api::CreateApplication) -> Reply<api::CreateApplicationOutput> {
    let name = valid_name("Application", &request.application_name)?;
    check_platform(&request.compute_platform)?;
    let is_new = !cx.codedeploy.applications.contains_key(name);
    ensure!(is_new, "ApplicationAlreadyExistsException", "Application already exists: {name}");
    let application = Application {
        tags: tagging::on_create(&cx.env, request.tags)?,
        arn: cx.env.arn("codedeploy", format_args!("application:{name}")),
        id: cx.ids.uuid(),
        created: cx.env.now,
        groups: BTreeMap::new(),
    };
    let application_id = Some(application.id.clone());
    cx.codedeploy.applications.insert(name.to_owned(), application);
    Ok(api::CreateApplicationOutput { application_id })
}

pub fn get(cx: &mut Cx, request: api::GetApplication) -> Reply<api::GetApplicationOutput> {
    let application = cx.codedeploy.application(&request.application_name)?;
    Ok(api::GetApplicationOutput {
        application: Some(api::ApplicationInfo {
            application_id: Some(application.id.clone()),
            application_name: request.application_name,
            create_time: Some(application.created.timestamp()),
            linked_to_git_hub: Some(false),
            git_hub_account_name: None,
            compute_platform: Some(api::ComputePlatform::Ecs),
        }),
    })
}

pub fn list(cx: &mut Cx, request: api::ListApplications) -> Reply<api::ListApplicationsOutput> {
    let names = cx.codedeploy.applications.keys().cloned();
    let (page, next_token) = super::PAGING.page(names, None, &request.next_token)?;
    Ok(api::ListApplicationsOutput { applications: page.into(), next_token })
}

/// Model: it has no error for an application that does not exist. Guide, "Delete an application in
/// CodeDeploy": its groups and their deployments go with it.
pub fn delete(cx: &mut Cx, request: api::DeleteApplication) -> Reply<api::DeleteApplicationOutput> {
    let name = valid_name("Application", &request.application_name)?;
    cx.codedeploy.applications.remove(name);
    cx.codedeploy.deployments.retain(|deployment| deployment.group.application != name);
    Ok(Default::default())
}
