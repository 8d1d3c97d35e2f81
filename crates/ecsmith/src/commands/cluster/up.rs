//! `ecsmith cluster up`

use std::path::PathBuf;

use ecsmith_convert::cluster::{self, Cluster, Hosts};
use ecsmith_engine::PlanOptions;
use ecsmith_manifest::Source;
use ecsmith_ops::Consent;

use super::{Chosen, refuse_with_services};
use crate::cli::Flags;
use crate::commands::apply;
use crate::error::{Error, Exit};
use crate::files;
use crate::manifest::{ManifestFile, USUAL_NAME};
use crate::nearby::Nearby;
use crate::render::report::Verb;
use crate::session::{self, Access};
use crate::ui::{Line, Ui};

const EXAMPLES: &str = "\
Where this differs from ecs-cli: --force converges the cluster that is there, and never recreates it. No
port is opened to the world unless --cidr asks for that. Every cluster has a VPC, its own or --vpc.

Examples:
  ecsmith cluster up --capability-iam --cluster demo --region us-west-1 --tags team=ml --keypair dev --force
  ecsmith cluster up --capability-iam -c demo --instance-type g5.xlarge --size 2 --save";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
enum LaunchType {
    Ec2,
    Fargate,
}

/// Create a cluster with its network and hosts, or bring it in line with these flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Allow the hosts' IAM role to be created
    #[arg(long, conflicts_with = "instance_role")]
    capability_iam: bool,
    /// Give the hosts this role instead
    #[arg(long, value_name = "NAME")]
    instance_role: Option<String>,
    /// Make no hosts
    #[arg(short, long)]
    empty: bool,
    /// FARGATE makes no hosts
    #[arg(long, value_enum, ignore_case = true)]
    launch_type: Option<LaunchType>,
    /// The number of hosts [default: 1]
    #[arg(long, value_name = "N")]
    size: Option<u32>,
    /// It also decides the AMI [default: t3.micro]
    #[arg(long, value_name = "TYPE")]
    instance_type: Option<String>,
    /// Use this AMI
    #[arg(long, value_name = "ID")]
    image_id: Option<String>,
    /// Use Spot hosts, at no more than this many dollars an hour
    #[arg(long, value_name = "PRICE")]
    spot_price: Option<String>,
    /// The key pair for SSH. It opens no port
    #[arg(long, value_name = "NAME")]
    keypair: Option<String>,
    /// A file for the hosts' first boot. Repeat it for more
    #[arg(long, value_name = "FILE")]
    extra_user_data: Vec<PathBuf>,
    /// Has no effect, since IMDSv1 is always off
    #[arg(long)]
    imdsv2: bool,
    /// Put the hosts in private subnets, behind NAT in a new VPC
    #[arg(long)]
    no_associate_public_ip_address: bool,
    /// The zones of a new VPC
    #[arg(long, value_name = "ZONE,ZONE", value_delimiter = ',', conflicts_with = "vpc")]
    azs: Vec<String>,
    /// An existing VPC
    #[arg(long, value_name = "ID", requires = "subnets")]
    vpc: Option<String>,
    /// Its subnets
    #[arg(long, value_name = "ID,ID", value_delimiter = ',', requires = "vpc")]
    subnets: Vec<String>,
    /// Its security groups, attached to the hosts
    #[arg(long, value_name = "ID,ID", value_delimiter = ',', requires = "vpc")]
    security_group: Vec<String>,
    /// Let this range reach the hosts on --port
    #[arg(long, value_name = "RANGE")]
    cidr: Option<String>,
    /// The port that --cidr may reach [default: 80]
    #[arg(long, requires = "cidr")]
    port: Option<u16>,
    /// Tags for all that is made
    #[arg(long, value_name = "KEY=VALUE,...", value_delimiter = ',', value_parser = tag)]
    tags: Vec<(String, String)>,
    /// Change a cluster that exists without asking
    #[arg(short, long, visible_alias = "yes", short_alias = 'y')]
    force: bool,
    /// Also write the manifest, from which `ecsmith up` can go on
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = USUAL_NAME)]
    save: Option<PathBuf>,
}

pub async fn run(args: &Args, chosen: &Chosen, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let text = cluster::manifest(&Cluster {
        name: &chosen.name,
        region: flags.region.as_ref().map(|region| region.as_str()),
        tags: &args.tags,
        zones: &args.azs,
        vpc: args.vpc.as_deref(),
        subnets: &args.subnets,
        hosts: args.hosts(chosen)?,
    });
    let text = text.map_err(|failure| Error::Refused(vec![failure]))?;
    // Here --force is about the cluster, so it is no consent to lose a file.
    let is_other = |path: &&PathBuf| std::fs::read(path).is_ok_and(|present| present != text.as_bytes());
    if let Some(path) = args.save.as_ref().filter(is_other) {
        return Err(Error::refused(
            format!("{} already exists", path.display()),
            "move it away, or give --save another file",
        ));
    }
    let file = ManifestFile::of(flags, Source::new("the manifest made from the flags", &text));
    let prepared = file.prepare(ui)?;
    let nearby = Nearby::read(flags, Some(&chosen.name), ui).await?;
    session::run(&file, prepared.identity(), Access::Write, ui, async |session| {
        nearby.admit(session.stack.account())?;
        let exists = refuse_with_services(session).await?;
        if let Some(path) = &args.save {
            files::write_new(path, &text, true)?;
            ui.say([Line::new(format_args!("Wrote {}", path.display()))]);
        }
        let propose = async || session.stack.plan_up(&prepared, PlanOptions::default()).await;
        Ok(apply::converge(session, Verb::Up, propose, Consent::default(), args.force || !exists)
            .await?
            .into())
    })
    .await
}

impl Args {
    fn hosts(&self, chosen: &Chosen) -> Result<Option<Hosts<'_>>, Error> {
        if self.empty || self.launch_type.map_or(chosen.is_fargate, |it| it == LaunchType::Fargate) {
            let texts = [
                &self.instance_role,
                &self.instance_type,
                &self.image_id,
                &self.spot_price,
                &self.keypair,
                &self.cidr,
            ];
            let lists = self.extra_user_data.len() + self.security_group.len();
            if self.size.is_some() || lists > 0 || texts.iter().any(|flag| flag.is_some()) {
                return Err(Error::refused(
                    "some of these flags are for hosts, and this cluster has none",
                    "drop them, or use --launch-type EC2",
                ));
            }
            return Ok(None);
        }
        if !self.capability_iam && self.instance_role.is_none() {
            return Err(Error::refused(
                "the hosts need an IAM role",
                "add --capability-iam to create one, or name one with --instance-role",
            ));
        }
        Ok(Some(Hosts {
            size: self.size.unwrap_or(1),
            instance_type: self.instance_type.as_deref(),
            role: self.instance_role.as_deref(),
            image: self.image_id.as_deref(),
            spot_price: self.spot_price.as_deref(),
            key_pair: self.keypair.as_deref(),
            user_data: &self.extra_user_data,
            has_public_addresses: !self.no_associate_public_ip_address,
            security_groups: &self.security_group,
            opening: self.cidr.as_deref().map(|range| (range, self.port.unwrap_or(80))),
        }))
    }
}

fn tag(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}
