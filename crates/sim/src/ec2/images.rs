//! Amazon's public AMIs. They need no state: an id says which image it is.
//!
//! Guide: "Retrieving Amazon ECS-optimized Linux AMI metadata", and the same page for Bottlerocket.

use std::time::Duration;

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::INVALID;
use super::table::{filtered, one};
use crate::context::{Cx, Env};
use crate::ids::fingerprint;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::time::Time;

/// 2025-12-01T00:00:00Z.
const FIRST_RELEASE: Time = Time(1_764_547_200_000);
const DAY: Duration = Duration::from_secs(86_400);
/// How many releases a describe call lists when it names no image.
const LISTED_RELEASES: u32 = 10;
pub const ROOT_DEVICE: &str = "/dev/xvda";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub edition: Edition,
    pub arm: bool,
    pub release: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edition {
    /// Amazon Linux 2023, with no ECS agent.
    Plain,
    Ecs,
    EcsGpu,
    EcsNeuron,
    Bottlerocket {
        variant: u8,
        nvidia: bool,
    },
}

impl Image {
    /// The latest release of every kind.
    pub fn recommended(env: &Env) -> impl Iterator<Item = Self> + use<> {
        let release = env.world.ami_release;
        let bottlerocket = [2, 3]
            .into_iter()
            .flat_map(|variant| [false, true].map(|nvidia| Edition::Bottlerocket { variant, nvidia }));
        let on_both = [Edition::Plain, Edition::Ecs]
            .into_iter()
            .chain(bottlerocket)
            .flat_map(|edition| [(edition, false), (edition, true)]);
        on_both
            .chain([(Edition::EcsGpu, false), (Edition::EcsNeuron, false)])
            .map(move |(edition, arm)| Self { edition, arm, release })
    }

    pub fn find(env: &Env, id: &str) -> Option<Self> {
        let number = u64::from_str_radix(id.strip_prefix("ami-0")?, 16).ok()?;
        Self::recommended(env).find_map(|latest| {
            let image = Self { release: u32::try_from(number ^ latest.series(env)).ok()?, ..latest };
            (image.release <= latest.release && image.id(env) == id).then_some(image)
        })
    }

    fn series(self, env: &Env) -> u64 {
        fingerprint(&format!("{} {}", env.region, self.parameter()))
    }

    pub fn id(self, env: &Env) -> String {
        format!("ami-0{:016x}", self.series(env) ^ u64::from(self.release))
    }

    pub fn architecture(self) -> &'static str {
        if self.arm { "arm64" } else { "x86_64" }
    }

    pub fn has_nvidia_driver(self) -> bool {
        matches!(self.edition, Edition::EcsGpu | Edition::Bottlerocket { nvidia: true, .. })
    }

    /// The public parameter that holds the id of its latest release.
    pub fn parameter(self) -> String {
        let architecture = self.architecture();
        let ecs =
            |kind| format!("/aws/service/ecs/optimized-ami/amazon-linux-2023/{kind}recommended/image_id");
        match self.edition {
            Edition::Plain => {
                format!("/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-{architecture}")
            }
            Edition::Ecs => ecs(if self.arm { "arm64/" } else { "" }),
            Edition::EcsGpu => ecs("gpu/"),
            Edition::EcsNeuron => ecs("neuron/"),
            Edition::Bottlerocket { variant, nvidia } => {
                format!(
                    "/aws/service/bottlerocket/{}/{architecture}/latest/image_id",
                    variant_name(variant, nvidia)
                )
            }
        }
    }

    pub fn published(self) -> Time {
        FIRST_RELEASE + DAY * self.release
    }

    fn name(self) -> String {
        let (architecture, date) = (self.architecture(), self.published().timestamp().strftime("%Y%m%d"));
        let ecs =
            |kind, end| format!("al2023-ami-ecs-{kind}hvm-2023.0.{date}-kernel-6.1-{architecture}{end}");
        match self.edition {
            Edition::Plain => format!("al2023-ami-2023.9.{date}.0-kernel-6.1-{architecture}"),
            Edition::Ecs => ecs("", ""),
            Edition::EcsGpu => ecs("gpu-", "-ebs"),
            Edition::EcsNeuron => ecs("neuron-", ""),
            Edition::Bottlerocket { variant, nvidia } => format!(
                "bottlerocket-{}-{}-v1.{}.0-{:08x}",
                variant_name(variant, nvidia),
                if self.arm { "aarch64" } else { architecture },
                u64::from(self.release) + 51,
                fingerprint(&date.to_string()) >> 32
            ),
        }
    }

    /// Each device, with the size of its snapshot in GiB. Bottlerocket keeps containers on the second.
    pub fn disks(self) -> &'static [(&'static str, i32)] {
        match self.edition {
            Edition::Plain => &[(ROOT_DEVICE, 8)],
            Edition::Ecs | Edition::EcsGpu | Edition::EcsNeuron => &[(ROOT_DEVICE, 30)],
            Edition::Bottlerocket { nvidia: false, .. } => &[(ROOT_DEVICE, 2), ("/dev/xvdb", 20)],
            Edition::Bottlerocket { nvidia: true, .. } => &[(ROOT_DEVICE, 4), ("/dev/xvdb", 18)],
        }
    }

    fn owner(self) -> &'static str {
        match self.edition {
            Edition::Plain => "137112412989",
            Edition::Ecs | Edition::EcsGpu | Edition::EcsNeuron => "591542846629",
            Edition::Bottlerocket { .. } => "092701018921",
        }
    }
}

fn variant_name(variant: u8, nvidia: bool) -> String {
    format!("aws-ecs-{variant}{}", if nvidia { "-nvidia" } else { "" })
}

fn render(env: &Env, image: Image) -> api::Image {
    let (id, name) = (image.id(env), image.name());
    let mapping = |(device, size): &(&str, i32)| api::BlockDeviceMapping {
        device_name: Some((*device).to_owned()),
        ebs: Some(api::EbsBlockDevice {
            delete_on_termination: Some(true),
            snapshot_id: Some(format!("snap-0{:016x}", fingerprint(&format!("{id}{device}")))),
            volume_size: Some(*size),
            volume_type: Some("gp3".into()),
            encrypted: Some(false),
            ..Default::default()
        }),
        ..Default::default()
    };
    api::Image {
        block_device_mappings: image.disks().iter().map(mapping).collect(),
        image_id: Some(id),
        image_location: Some(format!("amazon/{name}")),
        name: Some(name),
        architecture: Some(image.architecture().into()),
        creation_date: Some(format!("{:.3}", image.published().timestamp())),
        owner_id: Some(image.owner().to_owned()),
        image_owner_alias: Some("amazon".to_owned()),
        public: Some(true),
        state: Some("available".into()),
        image_type: Some("machine".into()),
        platform_details: Some("Linux/UNIX".to_owned()),
        root_device_name: Some(ROOT_DEVICE.to_owned()),
        root_device_type: Some("ebs".into()),
        virtualization_type: Some("hvm".into()),
        ena_support: Some(true),
        ..Default::default()
    }
}

/// Reported texts.
pub fn named(env: &Env, id: &str) -> Reply<Image> {
    let digits = id.strip_prefix("ami-").unwrap_or_default();
    let well_formed = matches!(digits.len(), 8 | 17) && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(well_formed, "InvalidAMIID.Malformed", "Invalid id: \"{id}\" (expecting \"ami-...\")");
    Image::find(env, id)
        .ok_or_else(|| refusal!("InvalidAMIID.NotFound", "The image id '[{id}]' does not exist"))
}

pub fn describe(cx: &mut Cx, request: api::DescribeImages) -> Reply<api::DescribeImagesOutput> {
    not_simulated!(request => executable_users);
    let mut images = request.image_ids.iter().map(|id| named(&cx.env, id)).collect::<Reply<Vec<_>>>()?;
    if images.is_empty() {
        let filters = request.filters.iter().filter(|filter| filter.name.as_deref() == Some("image-id"));
        images.extend(filters.flat_map(|filter| &filter.values).filter_map(|id| Image::find(&cx.env, id)));
    }
    if images.is_empty() {
        let releases = |latest: Image| {
            (latest.release.saturating_sub(LISTED_RELEASES)..=latest.release)
                .map(move |release| Image { release, ..latest })
        };
        images.extend(Image::recommended(&cx.env).flat_map(releases));
    }
    images.retain(|image| {
        request.owners.is_empty()
            || request.owners.iter().any(|owner| owner == "amazon" || owner == image.owner())
    });
    let images = filtered(images, &request.filters, |image, filter| match filter {
        "image-id" => Some(one(image.id(&cx.env))),
        "name" => Some(one(image.name())),
        "architecture" => Some(one(image.architecture())),
        "owner-alias" => Some(one("amazon")),
        "state" => Some(one("available")),
        _ => None,
    })?;
    let paging = Paging { default: i32::MAX, allowed: 5..=1000, code: INVALID };
    let (page, next_token) = paging.page(images, request.max_results, &request.next_token)?;
    Ok(api::DescribeImagesOutput {
        images: page.into_iter().map(|image| render(&cx.env, image)).collect(),
        next_token,
    })
}
