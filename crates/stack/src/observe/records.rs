//! The stack's records in SSM, which say where else to look.

use ecsmith_aws::{Aws, Error, ssm};
use ecsmith_engine::{Claim, Observed, Resource};

use crate::resources::Record;
use crate::resources::record::Memo;
use crate::{Site, text};

#[derive(Default)]
pub struct Records(pub(crate) Observed<Record>);

pub async fn records(aws: &Aws, site: &Site) -> Result<Records, Error> {
    let request = ssm::GetParametersByPath { path: Some(site.record_path()), ..Default::default() };
    let mut observed = Observed::default();
    for parameter in aws.all(request).await?.parameters {
        let name = text(&parameter.name);
        match Record::parse(&site.owner.stack, name, text(&parameter.value)) {
            (tags, Some(record)) => observed.add(&site.owner, name, name, tags, Vec::new(), record),
            (tags, None) => match site.owner.claim(Record::KIND, &tags) {
                Claim::Ours(_) => {
                    observed.add_outsider(name, Claim::Format("unknown".to_owned()), Vec::new())
                }
                claim => observed.add_outsider(name, claim, Vec::new()),
            },
        }
    }
    Ok(Records(observed))
}

impl Records {
    pub(crate) fn memos(&self) -> impl Iterator<Item = &Memo> {
        self.0.owned.iter().map(|found| &found.live.about)
    }

    /// The id of the record that says this, for what it is about to hold.
    pub(crate) fn id_of(&self, memo: &Memo) -> Option<String> {
        self.0.owned.iter().find(|found| found.live.about == *memo).map(|found| found.id.clone())
    }
}
