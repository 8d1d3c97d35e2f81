//! Proving control of a name.
//!
//! Guide, "AWS Certificate Manager DNS validation": an account gets the same record for a name every time, in
//! every region, and the same for a wildcard as for its parent.

use ecsmith_aws::acm as api;

use super::{Certificate, Event, Status};
use crate::context::{Cx, Env};
use crate::delays;
use crate::ids::{Ids, fingerprint};

/// The name and the value of the CNAME record.
fn record(env: &Env, domain: &str) -> (String, String) {
    let domain = domain.strip_prefix("*.").unwrap_or(domain);
    let mut ids = Ids { seed: fingerprint(&format!("{} {domain}", env.account())), issued: &mut 0 };
    (format!("_{}.{domain}.", ids.hex(32)), format!("_{}.sandbox.acm-validations.aws.", ids.hex(32)))
}

fn is_proven(cx: &Cx, domain: &str) -> bool {
    let (name, value) = record(&cx.env, domain);
    cx.route53.public_cname(cx.env.now, &name).is_some_and(|found| found == value)
}

pub fn look(cx: &mut Cx, arn: &str) -> Option<()> {
    let certificate =
        cx.acm.certificates.get(arn).filter(|certificate| certificate.status == Status::Pending)?;
    let status = if certificate.names.iter().all(|name| is_proven(cx, name)) {
        Status::Issued { at: cx.env.now, usable_at: cx.env.visible_at() }
    } else if certificate.created + delays::VALIDATION_TIMEOUT <= cx.env.now {
        Status::TimedOut
    } else {
        cx.agenda.acm(cx.env.now + delays::VALIDATION_PERIOD, Event::Validate(arn.to_owned()));
        Status::Pending
    };
    cx.acm.certificates.get_mut(arn)?.status = status;
    Some(())
}

/// Terraform, acm/certificate.go: at first the entries lack their records.
pub fn render(env: &Env, certificate: &Certificate, domain: &str) -> api::DomainValidation {
    let (name, value) = record(env, domain);
    let record = api::ResourceRecord { name: Some(name), r#type: Some("CNAME".into()), value: Some(value) };
    let status = match certificate.status {
        Status::Pending => "PENDING_VALIDATION",
        Status::Issued { .. } => "SUCCESS",
        Status::TimedOut => "FAILED",
    };
    api::DomainValidation {
        domain_name: Some(domain.to_owned()),
        validation_domain: Some(domain.to_owned()),
        validation_method: Some(api::ValidationMethod::Dns),
        validation_status: Some(status.into()),
        resource_record: (certificate.created + delays::VALIDATION_RECORDS <= env.now).then_some(record),
        ..Default::default()
    }
}
