//! The flags by which `plan` and `up` choose between what was released or undone, and the manifest.

use ecsmith_ops::{ImagePolicy, Prepared, Undone};

#[derive(clap::Args)]
pub struct Choice {
    /// Keep the images that are released, even where the manifest's have changed
    #[arg(long)]
    keep_images: bool,
    /// Go back to the manifest's images, even where others were released
    #[arg(long, conflicts_with = "keep_images")]
    reset_images: bool,
    /// Release what the manifest asks for, even though `rollback` or `abort` undid it
    #[arg(long)]
    redo: bool,
}

impl Choice {
    pub fn apply_to(&self, prepared: &mut Prepared) {
        prepared.undone = if self.redo { Undone::Redone } else { Undone::Refused };
        prepared.images = match (self.keep_images, self.reset_images) {
            (true, _) => ImagePolicy::Keep,
            (_, true) => ImagePolicy::Reset,
            _ => ImagePolicy::Usual,
        };
    }
}
