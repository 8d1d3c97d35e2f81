//! The stack's records in SSM.

use ecsmith_aws::{Aws, Error, ssm};
use ecsmith_engine::Observed;

use crate::resources::Record;
use crate::{Site, text};

pub(super) async fn records(aws: &Aws, site: &Site) -> Result<Observed<Record>, Error> {
    let request = ssm::GetParametersByPath { path: Some(site.record_path()), ..Default::default() };
    let mut observed = Observed::default();
    for parameter in aws.all(request).await?.parameters {
        let (name, tags) =
            (text(&parameter.name), serde_json::from_str(text(&parameter.value)).unwrap_or_default());
        observed.add(&site.owner, name, name, tags, Vec::new(), parameter.clone());
    }
    Ok(observed)
}
