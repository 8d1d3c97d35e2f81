//! The flags that shape a plan, for `plan` and `up`.

use std::time::Duration;

use ecsmith_engine::PlanOptions;
use ecsmith_ops::{ImagePolicy, Lifetime, Prepared, SavedFlags, Undone};

use super::data;
use crate::cli::{Flags, duration_or_days};
use crate::error::Error;
use crate::render::plan::Depth;

#[derive(Clone, clap::Args)]
pub struct Shaping {
    /// Show every field of what is created
    #[arg(long)]
    full: bool,
    /// Show `env` values, user data and what came from variables, and so every field
    #[arg(long)]
    show_values: bool,
    #[command(flatten)]
    data: data::Leave,
    /// Build all that the services need, but start no task
    #[arg(long)]
    no_services: bool,
    /// Move pools to the AMIs that AWS recommends now, which replaces their hosts
    #[arg(long)]
    refresh_ami: bool,
    /// Take over the services and task definitions that have the manifest's names
    #[arg(long)]
    adopt: bool,
    /// Keep the images that are released, even where the manifest's have changed
    #[arg(long)]
    keep_images: bool,
    /// Go back to the manifest's images, even where others were released
    #[arg(long, conflicts_with = "keep_images")]
    reset_images: bool,
    /// Release what the manifest asks for, even though `rollback` or `abort` undid it
    #[arg(long)]
    redo: bool,
    /// Let `down --expired` remove this instance so long after `up`, such as 12h or 3d; or `never`
    #[arg(long, value_name = "TIME", value_parser = lifetime)]
    ttl: Option<Lifetime>,
}

impl Shaping {
    pub fn check(&self, flags: &Flags) -> Result<(), Error> {
        if self.ttl.is_some() && flags.instance.is_none() {
            return Err(Error::refused("only an instance can expire", "add --instance NAME, or drop --ttl"));
        }
        Ok(())
    }

    pub fn apply_to(&self, prepared: &mut Prepared) {
        prepared.lifetime = self.ttl.unwrap_or_default();
        (prepared.refresh_ami, prepared.adopts) = (self.refresh_ami, self.adopt);
        prepared.undone = if self.redo { Undone::Redone } else { Undone::Refused };
        prepared.images = match (self.keep_images, self.reset_images) {
            (true, _) => ImagePolicy::Keep,
            (_, true) => ImagePolicy::Reset,
            _ => ImagePolicy::Usual,
        };
    }

    pub fn options(&self) -> PlanOptions<'_> {
        let &Self { show_values, no_services, .. } = self;
        PlanOptions { delete_data: self.data.allowed(), no_wait: false, show_values, no_services }
    }

    pub fn depth(&self) -> Depth {
        if self.full || self.show_values { Depth::Full } else { Depth::Summary }
    }

    pub fn saved(&self) -> SavedFlags {
        let &Self { adopt, refresh_ami, no_services, keep_images, reset_images, redo, .. } = self;
        SavedFlags {
            adopt,
            refresh_ami,
            no_services,
            keep_images,
            reset_images,
            redo,
            ttl: self.ttl.unwrap_or_default(),
            delete_data: self.data.as_typed(),
        }
    }

    /// With the flags of a saved plan too, but for its leave to lose data.
    pub fn and(&self, saved: &SavedFlags) -> Self {
        Self {
            adopt: self.adopt || saved.adopt,
            refresh_ami: self.refresh_ami || saved.refresh_ami,
            no_services: self.no_services || saved.no_services,
            keep_images: self.keep_images || saved.keep_images,
            reset_images: self.reset_images || saved.reset_images,
            redo: self.redo || saved.redo,
            ttl: Some(saved.ttl).filter(|it| *it != Lifetime::Unchanged),
            ..self.clone()
        }
    }
}

/// A bare number is refused, since `--ttl 3` would be taken for days, and mean seconds.
fn lifetime(text: &str) -> Result<Lifetime, &'static str> {
    const LONGEST: Duration = Duration::from_hours(24 * 3650);
    let time = duration_or_days(text).ok().filter(|it| *it <= LONGEST && text.parse::<u64>().is_err());
    let endless = (text == "never").then_some(Lifetime::Endless);
    time.map(Lifetime::For)
        .or(endless)
        .ok_or("write a time with its unit, such as 12h or 3d, of up to 3650d; or `never`")
}
