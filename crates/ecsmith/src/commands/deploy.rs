//! `ecsmith deploy`

use clap::builder::NonEmptyStringValueParser;
use ecsmith_ops::{Images, ReleaseCommand, Selection, Verb};

use super::apply;
use super::release::{self, Chosen, Detach, Unasked};
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::ManifestFile;
use crate::session::{self, Access};
use crate::ui::{Line, Ui};

const EXAMPLES: &str = "\
Nothing but the images changes, and the next `up` keeps them. With no --image, --tag or --from,
it builds what the manifest has `build` for.

Examples:
  ecsmith deploy web --image ghcr.io/acme/shop:v2
  ecsmith deploy web sidekiq --env prod --tag v42
  ecsmith deploy --all --env prod --from staging
  ecsmith deploy web --image proxy=nginx:1.28";

/// Release new images, and wait until they are serving
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    chosen: Chosen,
    /// The main container's image, or with CONTAINER= another's; repeat it for more
    #[arg(long, value_name = "[CONTAINER=]IMAGE")]
    image: Vec<String>,
    /// Change only the tag, in each container that uses the main one's repository
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    tag: Option<String>,
    /// Release the very images that are verified in this environment
    #[arg(long, value_name = "ENV", conflicts_with_all = ["image", "tag"], value_parser = NonEmptyStringValueParser::new())]
    from: Option<String>,
    /// The AWS profile to read that environment with, if it is in another account
    #[arg(long, value_name = "NAME", requires = "from")]
    from_profile: Option<String>,
    #[command(flatten)]
    detach: Detach,
    #[command(flatten)]
    _unasked: Unasked,
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    if let Some(env) = &args.from {
        Box::pin(promote(env, args, flags, ui)).await
    } else if args.image.is_empty() && args.tag.is_none() {
        Box::pin(build(args, flags, ui)).await
    } else {
        release::run(
            ReleaseCommand::Deploy(images(args)?),
            &args.chosen.services,
            args.detach.options(),
            flags,
            ui,
        )
        .await
    }
}

async fn promote(env: &str, args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let theirs = Flags { env: Some(env.to_owned()), instance: None, ..flags.clone() };
    let (file, source) = (ManifestFile::read(flags).await?, ManifestFile::read(&theirs).await?.identify()?);
    let (identity, names) = (file.identify()?, &args.chosen.services);
    if identity == source {
        return Err(Error::refused(
            "--from and --env name the same environment",
            "give --from the one that has tested the images",
        ));
    }
    session::run(&file, &identity, Access::Write, ui, async |session| {
        let (source, services) =
            (session.connect_to(&source, args.from_profile.as_ref()).await?, Selection::of(names));
        let planning =
            session.stack.plan_promotion(&services, &source, Some(file.input()), args.detach.options());
        Ok(apply::directly(session, Verb::Deploy, names, planning).await?.into())
    })
    .await
}

/// The lease is taken only once the images are there, so a slow build keeps nobody waiting.
async fn build(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let (file, names) = (ManifestFile::read(flags).await?, &args.chosen.services);
    let mut prepared = file.prepare(ui)?;
    prepared.check_builds(&Selection::of(names)).map_err(|error| file.explain(error))?;
    session::run(&file, &prepared.identity().clone(), Access::Write, ui, async |session| {
        prepared.builder = Some(session.builder());
        let mut builds = session.read(session.stack.builds(&prepared, &Selection::of(names))).await?;
        session.read(session.stack.check_releasable(&mut builds, names)).await?;
        let services = builds.services();
        let built = match super::build::push(session, &builds, &services).await? {
            Ok(built) => built,
            Err(ending) => return Ok(ending.into()),
        };
        ui.say([Line::default()]);
        let planning = session.stack.plan_built(&builds, &built, Some(file.input()), args.detach.options());
        Ok(apply::directly(session, Verb::Deploy, &services, planning).await?.into())
    })
    .await
}

fn images(Args { image: given, tag, .. }: &Args) -> Result<Images, Error> {
    let mut images = Images { tag: tag.clone(), ..Images::default() };
    for text in given {
        let (container, image) =
            text.split_once('=').map_or((None, &**text), |(name, image)| (Some(name), image));
        if image.is_empty() || container == Some("") {
            let fix = "write IMAGE or CONTAINER=IMAGE, and check that any shell variable in it is set";
            return Err(Error::refused(format!("`--image {text}` is incomplete"), fix));
        }
        let is_repeat = match container {
            Some(name) => images.containers.insert(name.to_owned(), image.to_owned()).is_some(),
            None => images.main.replace(image.to_owned()).is_some(),
        };
        if is_repeat {
            let summary = format!("--image is given twice for {}", container.unwrap_or("the main container"));
            return Err(Error::refused(summary, "give each container one, as in --image proxy=nginx:1.28"));
        }
    }
    if images.main.is_some() && images.tag.is_some() {
        let fix = "put the tag in the image, or drop --image to keep the repository";
        return Err(Error::refused("--image and --tag both set the main container's image", fix));
    }
    Ok(images)
}
