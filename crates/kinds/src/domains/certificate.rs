//! A public certificate for one domain. Its validation record is the same for every certificate of
//! that name in the account, so it is shared, and stays.

use std::time::Duration;

use ecsmith_aws::acm::{self, CertificateStatus};
use ecsmith_aws::route53::{self, ChangeAction};
use ecsmith_aws::tags::tag_keys;
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{has_tags, if_exists, kind, text, wire_tags};
use ecsmith_engine::{
    Context, Failure, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, Steps, TagChange, Write,
};
use serde::Serialize;

use super::{change, plain, records_named};

#[derive(Clone, Debug, Serialize)]
pub struct Certificate {
    pub domain: String,
    /// Set only when it will never be of use again.
    pub status: Option<CertificateStatus>,
    /// Set only when it is missing.
    pub validation_record: Option<&'static str>,
    /// The public hosted zone that proves the domain.
    #[serde(skip)]
    pub zone: String,
    /// Whether someone has taken its validation record out of that zone.
    #[serde(skip)]
    pub lacks_proof: bool,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

impl Resource for Certificate {
    const KIND: Kind = kind::CERTIFICATE;
    type Live = acm::CertificateSummary;

    fn read(live: &Self::Live, _: &Ids) -> Self {
        let status = live.status.clone().filter(is_spent);
        Self {
            domain: text(&live.domain_name).to_owned(),
            status,
            zone: String::new(),
            validation_record: None,
            lacks_proof: false,
            needs: Vec::new(),
        }
    }

    fn read_for(&self, live: &Self::Live, ids: &Ids) -> Self {
        Self { validation_record: self.lacks_proof.then_some("missing"), ..Self::read(live, ids) }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (have.status.is_some() || self.domain != have.domain).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = acm::RequestCertificate { tags: wire_tags(&steps.tags()), ..self.request() };
        let existing = steps.existing();
        let write =
            Write::create(move |_| request.clone(), move |aws, request| look(aws, request, existing.clone()));
        steps
            .write("request", write.gives(steps.key(), |reply| reply.certificate_arn.clone()))
            .after(&self.needs);
        self.validate(steps);
    }

    fn update(&self, _: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if live.status == Some(CertificateStatus::PendingValidation) {
            self.validate(steps);
        } else if self.lacks_proof {
            steps.note("without that record ACM cannot renew it");
            self.validate(steps);
        }
    }

    fn retag(arn: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |keys: Vec<String>| {
            only!(acm::RemoveTagsFromCertificate { certificate_arn: arn, tags: tag_keys(keys) })
        };
        steps.retag(change, remove, |tags| {
            only!(acm::AddTagsToCertificate { certificate_arn: arn, tags: wire_tags(tags) })
        });
    }

    fn delete(arn: &Id, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.note("its validation record stays, since other certificates may rely on it");
        steps.write("delete", Write::remove(only!(acm::DeleteCertificate { certificate_arn: arn })));
    }
}

impl Certificate {
    pub fn request(&self) -> acm::RequestCertificate {
        only!(acm::RequestCertificate {
            domain_name: &self.domain,
            validation_method: acm::ValidationMethod::Dns
        })
    }

    fn validate(&self, steps: &mut Steps<'_>) {
        let (this, zone) = (steps.this(), self.zone.clone());
        let validate = move |ids: &Ids| Validate { arn: ids.of(&this), zone: zone.clone() };
        steps.run("validate", validate).takes_about(Duration::from_secs(120));
    }
}

fn is_spent(status: &CertificateStatus) -> bool {
    !matches!(status, CertificateStatus::Issued | CertificateStatus::PendingValidation)
}

pub async fn list(aws: &Aws) -> Result<Vec<acm::CertificateSummary>, Error> {
    Ok(aws.all(acm::ListCertificates::default()).await?.certificate_summary_list.into_vec())
}

/// `None` for one that has just been deleted.
pub(crate) async fn tags_of(
    aws: &Aws,
    found: &acm::CertificateSummary,
) -> Result<Option<Vec<acm::Tag>>, Error> {
    let request = acm::ListTagsForCertificate { certificate_arn: found.certificate_arn.clone() };
    Ok(if_exists(aws.call(request).await)?.map(|reply| reply.tags.into_vec()))
}

async fn look(
    aws: Aws,
    request: acm::RequestCertificate,
    existing: Vec<Id>,
) -> Result<Option<acm::RequestCertificateOutput>, Error> {
    for found in list(&aws).await? {
        let is_new = !existing.iter().any(|arn| arn == text(&found.certificate_arn));
        if is_new
            && found.domain_name == request.domain_name
            && has_tags(&tags_of(&aws, &found).await?.unwrap_or_default(), &request.tags)
        {
            return Ok(Some(acm::RequestCertificateOutput { certificate_arn: found.certificate_arn }));
        }
    }
    Ok(None)
}

struct Validate {
    arn: String,
    zone: String,
}

struct Validation {
    certificate: acm::CertificateDetail,
    /// The record that ACM asks for, once it does, and whether the zone has it.
    proof: Option<(acm::ResourceRecord, bool)>,
}

async fn validation(aws: &Aws, arn: &str, zone: &str) -> Result<Validation, Error> {
    let request = only!(acm::DescribeCertificate { certificate_arn: arn });
    let certificate = if_exists(aws.call(request).await)?.and_then(|it| it.certificate).unwrap_or_default();
    let Some(record) = certificate.domain_validation_options.iter().find_map(|it| it.resource_record.clone())
    else {
        return Ok(Validation { certificate, proof: None });
    };
    let present = records_named(aws, zone, text(&record.name)).await?;
    let mut values = present.iter().flat_map(|set| &set.resource_records);
    let is_there = values.any(|value| plain(text(&value.value)) == plain(text(&record.value)));
    Ok(Validation { certificate, proof: Some((record, is_there)) })
}

/// A role that was made only to plan may be denied these reads, which then show nothing.
pub async fn lacks_proof(aws: &Aws, arn: &str, zone: &str) -> Result<bool, Error> {
    match validation(aws, arn, zone).await {
        Err(error)
            if matches!(error.kind, ecsmith_aws::ErrorKind::Denied | ecsmith_aws::ErrorKind::NotFound) =>
        {
            Ok(false)
        }
        found => Ok(matches!(found?.proof, Some((_, false)))),
    }
}

impl Procedure for Validate {
    type Live = Validation;
    const DEADLINE: Duration = Duration::from_mins(45);

    async fn read(&self, context: &Context) -> Result<Validation, Error> {
        validation(context.aws(), &self.arn, &self.zone).await
    }

    /// Renewal needs the record too, so it is written even for a certificate that is issued without.
    fn next(&self, Validation { certificate, proof }: &Validation, _: Duration) -> Next {
        match (&certificate.status, proof) {
            (Some(status), _) if is_spent(status) => {
                let mut failure = Failure::new(format!("ACM did not issue the certificate: {status}"));
                failure.details.extend(certificate.failure_reason.as_ref().map(ToString::to_string));
                Next::Fail(failure.fix(
                    "if the domain has CAA records, let them allow amazon.com; then run the command again",
                ))
            }
            (_, Some((record, false))) => {
                let set = only!(route53::ResourceRecordSet {
                    name: &record.name,
                    r#type: route53::RRType::Cname,
                    ttl: 300,
                    resource_records: [route53::ResourceRecord { value: record.value.clone() }]
                });
                Next::write(Write::fixed(change(&self.zone, ChangeAction::Upsert, set)))
            }
            (Some(CertificateStatus::Issued), _) => Next::Done(None),
            (_, None) => Next::Wait("ACM to say which record it needs".to_owned()),
            (_, Some(_)) => Next::Wait(format!(
                "ACM to find its record, which it can only if the domain is delegated to the zone {}",
                self.zone
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn the_proof_is_written_even_for_a_certificate_that_is_issued() {
        let is = |status, has_record: Option<bool>| Validation {
            certificate: reply(json!({"Status": status})),
            proof: has_record.map(|it| (Default::default(), it)),
        };
        let rows = [
            (is("PENDING_VALIDATION", None), 0, "Wait"),
            (is("PENDING_VALIDATION", Some(true)), 0, "Wait"),
            (is("ISSUED", Some(false)), 0, "Write([ChangeResourceRecordSets])"),
            (is("ISSUED", Some(true)), 0, "Done"),
            (is("FAILED", Some(false)), 0, "Fail"),
        ];
        decides(&Validate { arn: String::new(), zone: String::new() }, rows);
    }
}
