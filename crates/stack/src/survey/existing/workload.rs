//! Existing clusters, task definitions, images, log groups, file systems and namespaces.

use ecsmith_aws::servicediscovery::{self as cloud_map, NamespaceType};
use ecsmith_aws::{Aws, Error, ecr, ecs, efs, logs};

use super::{Referent, Role};
use crate::arn::EcrImage;
use crate::resources::ecs::ACTIVE;
use crate::resources::ecs::task_definition::describe;
use crate::resources::storage::mount_targets;
use crate::{Site, short_name, text};

pub(crate) struct Cluster {
    pub providers: Vec<String>,
}

impl Referent for Cluster {
    const NOUN: &'static str = "cluster";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws
            .call(ecs::DescribeClusters { clusters: [id.to_owned()].into(), ..Default::default() })
            .await?;
        let cluster = reply.clusters.into_iter().find(|cluster| text(&cluster.status) == ACTIVE);
        Ok(cluster.map(|cluster| Self { providers: cluster.capacity_providers.into_vec() }))
    }
}

pub(crate) struct Provider {
    pub is_managed: bool,
}

impl Referent for Provider {
    const NOUN: &'static str = "capacity provider";

    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        let found = crate::resources::capacity::provider::describe(aws, vec![name.to_owned()]).await?;
        Ok(found.first().map(|provider| Self { is_managed: provider.managed_instances_provider.is_some() }))
    }
}

pub(crate) struct Definition(pub ecs::TaskDefinition);

impl Referent for Definition {
    const NOUN: &'static str = "active task definition";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let found = aws.call(describe(id)).await?.task_definition;
        Ok(found.filter(|it| it.status == Some(ecs::TaskDefinitionStatus::Active)).map(Self))
    }
}

/// One in a private ECR repository of this region.
pub(crate) struct Image;

impl Referent for Image {
    const NOUN: &'static str = "image";
    const FIX: &'static str = "push it, or correct the tag; `up --no-services` builds the rest meanwhile";
    const ROLE: Role = Role::ReadByTasks;

    async fn find(aws: &Aws, _: &Site, image: &str) -> Result<Option<Self>, Error> {
        let Some(EcrImage { account, repository, tag, digest, .. }) = EcrImage::parse(image) else {
            return Ok(None);
        };
        let id = ecr::ImageIdentifier {
            image_digest: digest.map(str::to_owned),
            image_tag: digest.is_none().then(|| tag.unwrap_or("latest").to_owned()),
        };
        let request = ecr::DescribeImages {
            registry_id: Some(account.to_owned()),
            repository_name: Some(repository.to_owned()),
            image_ids: [id].into(),
            ..Default::default()
        };
        Ok(aws.call(request).await?.image_details.first().map(|_| Self))
    }
}

pub(crate) struct LogGroup;

impl Referent for LogGroup {
    const NOUN: &'static str = "log group";
    const FIX: &'static str = "create it, or leave the group out and the stack makes one";
    const ROLE: Role = Role::ReadByTasks;

    /// The listing is in order, so the name itself comes before all that start with it.
    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        let request =
            logs::DescribeLogGroups { log_group_name_prefix: Some(name.to_owned()), ..Default::default() };
        Ok(aws
            .call(request)
            .await?
            .log_groups
            .iter()
            .any(|group| text(&group.log_group_name) == name)
            .then_some(Self))
    }
}

pub(crate) struct FileSystem {
    /// Those that have a mount target.
    pub zones: Vec<String>,
}

impl Referent for FileSystem {
    const NOUN: &'static str = "file system";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        aws.call(efs::DescribeFileSystems { file_system_id: Some(id.to_owned()), ..Default::default() })
            .await?;
        let targets = mount_targets::describe(aws, id).await?;
        Ok(Some(Self {
            zones: targets.into_iter().filter_map(|target| target.availability_zone_name).collect(),
        }))
    }
}

pub(crate) struct AccessPoint {
    pub file_system: String,
    /// Whether a client may act as root through it.
    pub admits_root: bool,
}

impl Referent for AccessPoint {
    const NOUN: &'static str = "access point";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws
            .call(efs::DescribeAccessPoints { access_point_id: Some(id.to_owned()), ..Default::default() })
            .await?;
        Ok(reply.access_points.into_iter().find_map(|found| {
            let admits_root = found.posix_user.is_none_or(|user| [user.uid, user.gid].contains(&Some(0)));
            Some(Self { file_system: found.file_system_id?, admits_root })
        }))
    }
}

/// Found by its id, ARN or name.
pub(crate) struct Namespace {
    pub arn: String,
    pub has_dns: bool,
    /// How many have the name that was asked for.
    pub namesakes: usize,
}

impl Referent for Namespace {
    const NOUN: &'static str = "namespace";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let mut listed = aws.all(cloud_map::ListNamespaces::default()).await?.namespaces.into_vec();
        listed
            .retain(|found| text(&found.id) == short_name(id) || text(&found.name).eq_ignore_ascii_case(id));
        Ok(listed.first().map(|found| Self {
            arn: text(&found.arn).to_owned(),
            has_dns: found.r#type != Some(NamespaceType::Http),
            namesakes: listed.len(),
        }))
    }
}

pub(crate) struct Registry {
    pub records: Vec<cloud_map::RecordType>,
}

impl Referent for Registry {
    const NOUN: &'static str = "Cloud Map service";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, arn: &str) -> Result<Option<Self>, Error> {
        let reply = aws.call(cloud_map::GetService { id: Some(short_name(arn).to_owned()) }).await?;
        Ok(reply.service.map(|service| {
            let records = service.dns_config.into_iter().flat_map(|dns| dns.dns_records);
            Self { records: records.filter_map(|record| record.r#type).collect() }
        }))
    }
}

pub(crate) struct Alarm;

impl Referent for Alarm {
    const NOUN: &'static str = "alarm";

    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        use ecsmith_aws::cloudwatch::{AlarmType, DescribeAlarms};
        let alarm_types = [AlarmType::MetricAlarm, AlarmType::CompositeAlarm].into();
        let reply = aws
            .call(DescribeAlarms { alarm_names: [name.to_owned()].into(), alarm_types, ..Default::default() })
            .await?;
        Ok((!reply.metric_alarms.is_empty() || !reply.composite_alarms.is_empty()).then_some(Self))
    }
}

pub(crate) struct DeploymentGroup(pub ecsmith_aws::codedeploy::DeploymentGroupInfo);

impl Referent for DeploymentGroup {
    const NOUN: &'static str = "CodeDeploy deployment group";
    const ROLE: super::Role = super::Role::Needed;

    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        let (application_name, deployment_group_name) = name
            .split_once('/')
            .map(|(application, group)| (application.to_owned(), group.to_owned()))
            .unzip();
        let request = ecsmith_aws::codedeploy::GetDeploymentGroup { application_name, deployment_group_name };
        Ok(aws.call(request).await?.deployment_group_info.map(Self))
    }
}
