//! What a pool's hosts are made from. A change adds a version, and the group names one exactly.

use ecsmith_aws::{ec2, only};
use ecsmith_ecs::hosts::{Host, VersionId};
use ecsmith_ecs::{Harm, text};
use ecsmith_engine::{Id, Ids, Kind, Resource, Steps, TagChange, Write};
use serde::Serialize;

use crate::network::security_group::gains_foreign_group;
use crate::network::{self, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct LaunchTemplate {
    pub name: String,
    /// The first of the pool's types. The group's own list, where it has one, takes precedence.
    pub instance_type: String,
    /// Where the image came from. It is the version's description, and is how a pin is recognised.
    pub image_from: String,
    #[serde(flatten)]
    pub host: Host,
    #[serde(skip)]
    pub earlier: EarlierDefaults,
}

/// What a pool that exists may go on having, where ecsmith would now choose otherwise.
#[derive(Clone, Debug, Default)]
pub struct EarlierDefaults {
    /// The device that has been enlarged for a model's image, with the image's own size for it.
    pub disk: Option<(String, i32)>,
    /// User data that leaves instance metadata open to tasks.
    pub user_data: Option<String>,
}

impl Resource for LaunchTemplate {
    const KIND: Kind = Kind("launch_template");
    /// The newest version.
    type Live = ec2::LaunchTemplateVersion;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let instance_type = live.launch_template_data.as_ref().and_then(|data| data.instance_type.clone());
        Self {
            name: text(&live.launch_template_name).to_owned(),
            instance_type: instance_type.unwrap_or_default(),
            image_from: text(&live.version_description).to_owned(),
            host: Host::read(live, ids),
            earlier: EarlierDefaults::default(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn is_sensitive(path: &str) -> bool {
        path == "user_data"
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (template, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| ec2::CreateLaunchTemplate {
            tag_specifications: tag_specifications(ec2::ResourceType::LaunchTemplate, &tags),
            ..template.request(ids)
        };
        let write = Write::create(request, look).gives(steps.key(), |reply| {
            let template = reply.launch_template.as_ref()?;
            Some(format!("{}:{}", template.launch_template_id.as_ref()?, template.latest_version_number?))
        });
        steps.write("create", write);
    }

    /// At worst a repeated call adds a second version like the first, which does no harm.
    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if (&self.host, &self.instance_type, &self.image_from)
            == (&have.host, &have.instance_type, &have.image_from)
        {
            return;
        }
        let (old, new) = (&have.host, &self.host);
        if new.public_ip && !old.public_ip
            || new.key_pair.is_some() && new.key_pair != old.key_pair
            || gains_foreign_group(&old.security_groups, &new.security_groups)
        {
            Harm::WidensAccess.show(steps);
        }
        let (template, launch_template_id) = (self.clone(), live.launch_template_id.clone());
        let request = move |ids: &Ids| {
            let ec2::CreateLaunchTemplate { version_description, launch_template_data, .. } =
                template.request(ids);
            only!(ec2::CreateLaunchTemplateVersion {
                launch_template_id: launch_template_id.clone(),
                version_description,
                launch_template_data
            })
        };
        let write = Write::set(request).gives(steps.key(), |reply| {
            Some(VersionId::of(reply.launch_template_version.as_ref()?).to_string())
        });
        steps.write("add a version", write);
    }

    fn retag(_: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        network::retag(text(&live.launch_template_id), change, steps);
    }

    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        let request = only!(ec2::DeleteLaunchTemplate { launch_template_id: &live.launch_template_id });
        steps.write("delete", Write::remove(request));
    }
}

impl LaunchTemplate {
    pub fn request(&self, ids: &Ids) -> ec2::CreateLaunchTemplate {
        only!(ec2::CreateLaunchTemplate {
            launch_template_name: &self.name,
            version_description: &self.image_from,
            launch_template_data: only!(ec2::RequestLaunchTemplateData {
                instance_type: &self.instance_type,
                ..self.host.wire(ids)
            })
        })
    }
}

async fn look(
    aws: ecsmith_aws::Aws,
    request: ec2::CreateLaunchTemplate,
) -> Result<Option<ec2::CreateLaunchTemplateOutput>, ecsmith_aws::Error> {
    let filters = network::ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeLaunchTemplates { filters })).await?.launch_templates;
    let template =
        found.into_iter().find(|template| template.launch_template_name == request.launch_template_name);
    Ok(template.map(|template| only!(ec2::CreateLaunchTemplateOutput { launch_template: template })))
}
