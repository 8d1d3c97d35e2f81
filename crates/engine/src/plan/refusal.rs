//! The words for running into something that is not ours.

use crate::{Claim, Failure, Id, Key, Outsider};

/// Why a wanted resource cannot have its name.
pub(super) fn name_taken(outsider: &Outsider) -> Failure {
    let Outsider { kind, name, claim, .. } = outsider;
    let failure = Failure::new(format!("{} `{name}` already exists and is not this stack's", kind.noun()));
    match claim {
        Claim::OtherStack(stack) => failure
            .detail(format!("its tags say that it belongs to the ecsmith stack `{stack}`"))
            .fix("give this stack or its service another name"),
        _ if ["service", "task_definition"].contains(&kind.0) => failure
            .detail("it lacks this stack's ecsmith:* tags, so ecsmith will not change it")
            .fix("add --adopt to take it over, or give this stack or its service another name"),
        _ => failure
            .detail("it lacks this stack's ecsmith:* tags, so ecsmith will not change it")
            .fix("if it was this stack's, put those tags back; if not, give this stack or its service another name, or delete it yourself if it is unused"),
    }
}

/// Why nothing in the stack may be touched, if this resource is such a reason.
pub fn stack_unreadable(outsider: &Outsider) -> Option<Failure> {
    let what = format!("{} `{}`", outsider.kind.noun(), outsider.name);
    let namesake = |flag: &str, value: &Option<String>, part: &str| {
        let made = value.as_ref().map_or(format!("without {flag}"), |value| format!("with {flag} {value}"));
        Failure::new("another manifest already uses this stack's name")
            .detail(format!("{what} was made {made}"))
            .fix(format!("change `name` or the {part}, so that the two stacks are called differently"))
    };
    match &outsider.claim {
        Claim::OtherEnv(env) => Some(namesake("--env", env, "environment")),
        Claim::OtherInstance(instance) => Some(namesake("--instance", instance, "instance")),
        Claim::Format(format) => {
            let failure = Failure::new("a newer ecsmith has written this stack")
                .detail(format!("{what} is in format {format}"))
                .fix("upgrade ecsmith");
            Some(failure)
        }
        Claim::Ours(_) | Claim::Unowned | Claim::OtherStack(_) => None,
    }
}

/// Why a resource of ours cannot be deleted.
pub(super) fn held(outsider: &Outsider) -> Failure {
    let owner = match &outsider.claim {
        Claim::OtherStack(stack) => format!("belongs to the stack `{stack}`"),
        _ => "ecsmith did not create".to_owned(),
    };
    Failure::new(format!("it is used by {} `{}`, which {owner}", outsider.kind.noun(), outsider.name))
        .fix("remove or move that, then run the command again")
}

/// Why no plan may delete what this holds, if it is another stack's.
pub(super) fn shared(outsider: &Outsider) -> Option<Failure> {
    let Claim::OtherStack(stack) = &outsider.claim else { return None };
    let failure = Failure::new(format!("this would delete something that the stack `{stack}` relies on"))
        .detail(format!("its {} `{}` uses it", outsider.kind.noun(), outsider.name))
        .fix(format!("move that stack elsewhere, or run `ecsmith down --stack {stack}` first"));
    Some(failure)
}

/// Why neither of two stores can be taken for the stack's, or for a leftover.
pub(super) fn twins<'a>(key: &Key, ids: impl Iterator<Item = &'a Id>) -> Failure {
    let mut failure = Failure::new(format!("more than one {} has the tags of {key}", key.kind.noun()));
    failure.details.extend(ids.map(String::from));
    failure.detail("a restore or a copy can take tags along, and any of them may hold data").fix(
        "remove the ecsmith:* tags from each that is not the stack's, or delete it with --delete-data=ITS_ID",
    )
}

pub(super) fn no_id(key: &Key) -> Failure {
    Failure::new(format!("AWS described {key} without its id"))
        .fix("run the command again; nothing was changed")
}

pub(super) fn stood_on(key: &Key, data: &Key) -> Failure {
    Failure::new(format!("this would replace {key}, and {data} cannot move off it"))
        .fix(format!("undo that change; or take {data} out of the manifest, and add --delete-data={data}"))
}
