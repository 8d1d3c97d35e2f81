//! `import terraform`: calls of Cloud Posse's service and container-definition modules.

mod evaluate;
mod modules;

use std::path::Path;

use ecsmith_engine::Failure;
use hcl::Body;

use self::evaluate::Scope;
use crate::draft::{Draft, Imported};
use crate::ecs::settle_ground;
use crate::files;

/// The parser recurses once for each level.
const DEEPEST: usize = 48;

/// `path` is a module's folder, or one of its files.
pub fn terraform(path: &Path) -> Result<Imported, Failure> {
    let folder = if path.is_dir() { path } else { files::folder_of(path) };
    let mut scope = Scope::new(folder);
    let mut calls = Vec::new();
    let mut paths = files::children(folder);
    paths.extend(
        (!path.is_dir() && !paths.iter().any(|it| it.file_name() == path.file_name()))
            .then(|| path.to_owned()),
    );
    for file in paths {
        let name = files::name_of(&file);
        let is_chosen = path.is_dir() || file.file_name() == path.file_name();
        if name == "terraform.tfvars" || name.ends_with(".auto.tfvars") {
            scope.set_values(parse(&file)?);
        } else if name.ends_with(".tf") || is_chosen && !path.is_dir() {
            calls.extend(scope.declare(parse(&file)?).into_iter().filter(|_| is_chosen));
        }
    }
    calls.retain(|name| scope.source_of(name).contains(modules::SERVICE));
    if calls.is_empty() {
        let failure =
            Failure::new(format!("{} has no call of cloudposse/{}", path.display(), modules::SERVICE));
        return Err(
            failure.fix("for a service that Terraform made in any other way, use `ecsmith import live`")
        );
    }
    let mut draft = Draft::named(&files::name_of(folder));
    for name in calls {
        modules::service(&name, &scope, &mut draft)?;
    }
    scope.unknowns().into_iter().for_each(|(text, stand_in)| {
        if draft.manifest.to_string().contains(&stand_in) {
            draft.note(text, format!("only Terraform knows this, so it is now {stand_in}"));
        }
    });
    settle_ground(&mut draft);
    Ok(draft.finish(&format!("the Terraform in {}", files::name_of(path))))
}

fn parse(path: &Path) -> Result<Body, Failure> {
    let text = files::text(path)?;
    let mut depths = text.chars().scan(0_usize, |depth, character| {
        *depth = depth.saturating_add_signed(
            isize::from("([{".contains(character)) - isize::from(")]}".contains(character)),
        );
        Some(*depth)
    });
    if depths.any(|depth| depth > DEEPEST) {
        return Err(Failure::new(format!(
            "{} nests deeper than the limit of {DEEPEST} levels",
            path.display()
        ))
        .fix("use `locals`"));
    }
    hcl::parse(&text).map_err(|error| {
        let failure = Failure::new(format!("{} is not valid Terraform", path.display()));
        error
            .to_string()
            .lines()
            .map(str::to_owned)
            .fold(failure, Failure::detail)
            .fix("check it with `terraform validate`")
    })
}
