//! `build`: an image that is made from a Dockerfile.

use super::container::variable_names;
use crate::Build;
use crate::shape::collections::map;
use crate::shape::scalar::{any_text, text};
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
    keys.shape()
        .then(|build, _, reader| Some(Build { folder: reader.expander.source.folder().to_owned(), ..build }))
}

pub fn excludes_image(container: &Place<'_>, reader: &mut Reader<'_>) -> Option<()> {
    reader.exclude(container, BUILD, &["image"], "ecsmith names the image that it builds")
}
