//! `build`: an image that is made from a Dockerfile.

use super::container::variable_names;
use crate::Build;
use crate::shape::collections::map;
use crate::shape::scalar::{Refusal, any_scalar, any_text, scalar, text};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape};

pub const BUILD: &str = "build";

pub fn build() -> Shape<Build> {
    let mut keys = Table::<Build>::new();
    keys.shorthand_for("context");
    keys.add("context", text("./app"), |build, context| build.context = context)
        .doc("The folder that the builder is given, relative to the manifest's.")
        .default(".")
        .elsewhere_called(&["path", "dir"])
        .vital();
    keys.add("dockerfile", text("Dockerfile.prod"), |build, file| build.dockerfile = file)
        .doc("The file to build, relative to `context`.")
        .default("Dockerfile")
        .elsewhere_called(&["file", "containerfile"])
        .vital();
    keys.add("target", text("release"), |build, stage| build.target = Some(stage))
        .doc("The stage to stop at. Left out, the last.");
    keys.add("args", map(variable_names(), any_text(), "NAME: value"), |build, args| build.args = args)
        .doc("Values for the file's `ARG`s. They can be read from the image, so they must not be secret.")
        .elsewhere_called(&["build_args"]);
    keys.add("repository", repository(), |build, repository| build.repository = Some(repository))
        .doc("An existing ECR repository that environments share: its name, or its address if it is in another account or region. Left out, the stack makes its own.")
        .elsewhere_called(&["repo", "registry", "ecr"]);
    keys.shape()
        .then(|build, _, reader| Some(Build { folder: reader.expander.source.folder().to_owned(), ..build }))
}

fn repository() -> Shape<String> {
    let fix = "write a name like `shop/web`, or an address like `111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/web`";
    scalar("an ECR repository", fix, any_scalar(), |text| match text.trim() {
        arn if arn.starts_with("arn:") => Err(Refusal::Unexpected),
        tagged if tagged.contains([':', '@']) && !tagged.contains("://") => {
            Err(Refusal::Instead("leave out the tag or the digest, which ecsmith chooses".into()))
        }
        plain if is_repository(plain) => Ok(plain.to_owned()),
        _ => Err(Refusal::Unexpected),
    })
    .standing_in(|number| format!("shop-{number}"))
}

fn is_repository(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_plain)
            && part.ends_with(is_plain)
            && part.chars().all(|it| is_plain(it) || "._-".contains(it))
    };
    text.len() > 1 && text.split('/').all(is_part)
}

pub fn excludes_image(container: &Place<'_>, reader: &mut Reader<'_>) -> Option<()> {
    reader.exclude(container, BUILD, &["image"], "ecsmith names the image that it builds")
}
