//! The stack's records in SSM, which say where else to look.

use ecsmith_aws::{Aws, Error, ssm};
use ecsmith_engine::{Claim, Observed, Resource};

use crate::resources::record::Memo;
use crate::resources::releasing::document::Document;
use crate::resources::{Job, Record, ReleaseSettings};
use crate::{Site, text};

#[derive(Default)]
pub struct Records {
    pub(crate) memos: Observed<Record>,
    pub(crate) release_settings: Observed<ReleaseSettings>,
    pub(crate) jobs: Observed<Job>,
}

pub async fn records(aws: &Aws, site: &Site) -> Result<Records, Error> {
    let request = ssm::GetParametersByPath {
        path: Some(site.record_path()),
        recursive: Some(true),
        ..Default::default()
    };
    let mut records = Records::default();
    for parameter in aws.all(request).await?.parameters {
        let name = text(&parameter.name);
        let key = crate::short_name(name);
        if name != format!("{}/{key}", site.record_path()) {
            let (tags, document) = Document::parse(&parameter);
            if name == site.release_settings_name(key) {
                records.release_settings.add(&site.owner, name, name, tags, Vec::new(), document);
            } else if name == site.job_parameter_name(key) {
                records.jobs.add(&site.owner, name, name, tags, Vec::new(), document);
            }
            continue;
        }
        let observed = &mut records.memos;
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
    Ok(records)
}

impl Records {
    pub(crate) fn memos(&self) -> impl Iterator<Item = &Memo> {
        self.memos.owned.iter().map(|found| &found.live.about)
    }

    /// The id of the record that says this, for what it is about to hold.
    pub(crate) fn id_of(&self, memo: &Memo) -> Option<String> {
        self.memos.owned.iter().find(|found| found.live.about == *memo).map(|found| found.id.clone())
    }
}
