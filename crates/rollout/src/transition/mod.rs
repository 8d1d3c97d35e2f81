//! The one decision: from what is asked of a service, and where its releases stand, to what is done.
//! `up` and the release commands all go by it.

#[cfg(test)]
mod tests;

use ecsmith_ecs::Way;

/// What a command asks of one service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// That it run this revision, as `up` and `deploy` do.
    Run(Revision),
    /// `rollback`.
    Undo,
    /// `rollback --to`, with a revision that it is not on its way to already.
    GoTo,
    Restart,
    Promote,
    Abort,
    Wait,
}

/// Which revision has the settings and images that are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision {
    /// The one that the service runs, or is moving to.
    Current,
    /// That of a later release, which the service does not have.
    Later,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Situation {
    pub newest: Newest,
    /// Whether the newest release is itself a rollback.
    pub is_rollback: bool,
    /// Whether the service is set to a rollback that has yet to be proven, whatever has been registered since.
    pub is_going_back: bool,
    /// Whether AWS is rolling back a deployment that brought no new revision, such as a restart.
    pub is_reverting: bool,
    pub flow: Flow,
    pub way_back: WayBack,
}

impl Situation {
    /// For a service whose revision ECS no longer has.
    pub const UNKNOWN: Self = Self {
        newest: Newest::Standing,
        is_rollback: false,
        is_going_back: false,
        is_reverting: false,
        flow: Flow::Steady,
        way_back: WayBack::None,
    };
}

/// What became of the newest release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Newest {
    /// It is recorded, and has not reached the service.
    Pending,
    /// The service has it, and there is no verdict.
    Unproven,
    /// The service has it, and it has ended without failing.
    Standing,
    /// It failed or was undone, and the service still has it.
    Stuck,
    /// It failed or was undone, and the service does not have it.
    Gone,
    /// The same, and a later command has moved on from it.
    Closed,
}

/// What AWS is doing with the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Steady,
    Advancing,
    RollingBack,
    /// It was sent back from a release that ECS took for a success, and that ECS would itself roll back to.
    Returning,
    /// Its last deployment failed, and was left as it is.
    Halted,
    /// Its last deployment brought no new revision, and was rolled back.
    Reverted,
}

impl Flow {
    /// Whether ECS is bringing in the revision that the service has, as an ordinary deployment.
    pub fn is_forward(self) -> bool {
        matches!(self, Self::Advancing | Self::Returning)
    }
}

/// Where the last verified revision before the newest release is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WayBack {
    None,
    /// The service has it.
    Serving,
    /// Its tasks still run beside the new ones.
    Beside,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    /// Registers a revision, runs its jobs, and gives it to the service.
    Release,
    /// Goes on with a release that has not reached the service.
    Resume,
    /// Replaces the tasks with new ones of the same revision.
    Restart,
    /// Releases a copy of an earlier revision, with the gates lifted.
    GoBack,
    /// Has AWS roll back what is under way.
    Stop,
    /// Undoes a release that is not serving, which takes no more than to record that.
    Withdraw,
    /// Sees a deployment through to its verdict.
    Follow,
    /// Checks what is serving.
    Check,
    /// Fails as the newest release did.
    Report,
    Refuse(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NothingUnderWay,
    NoWayBack,
}

pub fn decide(
    ask: Ask,
    Situation { newest, is_rollback, is_reverting, flow, way_back, .. }: Situation,
) -> Transition {
    use Newest::{Closed, Gone, Pending, Standing, Stuck, Unproven};
    use Transition::{Check, Follow, GoBack, Refuse, Release, Report, Restart, Resume, Stop, Withdraw};
    match (ask, newest, flow) {
        (Ask::Run(Revision::Later), Pending, _) if !is_rollback => Resume,
        (Ask::Run(Revision::Later | Revision::None), ..) => Release,
        (Ask::Run(Revision::Current), _, Flow::Halted) | (Ask::Restart, ..) => Restart,
        (Ask::GoTo, ..) => GoBack,

        // A rollback is never undone by another: the second finishes the first, or tries it again.
        (Ask::Undo, Pending, _) if is_rollback => Resume,
        (Ask::Undo, Unproven, _) if is_rollback => Follow,
        (Ask::Undo, Standing, _) if is_rollback => Check,
        (Ask::Undo, ..) if is_rollback => GoBack,
        (Ask::Undo, Pending | Gone | Closed, _) if way_back == WayBack::Stopped => GoBack,
        (Ask::Undo, Pending | Gone | Closed, _) => Withdraw,
        (Ask::Undo, _, Flow::Advancing) if way_back == WayBack::Beside => Stop,
        (Ask::Undo, ..) if way_back == WayBack::None => Refuse(Refusal::NoWayBack),
        (Ask::Undo, ..) => GoBack,

        (Ask::Abort, Pending, _) | (Ask::Abort, _, Flow::Returning) => Withdraw,
        (Ask::Abort, _, Flow::Advancing | Flow::RollingBack) => Stop,
        (Ask::Promote, _, Flow::Advancing) => Follow,
        (Ask::Abort | Ask::Promote, ..) => Refuse(Refusal::NothingUnderWay),

        (Ask::Wait, Pending | Stuck | Gone, _) | (Ask::Wait, _, Flow::Reverted | Flow::Halted) => Report,
        (Ask::Wait, Standing | Closed, _) if is_reverting => Report,
        (Ask::Wait | Ask::Run(Revision::Current), Unproven, _)
        | (Ask::Wait | Ask::Run(Revision::Current), _, Flow::Advancing | Flow::Returning) => Follow,
        (Ask::Wait | Ask::Run(Revision::Current), ..) => Check,
    }
}

/// What an update changes, as far as that decides how it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub from: Way,
    pub to: Way,
    pub replaces_tasks: bool,
    /// Whether it changes the health check of the group that the new tasks go to.
    pub needs_an_idle_group: bool,
    pub groups: Groups,
    /// Whether the revision that is serving can run with the rest of the changes.
    pub suits_the_old_revision: bool,
    /// Whether it turns `exec` on, which ECS refuses until the revision that is serving has a task role.
    pub needs_a_role_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Groups {
    Same,
    Changed,
    /// It leaves target groups that still get requests.
    Left,
}

/// What becomes of a deployment that is under way, before the next one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearing {
    Nothing,
    /// It is rolled back if it has split the traffic, which AWS does not cope with.
    Supersede,
    /// It is rolled back unless it has all the traffic, since ECS takes no other strategy meanwhile, and
    /// neither group is idle.
    Reconfigure,
    /// It is a rollback. To end it early would bring back what it undoes.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// One update.
    Direct,
    /// It joins its new groups in one update, and leaves the old ones in another.
    BetweenGroups,
    /// A rolling release with the old revision attaches the second group. ECS must have both before it
    /// shifts traffic.
    AttachFirst,
    /// A rolling release with all the changes comes first, since only a plain rolling service can change
    /// its controller, or because the old revision cannot run with them.
    RollFirst,
    CodeDeploy,
    /// A first deployment gives the tasks their role, and a second turns `exec` on.
    CodeDeployTwice,
}

pub fn route(difference: Difference, situation: Situation) -> (Clearing, Route) {
    let Difference {
        from,
        to,
        replaces_tasks,
        needs_an_idle_group,
        groups,
        suits_the_old_revision,
        needs_a_role_first,
    } = difference;
    let is_moving = matches!(situation.flow, Flow::Advancing | Flow::RollingBack);
    let clearing = match from {
        _ if from == to && !replaces_tasks => Clearing::Nothing,
        _ if situation.flow == Flow::Returning => Clearing::Finish,
        _ if situation.flow == Flow::Advancing && situation.is_going_back => Clearing::Finish,
        Way::CodeDeploy if from != to => Clearing::Reconfigure,
        _ if is_moving && (from != to || needs_an_idle_group) => Clearing::Reconfigure,
        Way::BlueGreen | Way::Canary | Way::Linear if is_moving => Clearing::Supersede,
        _ => Clearing::Nothing,
    };
    let may_be_undone = is_moving && clearing == Clearing::Reconfigure;
    let lacks_a_group =
        from == Way::CodeDeploy || from == Way::Rolling && (groups != Groups::Same || may_be_undone);
    let route = match (from, to) {
        (Way::CodeDeploy, Way::CodeDeploy) if needs_a_role_first => Route::CodeDeployTwice,
        (Way::CodeDeploy, Way::CodeDeploy) => Route::CodeDeploy,
        (_, Way::CodeDeploy) => Route::RollFirst,
        (_, Way::BlueGreen | Way::Canary | Way::Linear) if lacks_a_group => {
            if suits_the_old_revision && !may_be_undone { Route::AttachFirst } else { Route::RollFirst }
        }
        _ if groups == Groups::Left => Route::BetweenGroups,
        _ => Route::Direct,
    };
    (clearing, route)
}
