//! Keeps a stack's stamp: its age, its source repository and its expiry.

use std::time::Duration;

use ecsmith_engine::{Failure, Plan};
use ecsmith_kinds::Live;
use ecsmith_kinds::records::Stamp;
use jiff::Timestamp;
use tokio::time::timeout;

use super::storable;
use crate::Stack;

/// A name that `down` has just deleted cannot be written for 30 seconds.
const PATIENCE: Duration = Duration::from_secs(45);

/// What `up` does about an instance's expiry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    #[default]
    Unchanged,
    For(Duration),
    Endless,
}

impl Lifetime {
    /// As `--ttl` takes it.
    pub(super) fn text(self) -> Option<String> {
        const DAY: u64 = 24 * 3600;
        match self {
            Self::Unchanged => None,
            Self::For(time) if time.as_secs().is_multiple_of(DAY) => {
                Some(format!("{}d", time.as_secs() / DAY))
            }
            Self::For(time) => jiff::SignedDuration::try_from(time).ok().map(|it| format!("{it:#}")),
            Self::Endless => Some("never".to_owned()),
        }
    }
}

/// A write that an `up` owes.
pub(crate) struct Stamping {
    pub lifetime: Lifetime,
    /// For a stack that has no stamp yet.
    created: Timestamp,
}

impl Stack {
    /// `None` if there is nothing to write. An `up` that changes nothing gives no stack its first stamp.
    pub(crate) fn stamping(&self, lifetime: Lifetime, live: &Live, plan: &Plan) -> Option<Stamping> {
        let oldest = live.ecs.services.owned.iter().filter_map(|it| it.live.service.created_at).min();
        let (stamping, seen) =
            (Stamping { lifetime, created: oldest.unwrap_or(self.aws.remote_now()) }, &live.records.stamp);
        let is_stale = Some(self.next_stamp(&stamping, seen.clone())) != *seen;
        (lifetime != Lifetime::Unchanged || is_stale && (seen.is_some() || !plan.changes.is_empty()))
            .then_some(stamping)
    }

    fn next_stamp(&self, stamping: &Stamping, present: Option<Stamp>) -> Stamp {
        // A stack that comes back must not take on the expiry of the one that went.
        let present = present.filter(|it| !it.is_down);
        let fresh = Stamp { created: stamping.created, repository: None, expires: None, is_down: false };
        let Stamp { created, repository, expires, is_down } = present.unwrap_or(fresh);
        let expires = match stamping.lifetime {
            Lifetime::Unchanged => expires,
            Lifetime::For(time) => self.aws.remote_now().checked_add(time).ok(),
            Lifetime::Endless => None,
        };
        Stamp { created, repository: self.repository().or(repository), expires, is_down }
    }

    fn repository(&self) -> Option<String> {
        self.provenance.repository.as_deref().map(storable)
    }

    pub(crate) async fn stamp(&self) -> Result<Option<Stamp>, ecsmith_aws::Error> {
        let found = self.stored(self.site.stamp_name()).await?.as_ref().and_then(Stamp::parse);
        Ok(found.filter(|(owner, _)| *owner == self.site.owner).map(|(_, stamp)| stamp))
    }

    /// Gives when the stack now expires.
    pub(crate) async fn write_stamp(&self, stamping: &Stamping) -> Result<Option<Timestamp>, Failure> {
        let next = self.next_stamp(stamping, self.stamp().await?);
        self.put_stamp(&next).await.map(|()| next.expires)
    }

    /// It stays for as long as there is data for `down --expired` to find.
    pub(super) async fn retire_stamp(&self, keeps_data: bool) -> Result<(), Failure> {
        let stamp = if keeps_data && self.site.owner.instance.is_some() { self.stamp().await? } else { None };
        match stamp.filter(|it| it.expires.is_some()) {
            Some(stamp) if stamp.is_down => Ok(()),
            Some(stamp) => self.put_stamp(&Stamp { is_down: true, ..stamp }).await,
            None => Ok(self.forget(self.site.stamp_name()).await?),
        }
    }

    async fn put_stamp(&self, stamp: &Stamp) -> Result<(), Failure> {
        let late =
            |_| Failure::new("SSM did not take the stack's stamp in time").fix("run the command again");
        Ok(timeout(PATIENCE, self.overwrite(stamp.request(&self.site))).await.map_err(late)??)
    }

    /// Two repositories that give a stack the same name would each delete the other's services.
    pub(crate) fn other_repository(&self, stamp: Option<&Stamp>) -> Option<Failure> {
        let (theirs, ours) = (stamp.filter(|it| !it.is_down)?.repository.as_ref()?, self.repository()?);
        (*theirs != ours).then(|| {
            Failure::new(format!("this stack was last applied from {theirs}, and this is {ours}"))
                .fix("if it is another project's, give this one another `name`; if the manifest has moved, the next `up` notes that")
        })
    }

    pub(crate) fn expiry_notice(
        &self,
        lifetime: Lifetime,
        stamp: Option<&Stamp>,
        is_protected: bool,
    ) -> Option<String> {
        let expires = stamp.filter(|it| !it.is_down).and_then(|it| it.expires);
        let when = |at: Timestamp| at.strftime("%Y-%m-%d %H:%M UTC");
        match (lifetime, expires) {
            (Lifetime::For(_), _) if is_protected => {
                Some("the stack is protected, so `down --expired` will leave it".to_owned())
            }
            (Lifetime::Unchanged, Some(at)) if at <= self.aws.remote_now() => Some(format!(
                "the stack expired at {}, so `down --expired` will remove it; `up --ttl` gives it longer",
                when(at)
            )),
            (Lifetime::Unchanged, Some(at)) => {
                Some(format!("the stack expires at {}; `up --ttl` changes that", when(at)))
            }
            (Lifetime::For(_), _) => {
                lifetime.text().map(|time| format!("the stack is to expire {time} after `up`"))
            }
            (Lifetime::Endless, Some(at)) => {
                Some(format!("the stack is never to expire, and was to at {}", when(at)))
            }
            (Lifetime::Unchanged | Lifetime::Endless, None) => None,
        }
    }
}
