//! Every role of the account in one paged read, where that is quicker than four calls for each of the stack's.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, iam, only};
use ecsmith_ecs::{text, unless_denied};

/// So few calls fit in IAM's first burst, and take no longer than the two that a bulk read starts with.
pub(super) const FEW_CALLS: usize = 40;
/// IAM is slow to fill a page. This many roles of it are taken to cost as much time as one small call.
const ROLES_PER_CALL: usize = 4;

pub(super) struct AccountRoles(BTreeMap<String, iam::RoleDetail>);

impl AccountRoles {
    /// `None` if making those `calls` is cheaper, or if the caller may not read the whole account.
    pub(super) async fn instead_of(aws: &Aws, calls: usize) -> Result<Option<Self>, Error> {
        if calls <= FEW_CALLS {
            return Ok(None);
        }
        let read = async {
            let summary = aws.call(iam::GetAccountSummary {}).await?.summary_map.unwrap_or_default();
            let roles = summary.get("Roles").and_then(|count| usize::try_from(*count).ok());
            if roles.is_none_or(|roles| roles > calls * ROLES_PER_CALL) {
                return Ok::<_, Error>(None);
            }
            let request = only!(iam::GetAccountAuthorizationDetails { filter: [iam::EntityType::Role] });
            let roles = aws.all(request).await?.role_detail_list.into_iter();
            Ok(Some(Self(roles.map(|role| (text(&role.role_name).to_lowercase(), role)).collect())))
        };
        unless_denied(read.await)
    }

    /// IAM does not tell names apart by case.
    pub(super) fn get(&self, name: &str) -> Option<&iam::RoleDetail> {
        self.0.get(&name.to_lowercase())
    }
}
