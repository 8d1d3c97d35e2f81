//! Account settings.
//!
//! Guide, "Access Amazon ECS features with account settings": a principal's own value wins over the root
//! user's, which is the account's default.

use ecsmith_aws::ecs::{self as api, SettingName as Name};

use super::{Ecs, INVALID, PAGING, check_enum};
use crate::context::{Cx, Env};
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

const SIMULATED: [Name; 6] = [
    Name::GuardDutyActivate,
    Name::ServiceLongArnFormat,
    Name::TaskLongArnFormat,
    Name::ContainerInstanceLongArnFormat,
    Name::AwsvpcTrunking,
    Name::ContainerInsights,
];

fn root(env: &Env) -> String {
    env.arn("iam", "root")
}

fn setting(name: &Name, value: &str, principal: &str) -> api::Setting {
    api::Setting {
        name: Some(name.clone()),
        value: Some(value.to_owned()),
        principal_arn: Some(principal.to_owned()),
        r#type: Some("user".into()),
        ..Default::default()
    }
}

impl Ecs {
    fn own_setting(&self, principal: &str, name: &Name) -> Option<api::Setting> {
        Some(setting(name, self.settings.get(principal)?.get(name.as_str())?, principal))
    }

    pub(super) fn setting(&self, env: &Env, principal: &str, name: &Name) -> api::Setting {
        // Model, ListAccountSettings and PutAccountSetting: read-only, `on` or `off`, and AWS's to set.
        if *name == Name::GuardDutyActivate {
            let value = if env.world.guard_duty { "on" } else { "off" };
            return api::Setting { r#type: Some("aws_managed".into()), ..setting(name, value, &root(env)) };
        }
        let on = !env.world.short_arns && !matches!(name, Name::AwsvpcTrunking | Name::ContainerInsights);
        let chosen = self.own_setting(principal, name).or_else(|| self.own_setting(&root(env), name));
        chosen.unwrap_or_else(|| setting(name, if on { "enabled" } else { "disabled" }, &root(env)))
    }

    pub(super) fn is_enabled(&self, env: &Env, principal: &str, name: Name) -> bool {
        text(&self.setting(env, principal, &name).value) == "enabled"
    }
}

fn read_name(name: Option<Name>) -> Reply<Name> {
    check_enum("name", Some(name.as_ref().map_or("", Name::as_str)), Name::VALUES)?;
    name.filter(|name| SIMULATED.contains(name)).ok_or_else(|| Refusal::not_simulated("that account setting"))
}

fn read_principal(env: &Env, given: Option<String>) -> Reply<String> {
    let principal = given.unwrap_or_else(|| env.caller());
    ensure!(
        principal.starts_with(&env.arn("iam", "")),
        INVALID,
        "The principal ARN {principal} is not valid."
    );
    Ok(principal)
}

fn store(cx: &mut Cx, principal: &str, name: Option<Name>, value: &str) -> Reply<Option<api::Setting>> {
    let name = read_name(name)?;
    ensure!(name != Name::GuardDutyActivate, INVALID, "The setting {name} is read-only.");
    let valid =
        matches!(value, "enabled" | "disabled") || (value == "enhanced" && name == Name::ContainerInsights);
    ensure!(valid, INVALID, "The value of {name} must be enabled or disabled.");
    cx.ecs.settings.entry(principal.to_owned()).or_default().insert(name.to_string(), value.to_owned());
    Ok(Some(setting(&name, value, principal)))
}

pub fn put(cx: &mut Cx, request: api::PutAccountSetting) -> Reply<api::PutAccountSettingOutput> {
    let principal = read_principal(&cx.env, request.principal_arn)?;
    Ok(api::PutAccountSettingOutput {
        setting: store(cx, &principal, request.name, text(&request.value))?,
        ..Default::default()
    })
}

pub fn put_default(
    cx: &mut Cx,
    request: api::PutAccountSettingDefault,
) -> Reply<api::PutAccountSettingDefaultOutput> {
    let principal = root(&cx.env);
    Ok(api::PutAccountSettingDefaultOutput {
        setting: store(cx, &principal, request.name, text(&request.value))?,
        ..Default::default()
    })
}

/// Model, ListAccountSettings.effectiveSettings: without it, only what was set for the principal itself.
pub fn list(cx: &mut Cx, request: api::ListAccountSettings) -> Reply<api::ListAccountSettingsOutput> {
    let principal = read_principal(&cx.env, request.principal_arn)?;
    let names = if request.name.is_some() { vec![read_name(request.name)?] } else { SIMULATED.to_vec() };
    let settings = names.iter().filter_map(|name| match request.effective_settings {
        Some(true) => Some(cx.ecs.setting(&cx.env, &principal, name)),
        _ => cx.ecs.own_setting(&principal, name),
    });
    let settings = settings.filter(|setting| request.value.is_none() || setting.value == request.value);
    let paging = Paging { default: 10, allowed: 1..=10, ..PAGING };
    let (settings, next_token) = paging.page(
        settings,
        request.max_results.filter(|&size| size != 0).map(|size| size.min(10)),
        &request.next_token,
    )?;
    Ok(api::ListAccountSettingsOutput { settings: settings.into(), next_token, ..Default::default() })
}
