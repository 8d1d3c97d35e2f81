//! The revisions of a task definition as ECS describes them, and the copies that releases make of them.

pub mod gates;
pub mod helpers;
pub mod logs;
pub mod marks;
pub mod mounts;
pub mod normal_form;
pub mod read;
pub mod record;

use std::collections::BTreeMap;

use ecsmith_aws::ecs;
use ecsmith_engine::{Field, Tags};

pub use self::gates::Lifted;
pub use self::logs::{LOG_GROUP_OPTION, LOG_PREFIX_OPTION, LOG_REGION_OPTION, log_option};
pub use self::marks::Marks;
use self::marks::{MOST_IMAGE_MARKS, mark_of, marks_of};
pub use self::normal_form::as_request;
use self::normal_form::{as_whole_request, normal_form};
pub use self::record::{Command, Record, State};
use crate::DefinitionId;
use crate::{Site, kind, read_tags, text, wire_tags};

/// The image of each container but the helpers.
pub type Images = BTreeMap<String, String>;

pub struct Family {
    /// The revision that the service runs, or else the newest.
    pub current: Revision,
    /// The rest of ours that were read. For a family that is being deleted, that is all of them.
    pub others: Vec<Revision>,
    /// For a job's: someone else's revision that is newer than all of ours, and so is what a schedule starts.
    pub usurper: Option<Revision>,
}

#[derive(Clone, Debug)]
pub struct Revision {
    pub definition: ecs::TaskDefinition,
    pub tags: Tags,
}

impl Family {
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        std::iter::once(&self.current).chain(&self.others)
    }

    pub fn revision(&self, arn: &str) -> Option<&Revision> {
        self.revisions().find(|revision| revision.arn() == arn)
    }

    /// Whether a request would add to it.
    pub fn is_named(&self, request: &ecs::RegisterTaskDefinition) -> bool {
        self.current.definition.family == request.family
    }

    pub fn newest(&self) -> Option<&Revision> {
        self.revisions().max_by_key(|revision| revision.number())
    }

    /// Makes another of those that were read the current one.
    pub fn move_to(&mut self, arn: &str) {
        if let Some(other) = self.others.iter_mut().find(|other| other.arn() == arn) {
            std::mem::swap(other, &mut self.current);
        }
    }
}

impl Revision {
    pub fn arn(&self) -> &str {
        text(&self.definition.task_definition_arn)
    }

    pub fn is_active(&self) -> bool {
        self.definition.status == Some(ecs::TaskDefinitionStatus::Active)
    }

    pub fn number(&self) -> Option<i32> {
        self.definition.revision
    }

    pub fn marks(&self) -> Marks {
        Marks::read(&self.tags, self.number())
    }

    pub fn record(&self) -> Record {
        self.marks().record
    }

    /// The ARN of the last verified revision before it.
    pub fn previous_arn(&self) -> Option<String> {
        self.sibling_arn(self.record().previous?)
    }

    /// The ARN of another revision of its family.
    pub fn sibling_arn(&self, number: impl std::fmt::Display) -> Option<String> {
        Some(format!("{}:{number}", self.arn().rsplit_once(':')?.0))
    }

    /// The number in an ARN of its own family.
    pub fn number_of_sibling(&self, arn: &str) -> Option<i32> {
        DefinitionId::of(arn).revision.filter(|number| self.sibling_arn(number).as_deref() == Some(arn))
    }

    /// What would register it again, without its tags.
    pub fn request(&self) -> ecs::RegisterTaskDefinition {
        as_whole_request(&self.definition)
    }

    pub fn images(&self) -> Images {
        images_of(&self.definition.container_definitions)
    }

    /// Whether the stack may add to its family.
    pub fn is_extensible(&self, site: &Site, key: &str) -> bool {
        site.owner.owns(kind::TASK_DEFINITION, &self.tags)
            || text(&self.definition.family) == site.family_name(key)
    }

    /// A copy with these images and marks.
    pub fn copy(&self, site: &Site, key: &str, images: &Images, marks: Marks) -> ecs::RegisterTaskDefinition {
        let mut request = self.request();
        helpers::set_images(&mut request, images);
        let mut tags = self.tags.clone();
        tags.retain(|key, _| !key.starts_with("aws:"));
        tags.extend(site.owner.tags(&kind::TASK_DEFINITION.key(key)));
        let marks = Marks { released: marks_of(&request.container_definitions), ..marks };
        ecs::RegisterTaskDefinition { tags: wire_tags(&marks.onto(tags, None)), ..request }
    }

    /// Whether the two differ only in their images.
    pub fn has_the_settings_of(&self, other: &Self) -> bool {
        self.changes_to(&other.request()).iter().all(|field| field.path.ends_with(".image"))
    }

    /// What a release of `request` in its place changes.
    pub fn changes_to(&self, request: &ecs::RegisterTaskDefinition) -> Vec<Field> {
        let after = ecs::RegisterTaskDefinition { tags: Default::default(), ..request.clone() };
        let mut fields =
            Field::between(&normal_form(&self.request()), &normal_form(&after), normal_form::is_sensitive);
        let hidden = [self.marks().hidden, Marks::read(&read_tags(&request.tags), None).hidden];
        fields.iter_mut().filter(|field| hidden.iter().any(|it| it.has(&field.path))).for_each(Field::mask);
        fields
    }

    /// Its marks once a release of `undone` has been taken back to it. `up` then keeps these images, whether the
    /// manifest stays as it was last or goes back, and refuses what was undone.
    pub fn marks_undoing(&self, undone: &Self) -> Marks {
        let (own, theirs) = (self.marks(), undone.marks());
        let marks = |revision: &Self| {
            let images = revision.images().into_iter().map(|(name, image)| mark_of(&name, unpinned(&image)));
            let pinned = marks_of(&revision.definition.container_definitions);
            Vec::from_iter(images.chain(pinned).chain(revision.marks().declared))
        };
        let (kept, released) = (marks(self), marks_of(&self.definition.container_definitions));
        // Where only a health check differs, the digest of the request cannot tell the two apart.
        let is_only_probed = own.declared == theirs.declared && !own.probes.is_empty();
        let probed = theirs.settings().filter(|_| is_only_probed);
        // What the manifest has asked for since is undone too, even if a `deploy` has hidden it.
        // An earlier try has put that among this revision's images, and among what it refuses.
        let is_later = |mark: &&String| !own.images.contains(mark) || own.rejected.contains(mark);
        let passed_over = Vec::from_iter(theirs.images.iter().filter(is_later).cloned());
        // A later manifest ends a refusal only for as long as its own release stands.
        let undone_before = Vec::from_iter(own.images.iter().filter(|it| own.rejected.contains(it)).cloned());
        let mut images = theirs.images.clone();
        images.extend(own.images.iter().filter(|mark| !theirs.images.contains(mark)).cloned());
        images.truncate(MOST_IMAGE_MARKS - released.len().min(MOST_IMAGE_MARKS));
        let mut after = Marks { images, released, rejected: theirs.rejected, ..own };
        after.reject(undone_before);
        after.reject(passed_over);
        after.reject(marks(undone));
        after.reject(probed);
        after.rejected.retain(|mark| !kept.contains(mark));
        after.accept_own_settings();
        after
    }

    pub fn log_groups(&self) -> impl Iterator<Item = &String> {
        self.definition
            .container_definitions
            .iter()
            .filter_map(|container| log_option(container, LOG_GROUP_OPTION))
    }

    /// The roles and log groups that its tasks use.
    pub fn holds(&self) -> impl Iterator<Item = &String> {
        let roles = self.definition.execution_role_arn.iter().chain(&self.definition.task_role_arn);
        roles.chain(self.log_groups())
    }
}

pub fn images_of(containers: &[ecs::ContainerDefinition]) -> Images {
    helpers::without_helpers(containers)
        .filter_map(|container| container.name.clone().zip(container.image.clone()))
        .collect()
}

/// An image without the digest that pins its tag. One that has no tag keeps its digest.
pub fn unpinned(image: &str) -> &str {
    image.split_once('@').map(|(named, _)| named).filter(|named| repository(named) != *named).unwrap_or(image)
}

/// An image without its tag or digest. A colon before the last slash is a registry's port.
pub fn repository(image: &str) -> &str {
    let named = image.split('@').next().unwrap_or(image);
    named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(named, |(repository, _)| repository)
}
