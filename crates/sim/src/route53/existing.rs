//! The hosted zones of a world file.

use ecsmith_aws::route53 as api;
use serde::{Deserialize, Serialize};

use super::{INVALID, Record, changes, create_zone, names};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::is_name;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    name: String,
    /// Makes it a private zone.
    vpc: Option<String>,
    /// `false` for a public zone that the domain's registrar does not point to.
    delegated: Option<bool>,
    records: Vec<ExistingRecord>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExistingRecord {
    name: String,
    r#type: String,
    value: String,
}

pub fn install(cx: &mut Cx, id: &str, declared: &Existing) -> Reply<()> {
    ensure!(
        id.starts_with('Z') && is_name(id, 32, ""),
        INVALID,
        "{id:?} is not an id such as Z0123456789ABCDEFGHIJ"
    );
    ensure!(!declared.name.is_empty(), INVALID, "it needs a `name`, such as example.com");
    if let Some(vpc) = &declared.vpc {
        cx.ec2.vpcs.find(&cx.env, vpc)?;
    }
    create_zone(cx, Some(id), &names::valid(&declared.name)?, declared.vpc.as_deref(), None);
    if let Some(zone) = cx.route53.zones.get_mut(id) {
        zone.delegated &= declared.delegated != Some(false);
    }
    for ExistingRecord { name, r#type, value } in &declared.records {
        let set = Record::new(name, &r#type.to_uppercase(), 300, vec![value.clone()], cx.env.now).set;
        let change = api::Change { action: Some(api::ChangeAction::Create), resource_record_set: Some(set) };
        let change_batch = Some(api::ChangeBatch { comment: None, changes: [change].into() });
        changes::apply(
            cx,
            api::ChangeResourceRecordSets { hosted_zone_id: Some(id.to_owned()), change_batch },
        )?;
    }
    Ok(())
}
