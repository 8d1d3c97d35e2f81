//! Puts a route back on the group that has the tasks, after ECS has rolled a release back.

use std::time::Duration;

use ecsmith_aws::{Error, ErrorKind};
use ecsmith_ecs::service::poll::target_health;
use ecsmith_engine::{Context, Next, Procedure};

use super::surroundings::{Switch, switches};
use super::waiting::is_healthy;

/// ECS undoes only the shifts of the deployment that it stops, and that may have replaced another which
/// had moved the traffic already.
#[derive(Clone)]
pub(crate) struct Realign {
    /// Each route's two target groups.
    pub pairs: Vec<[String; 2]>,
}

impl Procedure for Realign {
    /// The routes that lead to no healthy target, each with the group that has some.
    type Live = Vec<(Switch, String)>;
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let (aws, mut astray) = (context.aws(), Vec::new());
        for pair in &self.pairs {
            let mut healthy = Vec::new();
            for group in pair {
                let has_tasks = target_health(aws, [group].into_iter()).await?.iter().any(is_healthy);
                healthy.extend(has_tasks.then_some(group));
            }
            let [group] = healthy[..] else { continue };
            let routes = match switches(aws, group).await {
                // The proof that follows warns of it.
                Err(error) if error.kind == ErrorKind::Denied => Vec::new(),
                routes => routes?,
            };
            let is_on_the_other = |route: &Switch| {
                route.serving().is_some_and(|it| it != group && pair.iter().any(|own| own == it))
            };
            astray.extend(routes.into_iter().filter(is_on_the_other).map(|route| (route, group.clone())));
        }
        Ok(astray)
    }

    fn next(&self, astray: &Self::Live, _: Duration) -> Next {
        Next::Finish(astray.iter().map(|(route, group)| route.point_at(group)).collect())
    }
}
