//! Clusters.

use ecsmith_aws::{List, Service, ecs as api};
use serde::{Deserialize, Serialize};

use super::providers::Kind;
use super::strategy::{self, Strategy};
use super::tasks::Status;
use super::tasks::calls::uuid_of;
use super::{
    CLIENT, Ecs, Event, INVALID, PAGING, capacity, check_batch, count, failure, is_valid_name, tagging,
};
use crate::context::{Cx, Env};
use crate::discovery::managed;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{last_segment, text};
use crate::time::Time;
use crate::{delays, iam};

const NOT_FOUND: &str = "ClusterNotFoundException";
const DEFAULT: &str = "default";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cluster {
    pub arn: String,
    pub name: String,
    pub providers: Vec<String>,
    pub default_strategy: Strategy,
    /// The ARN of the namespace for a service that enables Service Connect and names none.
    #[serde(default)]
    pub default_namespace: Option<String>,
    insights: String,
    configuration: Option<api::ClusterConfiguration>,
    /// When the latest change of providers ends.
    updated_at: Option<Time>,
    /// The providers that it had before that change.
    #[serde(default)]
    former_providers: Vec<String>,
    deleted: Option<Time>,
    pub tags: Tags,
}

impl Cluster {
    pub fn is_active(&self) -> bool {
        self.deleted.is_none()
    }

    pub fn has_insights(&self) -> bool {
        matches!(self.insights.as_str(), "enabled" | "enhanced")
    }

    pub fn holds(&self, now: Time, provider: &str) -> bool {
        let former = self.former_providers.iter().filter(|_| self.updated_at.is_some_and(|at| now < at));
        self.providers.iter().chain(former).any(|name| name == provider)
    }

    fn check_idle(&self, now: Time) -> Reply<()> {
        ensure!(
            self.updated_at.is_none_or(|at| at <= now),
            "UpdateInProgressException",
            "The specified cluster is in a busy state. Cluster attachments must be in UPDATE_COMPLETE or \
             UPDATE_FAILED state before they can be updated. Wait and try again."
        );
        Ok(())
    }
}

impl Ecs {
    /// By name or ARN; with neither, the cluster called `default`. An inactive one can still be read.
    pub(super) fn cluster(&self, reference: &Option<String>) -> Reply<&Cluster> {
        let reference = reference.as_deref().unwrap_or(DEFAULT);
        let found = self.clusters.get(last_segment(reference));
        found
            .filter(|cluster| cluster.name == reference || cluster.arn == reference)
            .ok_or_else(|| refusal!(NOT_FOUND, "Cluster not found."))
    }

    /// Reported text.
    pub(super) fn active_cluster(&self, reference: &Option<String>) -> Reply<&Cluster> {
        let cluster = self.cluster(reference)?;
        ensure!(cluster.is_active(), NOT_FOUND, "The referenced cluster was inactive.");
        Ok(cluster)
    }
}

/// Terraform, ecs/cluster.go and service.go. The call that makes the role is the first to fail for want of
/// it.
pub fn require_linked_role(cx: &mut Cx) -> Reply<()> {
    let assumable = iam::ensure_linked_role(cx, Service::Ecs).unwrap_or(false);
    ensure!(
        assumable,
        INVALID,
        "Unable to assume the service linked role. Please verify that the ECS service linked role exists."
    );
    Ok(())
}

/// Model, DescribeClusters.include: tags, settings, configuration and attachments come only when asked for.
fn render(env: &Env, ecs: &Ecs, cluster: &Cluster, include: &[api::ClusterField]) -> api::Cluster {
    use api::ClusterField::{Attachments, Configurations, Settings, Tags};
    let tasks = || ecs.tasks.values().filter(|task| task.cluster == cluster.name);
    let insights = api::ClusterSetting {
        name: Some("containerInsights".into()),
        value: Some(cluster.insights.clone()),
        ..Default::default()
    };
    let updated_at = cluster.updated_at.filter(|_| include.contains(&Attachments));
    api::Cluster {
        cluster_arn: Some(cluster.arn.clone()),
        cluster_name: Some(cluster.name.clone()),
        status: Some(if cluster.is_active() { "ACTIVE" } else { "INACTIVE" }.to_owned()),
        registered_container_instances_count: Some(count(ecs.hosts_in(&cluster.name))),
        running_tasks_count: Some(count(tasks().filter(|task| task.status == Status::Running))),
        pending_tasks_count: Some(count(tasks().filter(|task| task.status < Status::Running))),
        active_services_count: Some(count(
            ecs.services.values().filter(|service| service.cluster == cluster.name && service.is_active()),
        )),
        service_connect_defaults: cluster.default_namespace.clone().map(|namespace| {
            api::ClusterServiceConnectDefaults { namespace: Some(namespace), ..Default::default() }
        }),
        statistics: Vec::new().into(),
        capacity_providers: cluster.providers.clone().into(),
        default_capacity_provider_strategy: cluster.default_strategy.clone().into(),
        tags: if include.contains(&Tags) { tagging::render(&cluster.tags) } else { Vec::new().into() },
        settings: include.contains(&Settings).then_some(insights).into_iter().collect(),
        configuration: cluster.configuration.clone().filter(|_| include.contains(&Configurations)),
        attachments: if include.contains(&Attachments) { attachments(ecs, cluster) } else { List::default() },
        attachments_status: updated_at
            .map(|at| if at <= env.now { "UPDATE_COMPLETE" } else { "UPDATE_IN_PROGRESS" }.to_owned()),
        ..Default::default()
    }
}

/// Model, Cluster.attachments: the scaling policy of each provider that has managed scaling.
fn attachments(ecs: &Ecs, cluster: &Cluster) -> List<api::Attachment> {
    let providers = cluster.providers.iter().filter_map(|name| ecs.providers.get(name));
    let render = |name: &String| api::Attachment {
        id: Some(uuid_of(name)),
        r#type: Some("as_policy".to_owned()),
        status: Some("CREATED".to_owned()),
        details: [super::pair("capacityProviderName", name)].into(),
        ..Default::default()
    };
    providers.filter(|provider| provider.scaling().is_some()).map(|provider| render(&provider.name)).collect()
}

/// Stores a cluster, and gives it as a write returns it.
fn save(cx: &mut Cx, cluster: Cluster) -> Option<api::Cluster> {
    use api::ClusterField::{Attachments, Configurations, Settings, Tags};
    let rendered = render(&cx.env, cx.ecs, &cluster, &[Attachments, Configurations, Settings, Tags]);
    cx.ecs.clusters.insert(cluster.name.clone(), cluster);
    Some(rendered)
}

/// Model, ClusterSetting.
fn read_insights(settings: &[api::ClusterSetting]) -> Reply<Option<String>> {
    for setting in settings {
        ensure!(
            setting.name == Some(api::ClusterSettingName::ContainerInsights),
            INVALID,
            "Invalid cluster setting name."
        );
        let known = matches!(text(&setting.value), "enabled" | "enhanced" | "disabled");
        ensure!(known, INVALID, "The value of containerInsights must be enabled, enhanced or disabled.");
    }
    Ok(settings.last().and_then(|setting| setting.value.clone()))
}

fn read_providers(cx: &mut Cx, cluster: &str, providers: List<String>) -> Reply<Vec<String>> {
    for provider in &providers {
        let kind = cx.ecs.provider_kind(provider);
        let owner = cx.ecs.cluster_with(cx.env.now, provider).filter(|_| kind != Some(Kind::Fargate));
        // Model, CreateCluster.capacityProviders.
        ensure!(
            owner.is_none_or(|owner| owner == cluster),
            INVALID,
            "The capacity provider '{provider}' is already associated with another cluster."
        );
        ensure!(
            kind.is_some() || owner.is_some(),
            INVALID,
            "The specified capacity provider '{provider}' is not in an ACTIVE state. Specify a valid \
             capacity provider and try again."
        );
    }
    if !providers.is_empty() {
        require_linked_role(cx)?;
    }
    Ok(providers.into_vec())
}

/// Model, ClusterServiceConnectDefaultsRequest: an empty name asks for none.
fn read_namespace(
    cx: &mut Cx,
    defaults: &api::ClusterServiceConnectDefaultsRequest,
) -> Reply<Option<String>> {
    match text(&defaults.namespace) {
        "" => Ok(None),
        reference => managed::ensure_namespace(cx, reference).map(Some).ok_or_else(|| {
            refusal!("NamespaceNotFoundException", "Failed to retrieve namespace for {reference}")
        }),
    }
}

pub fn create(cx: &mut Cx, request: api::CreateCluster) -> Reply<api::CreateClusterOutput> {
    let name = request.cluster_name.unwrap_or_else(|| DEFAULT.to_owned());
    ensure!(
        is_valid_name(&name),
        INVALID,
        "Cluster name must match ^[a-zA-Z0-9\\-_]{{1,255}}$, but was: {name}"
    );
    let tags = tagging::on_create(&cx.env, request.tags)?;
    let usual = cx.ecs.setting(&cx.env, &cx.env.caller(), &api::SettingName::ContainerInsights).value;
    let insights = read_insights(&request.settings)?.or(usual).unwrap_or_default();
    let providers = read_providers(cx, &name, request.capacity_providers)?;
    let default_strategy = strategy::read(cx.ecs, &request.default_capacity_provider_strategy, &providers)?;
    // Model, CreateCluster: it tries to make the role, and a bare cluster does without if it may not.
    iam::ensure_linked_role(cx, Service::Ecs).ok();

    // Unverified: a repeat returns the cluster as it is, whoever made it.
    let existing = cx.ecs.clusters.get(&name).filter(|cluster| cluster.is_active()).cloned();
    let defaults = request.service_connect_defaults.filter(|_| existing.is_none());
    let default_namespace = read_namespace(cx, &defaults.unwrap_or_default())?;
    let cluster = existing.unwrap_or_else(|| Cluster {
        arn: cx.env.arn("ecs", format_args!("cluster/{name}")),
        name,
        providers,
        default_strategy,
        default_namespace,
        insights,
        configuration: request.configuration,
        updated_at: None,
        former_providers: Vec::new(),
        deleted: None,
        tags,
    });
    Ok(api::CreateClusterOutput { cluster: save(cx, cluster), ..Default::default() })
}

pub fn describe(cx: &mut Cx, request: api::DescribeClusters) -> Reply<api::DescribeClustersOutput> {
    if request.include.contains(&api::ClusterField::Statistics) {
        return Err(Refusal::not_simulated("cluster statistics"));
    }
    let references =
        if request.clusters.is_empty() { vec![DEFAULT.to_owned()] } else { request.clusters.into_vec() };
    check_batch(&references, "clusters", 100)?;
    let (mut clusters, mut failures) = (Vec::new(), Vec::new());
    for reference in references {
        let arn = cx.env.arn("ecs", format_args!("cluster/{}", last_segment(&reference)));
        match cx.ecs.cluster(&Some(reference)) {
            Ok(cluster) => clusters.push(render(&cx.env, cx.ecs, cluster, &request.include)),
            Err(_) => failures.push(failure(arn, "MISSING")),
        }
    }
    Ok(api::DescribeClustersOutput {
        clusters: clusters.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

pub fn list(cx: &mut Cx, request: api::ListClusters) -> Reply<api::ListClustersOutput> {
    let arns =
        cx.ecs.clusters.values().filter(|cluster| cluster.is_active()).map(|cluster| cluster.arn.clone());
    let (arns, next_token) = PAGING.page(arns, request.max_results, &request.next_token)?;
    Ok(api::ListClustersOutput { cluster_arns: arns.into(), next_token, ..Default::default() })
}

pub fn update(cx: &mut Cx, request: api::UpdateCluster) -> Reply<api::UpdateClusterOutput> {
    let mut cluster = cx.ecs.active_cluster(&request.cluster)?.clone();
    cluster.insights = read_insights(&request.settings)?.unwrap_or(cluster.insights);
    cluster.configuration = request.configuration.or(cluster.configuration);
    if let Some(defaults) = &request.service_connect_defaults {
        cluster.default_namespace = read_namespace(cx, defaults)?;
    }
    Ok(api::UpdateClusterOutput { cluster: save(cx, cluster), ..Default::default() })
}

/// Model, PutClusterCapacityProviders: both lists are required and replace what was there, and a provider
/// that is in use cannot go. Reported: one for Managed Instances stays, named or not.
pub fn put_providers(
    cx: &mut Cx,
    request: api::PutClusterCapacityProviders,
) -> Reply<api::PutClusterCapacityProvidersOutput> {
    let complete =
        !request.capacity_providers.is_absent() && !request.default_capacity_provider_strategy.is_absent();
    ensure!(
        complete,
        INVALID,
        "capacityProviders and defaultCapacityProviderStrategy must both be specified."
    );
    let mut cluster = cx.ecs.cluster(&request.cluster)?.clone();
    // Terraform, ecs/cluster_capacity_providers.go.
    ensure!(cluster.is_active(), CLIENT, "Cluster was not ACTIVE.");
    cluster.check_idle(cx.env.now)?;
    let named = read_providers(cx, &cluster.name, request.capacity_providers)?;
    let former = std::mem::replace(&mut cluster.providers, named);
    let (kept, dropped): (Vec<_>, Vec<_>) = former
        .iter()
        .filter(|name| !cluster.providers.contains(name))
        .cloned()
        .partition(|name| is_managed(cx.ecs, name));
    cluster.providers.extend(kept);
    cluster.default_strategy =
        strategy::read(cx.ecs, &request.default_capacity_provider_strategy, &cluster.providers)?;
    ensure!(
        !dropped.iter().any(|name| cx.ecs.uses_provider(&cluster.name, name)),
        "ResourceInUseException",
        "The specified capacity provider is in use and cannot be removed."
    );
    let mut moved = cluster.providers.iter().filter(|name| !former.contains(name)).chain(&dropped);
    let slow = moved.any(|name| cx.ecs.provider_kind(name) == Some(Kind::Group));
    let delay = if slow { delays::PROVIDER_ATTACHMENT_UPDATE } else { delays::CLUSTER_ATTACHMENT_UPDATE };
    (cluster.updated_at, cluster.former_providers) = (Some(cx.env.now + delay), former);
    capacity::wake(cx.agenda, cx.env.now);
    Ok(api::PutClusterCapacityProvidersOutput { cluster: save(cx, cluster), ..Default::default() })
}

fn is_managed(ecs: &Ecs, provider: &str) -> bool {
    ecs.providers.get(provider).is_some_and(|provider| provider.group().is_none())
}

/// Model, DeleteCluster and its errors.
pub fn delete(cx: &mut Cx, request: api::DeleteCluster) -> Reply<api::DeleteClusterOutput> {
    let mut cluster = cx.ecs.cluster(&request.cluster)?.clone();
    cluster.check_idle(cx.env.now)?;
    let has_services =
        cx.ecs.services.values().any(|service| service.cluster == cluster.name && !service.is_inactive());
    ensure!(
        !has_services,
        "ClusterContainsServicesException",
        "The Cluster cannot be deleted while Services are active."
    );
    ensure!(
        cx.ecs.hosts_in(&cluster.name).next().is_none(),
        "ClusterContainsContainerInstancesException",
        "The Cluster cannot be deleted while Container Instances are active or draining."
    );
    let has_tasks = cx.ecs.live_tasks().any(|task| task.cluster == cluster.name);
    ensure!(
        !has_tasks,
        "ClusterContainsTasksException",
        "The Cluster cannot be deleted while Tasks are active."
    );
    ensure!(
        !cluster.providers.iter().any(|name| is_managed(cx.ecs, name)),
        "ClusterContainsCapacityProviderException",
        "The Cluster cannot be deleted while it has Managed Instances capacity providers."
    );
    let deleted = *cluster.deleted.get_or_insert(cx.env.now);
    cluster.tags.clear();
    cx.agenda.ecs(deleted + delays::INACTIVE_VISIBLE, Event::ClusterForgotten(cluster.name.clone()));
    Ok(api::DeleteClusterOutput { cluster: save(cx, cluster), ..Default::default() })
}

pub fn forget(cx: &mut Cx, name: &str) -> Option<()> {
    cx.ecs.clusters.get(name)?.deleted.filter(|&at| at + delays::INACTIVE_VISIBLE <= cx.env.now)?;
    cx.ecs.clusters.remove(name).map(drop)
}
