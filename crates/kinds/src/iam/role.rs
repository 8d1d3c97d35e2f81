use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, iam, only};
use ecsmith_ecs::blanks::fill;
use ecsmith_ecs::{has_tags, kind, short_name, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, StepOptions, Steps, TagChange, Write};
use serde::Serialize;

use super::await_propagation;
use super::policy::Policy;

/// The inline policy that holds what ecsmith derives from the manifest.
pub const POLICY_NAME: &str = "ecsmith";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Role {
    pub name: String,
    pub trust: Policy,
    pub policy: Policy,
    pub other_inline_policies: BTreeSet<String>,
    pub attached_policies: BTreeSet<String>,
    pub permissions_boundary: Option<String>,
    /// IAM's unique id for a live role.
    #[serde(skip)]
    pub id: Option<String>,
    /// The resources that `policy` has blanks for.
    #[serde(skip)]
    pub blanks: Vec<Link>,
    /// Whether it is wider than the manifest needs, for the sake of an older revision.
    #[serde(skip)]
    pub serves_a_rollback: bool,
    /// It follows from the same things as the name, so it never differs alone.
    #[serde(skip)]
    pub path: String,
    #[serde(skip)]
    pub description: String,
}

impl Resource for Role {
    const KIND: Kind = kind::ROLE;
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.name != have.name).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(iam::CreateRole {
            role_name: &self.name,
            path: &self.path,
            description: &self.description,
            assume_role_policy_document: self.trust.document(),
            permissions_boundary: &self.permissions_boundary,
            tags: wire_tags(&steps.tags())
        });
        let write = Write::create(move |_| request.clone(), look)
            .gives(steps.key(), |reply| reply.role.as_ref()?.arn.clone());
        steps.write("create", write);
        if !self.policy.is_empty() {
            self.put_policy("grant permissions", &self.policy, steps);
        }
        self.attach(&self.attached_policies, steps);
        await_propagation(steps);
    }

    /// Grants come first and removals last, since the revision that is serving may need the old ones.
    fn update(&self, have: &Self, _: &Self, steps: &mut Steps<'_>) {
        let retrusts = self.trust != have.trust;
        if retrusts {
            let request = only!(iam::UpdateAssumeRolePolicy {
                role_name: &self.name,
                policy_document: self.trust.document()
            });
            steps.write("set who may assume it", Write::fixed(request));
        }
        let rebounds = self.permissions_boundary != have.permissions_boundary;
        if rebounds {
            self.set_boundary(steps);
        }
        // Nothing that ecsmith runs relies on these, and one of them may be denying it.
        let others = &have.other_inline_policies - &self.other_inline_policies;
        self.remove_policies(&others, &BTreeSet::new(), steps);

        let missing = &self.attached_policies - &have.attached_policies;
        self.attach(&missing, steps);

        let both = self.policy.and_grants_of(&have.policy);
        let widens = !both.has_same_statements(&have.policy);
        if widens {
            self.put_policy("grant permissions", &both, steps);
        }
        if retrusts || rebounds || widens || !others.is_empty() || !missing.is_empty() {
            await_propagation(steps);
        }
        if self.policy != *(if widens { &both } else { &have.policy }) {
            self.put_policy("withdraw old permissions", &self.policy, steps).once_released();
        }
        for arn in &have.attached_policies - &self.attached_policies {
            self.detach(&arn, steps).once_released();
        }
        if self.serves_a_rollback {
            steps.note("keeps what the revision that a rollback would use needs");
        }
    }

    fn retag(_: &Id, live: &Self, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |tag_keys: Vec<String>| only!(iam::UntagRole { role_name: &live.name, tag_keys });
        steps.retag(change, remove, |tags| {
            only!(iam::TagRole { role_name: &live.name, tags: wire_tags(tags) })
        });
    }

    fn delete(_: &Id, live: &Self, steps: &mut Steps<'_>) {
        let mut inline = live.other_inline_policies.clone();
        inline.extend((!live.policy.is_empty()).then(|| POLICY_NAME.to_owned()));
        live.remove_policies(&inline, &live.attached_policies, steps);
        steps.write("delete", Write::remove(only!(iam::DeleteRole { role_name: &live.name })));
    }
}

impl Role {
    fn put_policy<'s>(&self, action: &str, policy: &Policy, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        let (role_name, policy_name) = (Some(self.name.clone()), Some(POLICY_NAME.to_owned()));
        if policy.is_empty() {
            return steps.write(action, Write::remove(iam::DeleteRolePolicy { role_name, policy_name }));
        }
        let (document, blanks) = (policy.document(), self.blanks.clone());
        let request = move |ids: &Ids| {
            only!(iam::PutRolePolicy {
                role_name: role_name.clone(),
                policy_name: policy_name.clone(),
                policy_document: fill(&document, &blanks, ids)
            })
        };
        steps.write(action, Write::set(request))
    }

    pub fn fill_blanks(&mut self, ids: &Ids) {
        if !self.blanks.is_empty() {
            self.policy = Policy::parse(&fill(&self.policy.document(), &self.blanks, ids));
        }
    }

    fn set_boundary(&self, steps: &mut Steps<'_>) {
        let (role_name, permissions_boundary) = (Some(self.name.clone()), self.permissions_boundary.clone());
        if permissions_boundary.is_some() {
            let request = iam::PutRolePermissionsBoundary { role_name, permissions_boundary };
            steps.write("set the permissions boundary", Write::fixed(request));
        } else {
            let request = iam::DeleteRolePermissionsBoundary { role_name };
            steps.write("remove the permissions boundary", Write::remove(request));
        }
    }

    fn detach<'s>(&self, arn: &str, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        let request = only!(iam::DetachRolePolicy { role_name: &self.name, policy_arn: arn });
        steps.write(&format!("detach {}", short_name(arn)), Write::remove(request))
    }

    fn attach(&self, policies: &BTreeSet<String>, steps: &mut Steps<'_>) {
        for arn in policies {
            let request = only!(iam::AttachRolePolicy { role_name: &self.name, policy_arn: arn.clone() });
            steps.write(&format!("attach {}", short_name(arn)), Write::fixed(request));
        }
    }

    fn remove_policies(&self, inline: &BTreeSet<String>, attached: &BTreeSet<String>, steps: &mut Steps<'_>) {
        let role_name = || Some(self.name.clone());
        for name in inline {
            let request = only!(iam::DeleteRolePolicy { role_name: role_name(), policy_name: name.clone() });
            steps.write(&format!("delete the policy {name}"), Write::remove(request));
        }
        for arn in attached {
            self.detach(arn, steps);
        }
    }
}

async fn look(aws: Aws, request: iam::CreateRole) -> Result<Option<iam::CreateRoleOutput>, Error> {
    let role = aws.call(iam::GetRole { role_name: request.role_name }).await?.role;
    let ours =
        role.filter(|role| text(&role.path) == text(&request.path) && has_tags(&role.tags, &request.tags));
    Ok(ours.map(|role| only!(iam::CreateRoleOutput { role })))
}
