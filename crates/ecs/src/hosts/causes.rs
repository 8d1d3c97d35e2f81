//! Why a host was not launched, or has not joined its cluster.
//!
//! Evidence that cannot be read proves nothing, so a failed read here only moves on to the next cause.

use std::time::Duration;

use ecsmith_aws::{Aws, ec2, ecs, only};
use ecsmith_engine::{Failure, Ids};

use super::fleet::FleetHost;
use super::launch::{self, Host};
use crate::Arn;
use crate::account::has_short_arns;
use crate::network::{Network, Place};
use crate::{is_denied, short_name, text};

/// No host is suspected before this age, however plain the cause.
pub(super) const SOONEST: Duration = Duration::from_secs(90);
/// Amazon's own images are known by name. Anyone else's may be slow rather than wrong.
const AMAZONS_IMAGE: Duration = Duration::from_secs(120);
const OTHER_IMAGE: Duration = Duration::from_secs(270);
const NO_KNOWN_CAUSE: Duration = Duration::from_secs(10 * 60);
const AGENT_CONFIG: &str = "/etc/ecs/ecs.config";
/// A fragment of Auto Scaling's message in lower case, the cause, and its fix. The first match wins.
const LAUNCH_FAILURES: &[(&str, &str, &str)] = &[
    (
        "spot instance count",
        "the account's Spot quota is used up",
        "ask for more Spot vCPUs in Service Quotas, or turn `spot` off",
    ),
    (
        "maxspotinstancecount",
        "the account's Spot quota is used up",
        "ask for more Spot vCPUs in Service Quotas, or turn `spot` off",
    ),
    (
        "vcpu",
        "the account's vCPU quota is used up",
        "ask for more vCPUs of this instance family in Service Quotas; a new account often has none for GPUs",
    ),
    ("price", "Spot costs more than `spot.max_price`", "raise or remove `max_price`"),
    (
        "capacity",
        "AWS has no capacity for the type in these zones",
        "add more `instance_types` or `network.zones`, or try again later",
    ),
];

pub(crate) struct Cause {
    pub what: String,
    pub evidence: Vec<String>,
    pub fix: String,
    /// The age at which a host that has still not joined is given up on.
    pub certain_after: Duration,
    pub is_specific: bool,
}

impl Cause {
    fn new(what: impl Into<String>, evidence: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            evidence: vec![evidence.into()],
            fix: fix.into(),
            certain_after: SOONEST,
            is_specific: true,
        }
    }
}

pub(super) fn failed_launch(message: &str) -> Failure {
    let lower = message.to_lowercase();
    let known = LAUNCH_FAILURES.iter().find(|(fragment, ..)| lower.contains(fragment));
    let (cause, fix) = known
        .map_or(("the launch failed", "correct what Auto Scaling names, then run the command again"), |it| {
            (it.1, it.2)
        });
    Failure::new(format!("no new host is coming: {cause}")).detail(message).fix(fix)
}

/// A new profile or service-linked role takes a while to reach Auto Scaling.
pub(super) fn usually_passes(message: &str) -> bool {
    ["IAM Instance Profile", "assume role"].iter().any(|fragment| message.contains(fragment))
}

pub(super) async fn investigate(aws: &Aws, cluster: &str, host: &FleetHost) -> Cause {
    let made_from = host.template.as_ref().map(|version| Host::read(version, &Ids::default()));
    let user_data = made_from.as_ref().map_or("", |made_from| &made_from.user_data);
    if let Some(cause) = wrong_cluster(user_data, cluster) {
        return cause;
    }
    if let Some(cause) = no_way_out(aws, &host.instance).await {
        return cause;
    }
    if let Some(made_from) = &made_from
        && let Some(cause) = bad_role(aws, cluster, made_from).await
    {
        return cause;
    }
    wrong_image(aws, &host.instance, user_data).await.unwrap_or_else(|| Cause {
        certain_after: NO_KNOWN_CAUSE,
        is_specific: false,
        ..Cause::new(
            "its route, role, image and cluster name all look right",
            "the agent starts only once all of `user_data` has finished",
            format!("read /var/log/ecs/ and /var/log/cloud-init-output.log after `aws ssm start-session --target {}`", host.id()),
        )
    })
}

/// The cluster that user data leaves in the agent's settings, as far as plain shell shows it.
pub fn configured_cluster(user_data: &str) -> Option<&str> {
    let mut cluster = None;
    for line in user_data.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let before_file = line.split_once(AGENT_CONFIG).map(|(before, _)| before.trim_end());
        if before_file.is_some_and(|before| {
            before.ends_with("tee") || (before.ends_with('>') && !before.ends_with(">>"))
        }) {
            cluster = None;
        }
        let value = line
            .split_once("ECS_CLUSTER=")
            .or_else(|| line.split_once("cluster = ").filter(|(before, _)| before.is_empty()));
        if let Some((_, value)) = value {
            cluster = value.trim_start_matches(['"', '\'']).split(['"', '\'', ' ', '>', ';', '\\']).next();
        }
    }
    cluster
}

fn wrong_cluster(user_data: &str, cluster: &str) -> Option<Cause> {
    let evidence = match configured_cluster(user_data) {
        _ if user_data.is_empty() => return None,
        // A variable may well hold the right name.
        Some(named) if short_name(named) == cluster || named.contains('$') => return None,
        Some(named) => format!("it sets ECS_CLUSTER to `{named}`, not `{cluster}`"),
        None => format!("it overwrites {AGENT_CONFIG}, so the agent looks for the cluster `default`"),
    };
    let fix = format!(
        "leave ECS_CLUSTER to ecsmith, and put other settings under `agent` rather than into {AGENT_CONFIG}"
    );
    Some(Cause::new("its user data names the wrong cluster", evidence, fix))
}

async fn no_way_out(aws: &Aws, instance: &ec2::Instance) -> Option<Cause> {
    let network = Network::read(aws, text(&instance.vpc_id)).await.ok()?;
    let evidence = network
        .cut(aws, &Place::of_host(instance), &[].into())
        .await
        .ok()?
        .filter(|_| !network.has_endpoint("ecs"))?;
    let fix = "use private subnets with NAT, or public ones with `public_ip`; `ecsmith plan` shows any route or rule that has gone";
    Some(Cause::new("it has no way out to reach ECS", evidence, fix))
}

async fn bad_role(aws: &Aws, cluster: &str, made_from: &Host) -> Option<Cause> {
    let profile = launch::get(aws, &made_from.instance_profile.to_string()).await.ok()?;
    let Some(role) = profile.roles.first() else {
        return Some(Cause::new(
            "it has no role",
            "its instance profile is empty",
            "run the command again to put the role back",
        ));
    };
    let (arn, name) = (text(&role.arn), text(&role.role_name));
    let account = Arn::parse(arn)?.account;
    let ecs_arn = |resource: String| {
        format!("arn:{}:ecs:{}:{account}:{resource}", aws.region().partition(), aws.region())
    };
    let sends_tags = made_from.user_data.contains("ECS_CONTAINER_INSTANCE_TAGS=");

    let mut needed = vec![("ecs:RegisterContainerInstance", ecs_arn(format!("cluster/{cluster}")))];
    needed.extend(
        sends_tags.then(|| ("ecs:TagResource", ecs_arn(format!("container-instance/{cluster}/host")))),
    );
    for (action, resource) in needed {
        let context = [("ecs:CreateAction", "RegisterContainerInstance")];
        if is_denied(aws, arn, action, resource, &context).await.is_ok_and(|is_denied| is_denied) {
            let fix = "give the role AWS's policy AmazonEC2ContainerServiceforEC2Role, and check any permissions boundary";
            return Some(Cause::new(
                "its role lacks a permission",
                format!("{name} is not allowed {action}"),
                fix,
            ));
        }
    }
    if sends_tags
        && has_short_arns(aws, ecs::SettingName::ContainerInstanceLongArnFormat, Some(arn)).await.ok()?
    {
        let fix = "turn containerInstanceLongArnFormat on for the role, or run the command again to leave those tags out";
        let evidence =
            format!("{name} gets short ARNs, and ECS refuses to register a host with tags under those");
        return Some(Cause::new("it sends tags, which need long ARNs", evidence, fix));
    }
    None
}

async fn wrong_image(aws: &Aws, instance: &ec2::Instance, user_data: &str) -> Option<Cause> {
    let request = only!(ec2::DescribeImages { image_ids: Vec::from_iter(instance.image_id.iter().cloned()) });
    let image = aws.call(request).await.ok()?.images.into_iter().next()?;
    let installs_agent = ["ecs-init", "ecs-agent"].iter().any(|package| user_data.contains(package));
    let labels = format!("{} {}", text(&image.name), text(&image.description)).to_lowercase();
    if installs_agent || labels.contains("ecs") {
        return None;
    }
    let evidence =
        format!("{} is `{}`, which is not an ECS-optimized image", text(&image.image_id), text(&image.name));
    let fix = "remove `ami` so that ecsmith picks the right one, or build yours from an ECS-optimized image";
    let certain_after = if text(&image.image_owner_alias) == "amazon" { AMAZONS_IMAGE } else { OTHER_IMAGE };
    Some(Cause { certain_after, ..Cause::new("its AMI seems to have no ECS agent", evidence, fix) })
}
