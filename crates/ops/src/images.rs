//! The images that `deploy` is given, and which containers they are for.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_ecs::revision::repository;
use ecsmith_engine::Failure;
use ecsmith_rollout::Subject;

use crate::Selection;

#[derive(Clone, Debug, Default)]
pub struct Images {
    pub main: Option<String>,
    pub containers: BTreeMap<String, String>,
    /// For every container that has the main one's repository.
    pub tag: Option<String>,
    /// By service and then by container, those that were built, or are promoted.
    pub chosen: BTreeMap<String, BTreeMap<String, String>>,
}

impl Images {
    pub(crate) fn check(&self, subjects: &[Subject], selection: &Selection) -> Result<(), Failure> {
        let is_plain = |text: &str, more: &str| {
            !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || more.contains(it))
        };
        if let Some(image) = self
            .main
            .iter()
            .chain(self.containers.values())
            .find(|it| !is_plain(it, "_.-/:@") || it.ends_with([':', '@']) || it.len() > 255)
        {
            return Err(Failure::new(format!("`{image}` is not an image"))
                .fix("write it as in ghcr.io/acme/shop:v2, and check that any shell variable in it is set"));
        }
        if let Some(tag) = self.tag.as_ref().filter(|tag| !is_plain(tag, "_.-") || tag.len() > 128) {
            return Err(Failure::new(format!("`{tag}` is not a tag"))
                .fix("use letters, digits, `_`, `.` and `-`; or give a whole image with --image"));
        }
        let mains = subjects
            .iter()
            .filter_map(|it| Some((repository(it.main_container()?.image.as_ref()?), &it.key)));
        let mut repositories = BTreeMap::<_, Vec<_>>::new();
        mains.for_each(|(repository, service)| {
            repositories.entry(repository).or_default().push(service.as_str())
        });
        if matches!(selection, Selection::All) && self.tag.is_some() && repositories.len() > 1 {
            let mut failure = Failure::new("one tag would go to images from different repositories")
                .fix("name the services that the tag is for, in place of --all");
            failure.details.extend(
                repositories.iter().map(|(name, services)| format!("{name}: {}", services.join(", "))),
            );
            return Err(failure);
        }
        let known: BTreeSet<_> =
            subjects.iter().flat_map(|subject| subject.revision.images().into_keys()).collect();
        match self.containers.keys().find(|name| !known.contains(*name)) {
            Some(name) => Err(Failure::new(format!("there is no container `{name}`"))
                .fix(format!("name one of: {}", Vec::from_iter(known).join(", ")))),
            None => Ok(()),
        }
    }

    /// Each container's image once these are released.
    pub(crate) fn applied_to(&self, subject: &Subject) -> BTreeMap<String, String> {
        let mut images = subject.revision.images();
        let main = subject.main_container().cloned().unwrap_or_default();
        for (name, image) in &mut images {
            let chosen = self.chosen.get(&subject.key).and_then(|it| it.get(name));
            if let Some(given) = chosen
                .or(self.containers.get(name))
                .or(self.main.as_ref().filter(|_| main.name.as_ref() == Some(name)))
            {
                image.clone_from(given);
            } else if let Some(tag) =
                self.tag.as_ref().filter(|_| main.image.as_deref().map(repository) == Some(repository(image)))
            {
                *image = format!("{}:{tag}", repository(image));
            }
        }
        images
    }
}
