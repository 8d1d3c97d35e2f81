//! `down --expired`: the instances of an environment whose time is up.

use ecsmith_aws::{ErrorKind, only, ssm};
use ecsmith_ecs::{Site, text};
use ecsmith_engine::{Failure, Owner};
use futures_util::future::join_all;
use jiff::Timestamp;

use crate::{Error, Stack};

pub struct Expired {
    pub stack: Stack,
    pub at: Timestamp,
    /// Whether an earlier `down` has left only its data.
    pub is_down: bool,
}

impl Stack {
    /// Those of this stack's name and environment, with a warning for each that the caller may not look at.
    pub async fn expired_instances(&self) -> Result<(Vec<Expired>, Vec<Failure>), Error> {
        let prefix = format!("{}-", self.site.record_path());
        let filter =
            only!(ssm::ParameterStringFilter { key: "Name", option: "BeginsWith", values: [prefix.clone()] });
        let listed = self.aws.all(only!(ssm::DescribeParameters { parameter_filters: [filter] })).await;
        let listed = listed.map_err(|error| self.read_failed(error))?.parameters;
        let mut stacks = Vec::from_iter(listed.iter().filter_map(|parameter| {
            let name = text(&parameter.name);
            let stack = self.instance(name.strip_prefix(&prefix)?.split('/').next()?);
            (stack.site.stamp_name() == name).then_some(stack)
        }));
        stacks.sort_by(|a, b| a.name().cmp(b.name()));
        let reads = join_all(stacks.iter().map(Self::expiry)).await;
        let (mut expired, mut unread) = (Vec::new(), Vec::new());
        for (stack, read) in stacks.into_iter().zip(reads) {
            match read {
                Ok(found) => expired.extend(found.map(|(at, is_down)| Expired { stack, at, is_down })),
                Err(error) if error.kind == ErrorKind::Denied => {
                    let warning = Failure::new(format!(
                        "{} was not looked at, since AWS denied {}",
                        stack.name(),
                        error.action()
                    ));
                    unread.push(warning.fix("use the policy that `ecsmith policy --every-instance` prints"));
                }
                Err(error) => return Err(self.read_failed(error)),
            }
        }
        Ok((expired, unread))
    }

    /// An `up` may have given it longer since it was listed.
    pub async fn has_expired(&self) -> Result<bool, Error> {
        Ok(self.expiry().await.map_err(|error| self.read_failed(error))?.is_some())
    }

    /// By AWS's clock, which also set it. A stack that only has a name like an instance's has no stamp of this owner.
    async fn expiry(&self) -> Result<Option<(Timestamp, bool)>, ecsmith_aws::Error> {
        let stamp = self.stamp().await?;
        Ok(stamp.and_then(|it| Some((it.expires.filter(|at| *at <= self.aws.remote_now())?, it.is_down))))
    }

    fn instance(&self, name: &str) -> Self {
        let owner = Owner {
            stack: format!("{}-{name}", self.name()),
            instance: Some(name.to_owned()),
            ..self.site.owner.clone()
        };
        Self { site: Site { owner, ..self.site.clone() }, ..self.clone() }
    }
}
