//! An S3 bucket. Statements, lifecycle rules and CORS rules that others have added to it stay.

mod emptying;
mod live;
mod parts;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::{Error, only, s3};
use ecsmith_ecs::{Harm, wire_tags};
use ecsmith_engine::{Context, Id, Ids, Kind, Link, Next, Procedure, Resource, Steps, TagChange, Write};
use serde::Serialize;

use self::emptying::Emptying;
pub use self::live::{LiveBucket, Place};

/// What stands for the empty prefix in a plan.
pub const ALL_OBJECTS: &str = "(all)";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bucket {
    pub name: String,
    pub blocks_public_access: bool,
    pub tls_only: bool,
    pub versioning: bool,
    #[serde(flatten)]
    pub lifecycle: Lifecycle,
    pub cors: Option<Cors>,
    #[serde(skip)]
    pub place: Place,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Lifecycle {
    /// By prefix.
    pub expire_days: BTreeMap<String, i32>,
    pub expire_versions_days: Option<i32>,
    /// The parts of an upload that was never finished are billed, and no listing of objects shows them.
    pub abort_uploads_days: Option<i32>,
    /// The ids of our own rules that someone has given what no key can say. They are put back.
    pub rules_edited_by_hand: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cors {
    pub origins: BTreeSet<String>,
    pub methods: BTreeSet<String>,
    pub headers: BTreeSet<String>,
    pub expose: BTreeSet<String>,
    pub max_age_seconds: Option<i32>,
}

impl Lifecycle {
    /// Whether something would go that `before` keeps.
    fn expires_more_than(&self, before: &Self) -> bool {
        let is_covered = |(prefix, days): (&String, &i32)| {
            let mut rules = before.expire_days.iter();
            rules.any(|(old, old_days)| (old == ALL_OBJECTS || prefix.starts_with(old)) && old_days <= days)
        };
        let versions = |it: &Self| it.expire_versions_days.unwrap_or(i32::MAX);
        !self.expire_days.iter().all(is_covered) || versions(self) < versions(before)
    }
}

impl Resource for Bucket {
    const KIND: Kind = Kind("bucket");
    const HOLDS_DATA: bool = true;
    type Live = LiveBucket;

    fn read(live: &LiveBucket, _: &Ids) -> Self {
        Self {
            name: live.place.name.clone(),
            blocks_public_access: live.block == Some(parts::full_block()),
            tls_only: parts::is_tls_only(live),
            versioning: live.is_versioned,
            lifecycle: parts::read_lifecycle(&live.lifecycle.rules),
            cors: parts::read_cors(&live.cors),
            place: live.place.clone(),
            needs: Vec::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let Place { name, region, .. } = &self.place;
        let configuration = only!(s3::CreateBucketConfiguration {
            location_constraint: (region != "us-east-1").then(|| region.as_str().into()),
            tags: wire_tags(&steps.tags())
        });
        let request = only!(s3::CreateBucket {
            bucket: name,
            bucket_namespace: self.place.is_reserved().then_some(s3::BucketNamespace::AccountRegional),
            create_bucket_configuration: configuration
        });
        steps.write("create", Write::add(move |_| request.clone())).after(&self.needs);
        self.converge(&LiveBucket::new(self.place.clone()), steps);
    }

    fn update(&self, have: &Self, live: &LiveBucket, steps: &mut Steps<'_>) {
        if self.lifecycle.expires_more_than(&have.lifecycle) {
            Harm::Expires("objects").show(steps);
        }
        if have.versioning && !self.versioning {
            steps.note("its earlier versions stay, and no more are kept");
        }
        if !self.is(have) {
            self.converge(live, steps);
        }
    }

    /// S3 takes only the whole set.
    fn retag(_: &Id, live: &LiveBucket, change: TagChange, steps: &mut Steps<'_>) {
        let (bucket, expected_bucket_owner) = live.place.address();
        let mut tags = live.tags.clone();
        tags.retain(|key, _| !change.remove.contains(key));
        tags.extend(change.set);
        if tags.is_empty() {
            steps.write(
                "remove tags",
                Write::fixed(only!(s3::DeleteBucketTagging { bucket, expected_bucket_owner })),
            );
        } else {
            let tagging = only!(s3::Tagging { tag_set: wire_tags(&tags) });
            steps.write(
                "set tags",
                Write::fixed(only!(s3::PutBucketTagging { bucket, expected_bucket_owner, tagging })),
            );
        }
    }

    fn delete(_: &Id, live: &LiveBucket, steps: &mut Steps<'_>) {
        let place = live.place.clone();
        steps.run("empty and delete", move |_| Emptying(place.clone()));
    }
}

impl Bucket {
    fn is(&self, have: &Self) -> bool {
        *have == Self { needs: Vec::new(), ..self.clone() }
    }

    /// One part after another, since S3 refuses two changes at once.
    fn converge(&self, live: &LiveBucket, steps: &mut Steps<'_>) {
        let have = Self::read(live, &Ids::default());
        if !have.blocks_public_access {
            parts::block_public_access(live, steps);
        }
        if !have.tls_only {
            parts::require_tls(live, steps);
        }
        if self.versioning != have.versioning {
            parts::set_versioning(self.versioning, live, steps);
        }
        if self.lifecycle != have.lifecycle {
            parts::set_lifecycle(&self.lifecycle, live, steps);
        }
        if self.cors != have.cors {
            parts::set_cors(self.cors.as_ref(), live, steps);
        }
        let wanted = self.clone();
        steps.run("wait until it shows", move |_| Await(wanted.clone()));
    }
}

/// A bucket's settings take a while to reach every reader.
struct Await(Bucket);

impl Procedure for Await {
    type Live = Option<LiveBucket>;
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        self.0.place.read(context.aws()).await
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match live {
            Some(live) if self.0.is(&Bucket::read(live, &Ids::default())) => Next::Done(None),
            _ => Next::Wait("S3 to catch up".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_expiry_that_takes_something_sooner_loses_data() {
        let of = |rules: &[(&str, i32)], expire_versions_days| Lifecycle {
            expire_days: rules.iter().map(|(prefix, days)| (prefix.to_string(), *days)).collect(),
            expire_versions_days,
            ..Lifecycle::default()
        };
        for (before, after, loses) in [
            (of(&[], None), of(&[("tmp/", 1)], None), true),
            (of(&[("tmp/", 7)], None), of(&[("tmp/", 1)], None), true),
            (of(&[("tmp/", 7)], None), of(&[(ALL_OBJECTS, 7)], None), true),
            (of(&[("tmp/", 7)], None), of(&[("tmp/a", 7)], None), false),
            (of(&[(ALL_OBJECTS, 7)], None), of(&[("tmp/", 30)], None), false),
            (of(&[("tmp/", 7)], Some(7)), of(&[], None), false),
            (of(&[], None), of(&[], Some(365)), true),
            (of(&[], Some(7)), of(&[], Some(30)), false),
        ] {
            assert_eq!(after.expires_more_than(&before), loses, "{before:?} to {after:?}");
        }
    }
}
