//! A task-definition family. A change adds a revision; the older ones stay for rollbacks.

use std::borrow::Cow;
use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, Structure, ecs, only};
use ecsmith_ecs::balancing::ProbeMark;
use ecsmith_ecs::blanks::{fill, fill_member};
use ecsmith_ecs::json::{agree, beyond, canonical_text, merge, project};
use ecsmith_ecs::revision::marks::{is_image_mark, mark_of, marks_of};
use ecsmith_ecs::revision::normal_form::{
    CONTAINERS, as_whole_request, is_sensitive, known_part, means_the_same, normal_form,
};
use ecsmith_ecs::revision::read::look;
use ecsmith_ecs::revision::{
    Command, Family, Images, Marks, Record, Revision, as_request, helpers, images_of, mounts,
};
use ecsmith_ecs::{ACTIVE, if_exists, kind, short_name, text, wire_tags};
use ecsmith_engine::{
    Field, Found, HiddenPaths, Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Tags, Write,
    digest,
};
use ecsmith_rollout::Pruning;
use ecsmith_rollout::ledger::remark;
use serde::{Serialize, Serializer};
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct TaskDefinition {
    request: ecs::RegisterTaskDefinition,
    /// The request as it is compared and shown.
    form: Value,
    /// What the file says of each container's image, even where another is kept.
    declared_images: Vec<String>,
    /// The roles that it names.
    pub needs: Vec<Link>,
    /// What its volumes and variables have blanks for.
    pub blanks: Vec<Link>,
    built: Vec<Built>,
    pub probes: Vec<ProbeMark>,
    pub(crate) hidden: HiddenPaths,
    /// Whether it needs a revision of its own though nothing in it differs, as for a new probe.
    pub(crate) is_new_anyway: bool,
    /// The record of the release that this plan starts with it, or tries again.
    pub record: Option<Record>,
    /// The ARN of the revision that an earlier run registered for the same release.
    pub(crate) resumes: Option<String>,
    /// Whether the revision that is running stays, whatever this says.
    pub(crate) is_superseded: bool,
    /// For a job's: the services whose releases must succeed first, since schedules take the newest revision.
    pub follows: Vec<Link>,
    pub(crate) pruning: Option<Pruning>,
}

/// An image that the stack builds. The manifest's name for it is its tag, and tasks get its digest.
#[derive(Clone, Debug)]
struct Built {
    container: String,
    tagged: String,
    image: Link,
    pinned: Option<String>,
}

impl Serialize for TaskDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.form.serialize(serializer)
    }
}

impl Resource for TaskDefinition {
    const KIND: Kind = kind::TASK_DEFINITION;
    type Live = Family;

    fn read(family: &Family, _: &Ids) -> Self {
        Self::new(as_request(&family.current.definition))
    }

    fn read_for(&self, family: &Family, _: &Ids) -> Self {
        if self.is_superseded {
            return self.clone();
        }
        let request = only!(ecs::RegisterTaskDefinition { family: &family.current.definition.family });
        let usurper = family.usurper.as_ref().filter(|it| !self.is(it));
        Self { request, form: self.form_of(usurper.unwrap_or(&family.current)), ..Self::default() }
    }

    fn unique_name(&self) -> Option<String> {
        self.request.family.clone()
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.request.family != have.request.family).then_some(Replacement::CreateFirst)
    }

    fn is_sensitive(path: &str) -> bool {
        is_sensitive(path)
    }

    fn hidden_paths(found: &Found<Self>) -> HiddenPaths {
        found.live.current.marks().hidden
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (definition, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| definition.tagged_request(tags.clone(), ids);
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.task_definition.as_ref()?.task_definition_arn.clone());
        steps.write("register", write).after(&self.needs).after_all_of(&self.follows);
    }

    fn update(&self, have: &Self, family: &Family, steps: &mut Steps<'_>) {
        if self.form == have.form && !self.is_new_anyway {
            return self.restamp(&family.current, steps);
        }
        match &self.resumes {
            Some(arn) => {
                steps.note(format!("already registered as {}", short_name(arn)));
                steps.use_id(steps.key(), arn.clone());
            }
            None => self.create(steps),
        }
        let newest = family.revisions().filter_map(|revision| revision.definition.revision).max();
        self.pruning.iter().for_each(|pruning| pruning.add(newest.unwrap_or_default(), steps));
    }

    fn retag(arn: &Id, _: &Family, change: TagChange, steps: &mut Steps<'_>) {
        ecsmith_ecs::tags::retag(arn, change, steps);
    }

    fn adopted_after(&self) -> Vec<Link> {
        super::records_among(&self.needs)
    }

    /// ECS takes no change to the tags of a revision that is inactive.
    fn disown(found: &Found<Self>, steps: &mut Steps<'_>) {
        for revision in found.live.revisions().filter(|revision| revision.is_active()) {
            ecsmith_ecs::tags::retag(revision.arn(), TagChange::disowning(&revision.tags), steps);
        }
    }

    fn delete(_: &Id, family: &Family, steps: &mut Steps<'_>) {
        for revision in family.revisions().filter(|revision| revision.is_active()) {
            let request = only!(ecs::DeregisterTaskDefinition { task_definition: revision.arn().to_owned() });
            steps.write(
                &format!("deregister {}", short_name(revision.arn())),
                Write::remove(request)
                    .unless(self::is_deregistered)
                    .of_one_made_at(revision.definition.registered_at),
            );
        }
        let arns: Vec<_> = family.revisions().map(|revision| revision.arn().to_owned()).collect();
        if arns.len() > 1 {
            steps.note(format!("all {} revisions", arns.len()));
        }
        for batch in arns.chunks(ecs::DeleteTaskDefinitions::BATCH) {
            let request = only!(ecs::DeleteTaskDefinitions { task_definitions: batch.to_vec() });
            steps.write("delete", Write::remove(request));
        }
    }
}

impl TaskDefinition {
    pub fn new(request: ecs::RegisterTaskDefinition) -> Self {
        let marks = marks_of(&request.container_definitions);
        Self { form: normal_form(&request), declared_images: marks, request, ..Self::default() }
    }

    pub fn request(&self) -> &ecs::RegisterTaskDefinition {
        &self.request
    }

    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut ecs::RegisterTaskDefinition)) {
        edit(&mut self.request);
        self.form = normal_form(&self.request);
    }

    pub fn images(&self) -> Images {
        images_of(&self.request.container_definitions)
    }

    pub(crate) fn set_images(&mut self, images: &Images) {
        self.edit(|request| helpers::set_images(request, images));
    }

    pub fn pin_once_built(&mut self, tagged: String, image: Link) {
        let users = self.images().into_iter().filter(|(_, own)| *own == tagged);
        self.built.extend(users.map(|(container, tagged)| Built {
            container,
            tagged,
            image: image.clone(),
            pinned: None,
        }));
    }

    pub fn builds(&self) -> impl Iterator<Item = &Link> {
        self.built.iter().map(|built| &built.image)
    }

    /// The same, each with its container.
    pub fn built_containers(&self) -> impl Iterator<Item = (&String, &Link)> {
        self.built.iter().map(|built| (&built.container, &built.image))
    }

    /// Names each built image that exists by its digest. Asking for one is what makes a step wait for it.
    pub fn pin_images(&mut self, ids: &Ids) {
        if self.built.is_empty() {
            return;
        }
        let mut images = self.images();
        for Built { container, tagged, image, pinned } in &mut self.built {
            if let Some(own) = images.get_mut(container).filter(|own| *own == tagged) {
                *pinned = Some(ids.of(image)).filter(|_| image.key().is_some_and(|key| ids.has(key)));
                pinned.iter().for_each(|pinned| own.clone_from(pinned));
            }
        }
        self.set_images(&images);
    }

    /// With its built images as the manifest names them, which is the same before and after they are built.
    fn unpinned(&self) -> Cow<'_, Self> {
        let (images, mut unpinned) = (self.images(), Cow::Borrowed(self));
        for built in self
            .built
            .iter()
            .filter(|it| it.pinned.is_some() && it.pinned.as_ref() == images.get(&it.container))
        {
            unpinned.to_mut().set_images(&[(built.container.clone(), built.tagged.clone())].into());
        }
        unpinned
    }

    /// Each container's image as the manifest names it, whether or not it is built yet.
    pub(crate) fn named_images(&self) -> Images {
        self.unpinned().images()
    }

    /// Those of its images that are among what was undone, by container.
    pub(crate) fn rejected_images(&self, rejected: &[String]) -> Images {
        let is_rejected =
            |(container, image): &(String, String)| rejected.contains(&mark_of(container, image));
        self.named_images().into_iter().chain(self.images()).filter(is_rejected).collect()
    }

    /// Whether all but its images is what was undone.
    pub(crate) fn has_rejected_settings(&self, rejected: &[String]) -> bool {
        [Some(self.declared()), self.marks().settings()].iter().flatten().any(|mark| rejected.contains(mark))
    }

    /// Where it differs from a revision, but for its images.
    pub(crate) fn settings_beyond(&self, revision: &Revision) -> Vec<Field> {
        let live = Self { form: self.form_of(revision), ..Self::default() };
        Field::between(&live, self, is_sensitive)
            .into_iter()
            .filter(|field| !field.path.ends_with(".image"))
            .collect()
    }

    pub(crate) fn tagged_request(&self, tags: Tags, ids: &Ids) -> ecs::RegisterTaskDefinition {
        let mut definition = self.clone();
        definition.fill_blanks(ids);
        definition.pin_images(ids);
        ecs::RegisterTaskDefinition {
            tags: wire_tags(&definition.marks().onto(tags, None)),
            ..definition.request
        }
    }

    /// The revision stays, but its marks may no longer say what the manifest does.
    fn restamp(&self, revision: &Revision, steps: &mut Steps<'_>) {
        let (own, mut marks) = (self.marks(), revision.marks());
        // ECS may return containers in another order, and `deploy` lists its marks in that one.
        let differ = |own: &[String], live: &[String]| BTreeSet::from_iter(own) != BTreeSet::from_iter(live);
        if differ(&own.images, &marks.images)
            || !own.released.is_empty() && differ(&own.released, &marks.released)
        {
            (marks.images, marks.released, marks.rejected) =
                (own.images.clone(), own.released.clone(), Vec::new());
        }
        // The plan has got this far, so the file no longer asks for these, or the user has overridden that.
        marks.rejected.retain(|mark| is_image_mark(mark) && !self.declared_images.contains(mark));
        let pinned = Vec::from_iter(
            self.built.iter().filter_map(|it| Some(mark_of(&it.container, it.pinned.as_ref()?))),
        );
        marks.rejected.retain(|mark| !pinned.contains(mark));
        if marks.declared.is_some() {
            marks.probes = Marks::read(&own.onto(Tags::new(), None), None).probes;
        }
        marks.hidden = own.hidden;
        marks.record = self.record.clone().unwrap_or(marks.record);
        if !self.is_superseded {
            remark("update its tags", revision, marks, steps);
        }
    }

    pub fn fill_blanks(&mut self, ids: &Ids) {
        let blanks = self.blanks.clone();
        if blanks.is_empty() {
            return;
        }
        self.edit(|request| {
            mounts::storage_ids(request).for_each(|id| *id = fill(id, &blanks, ids));
            for container in
                request.container_definitions.to_mut().iter_mut().filter(|it| !it.environment.is_empty())
            {
                for variable in container.environment.to_mut() {
                    variable.value =
                        fill_member(text(&variable.value), &blanks, ids).or(variable.value.take());
                }
            }
        });
    }

    pub fn is(&self, revision: &Revision) -> bool {
        self.form == self.form_of(revision)
    }

    /// A revision in the form that this is compared with.
    fn form_of(&self, revision: &Revision) -> Value {
        let (mut form, marks) = (normal_form(&as_request(&revision.definition)), revision.marks());
        // A revision never changes, so what ECS added to or left out of this very request is no
        // difference. Other tools copy tags, which is why the values must agree as well.
        let is_this_request = || {
            marks.declared == Some(self.declared())
                && agree(&form, &self.form)
                && settings_of(&form) == settings_of(&self.form)
        };
        if is_this_request() {
            return self.form.clone();
        }
        let is_adopted = marks.declared.is_none();
        let modelled = is_adopted.then(|| normal_form(&known_part(self.request.to_json())));
        if let Some(modelled) = modelled.filter(|ours| means_the_same(&form, ours)) {
            form = modelled;
        }
        let (unmodelled, recorded) = (self.unmodelled(), marks.raw.as_ref());
        if let Some(wanted) = &unmodelled {
            let live = project(&normal_form(&as_whole_request(&revision.definition)), wanted);
            merge(&mut form, if recorded == Some(&mark(wanted)) { wanted } else { &live });
        }
        if recorded.is_some_and(|recorded| Some(recorded) != unmodelled.as_ref().map(mark).as_ref()) {
            form["raw"] = "other members than now".into();
        }
        form
    }

    /// What `raw` or a file sets that is newer than the API model.
    fn unmodelled(&self) -> Option<Value> {
        beyond(&self.form, &normal_form(&known_part(self.request.to_json())))
    }

    /// A digest of all but the images, which a release may change by itself.
    fn declared(&self) -> String {
        let mut form = self.form.clone();
        for container in
            form.get_mut(CONTAINERS).and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut())
        {
            container["image"] = Value::Null;
        }
        mark(&form)
    }

    /// Each revision records what the manifest said when it was made, and which command made it.
    fn marks(&self) -> Marks {
        let is_declared = marks_of(&self.unpinned().request.container_definitions) == self.declared_images;
        Marks {
            declared: Some(self.declared()),
            raw: self.unmodelled().as_ref().map(mark),
            probes: self.probes.clone(),
            hidden: self.hidden.clone(),
            images: self.declared_images.clone(),
            released: if is_declared { Vec::new() } else { marks_of(&self.request.container_definitions) },
            record: self.record.clone().unwrap_or(Record { command: Some(Command::Up), ..Record::default() }),
            ..Marks::default()
        }
    }

    /// Whether a revision is this very thing, down to what it records of the manifest.
    pub(crate) fn was_registered_as(&self, revision: &Revision) -> bool {
        let (own, live) = (self.marks(), revision.marks());
        revision.is_active()
            && self.is(revision)
            && (own.settings(), own.images) == (live.settings(), live.images)
    }
}

fn mark(value: &Value) -> String {
    digest(&[&canonical_text(value)], 16)
}

/// The parts that pipelines edit, and that ECS returns just as they were given.
fn settings_of(form: &Value) -> Vec<(&String, [&Value; 3])> {
    let containers = form[CONTAINERS].as_object().into_iter().flatten();
    let mut settings: Vec<_> =
        containers.map(|(name, it)| (name, [&it["environment"], &it["secrets"], &it["command"]])).collect();
    settings.sort_by_key(|(name, _)| *name);
    settings
}

pub(crate) async fn is_deregistered(aws: Aws, request: ecs::DeregisterTaskDefinition) -> Result<bool, Error> {
    let request = only!(ecs::DescribeTaskDefinition { task_definition: request.task_definition });
    let status = if_exists(aws.call(request).await)?.and_then(|it| it.task_definition?.status);
    Ok(status.is_none_or(|status| status.as_str() != ACTIVE))
}
