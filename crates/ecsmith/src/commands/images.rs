//! The flags by which `plan` and `up` choose between released images and the manifest's.

use ecsmith_ops::ImagePolicy;

#[derive(clap::Args)]
pub struct Choice {
    /// Keep the images that are released, even where the manifest's have changed
    #[arg(long)]
    keep_images: bool,
    /// Go back to the manifest's images, even where others were released
    #[arg(long, conflicts_with = "keep_images")]
    reset_images: bool,
}

impl Choice {
    pub fn policy(&self) -> ImagePolicy {
        match (self.keep_images, self.reset_images) {
            (true, _) => ImagePolicy::Keep,
            (_, true) => ImagePolicy::Reset,
            _ => ImagePolicy::Usual,
        }
    }
}
