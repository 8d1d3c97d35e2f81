//! Certificate Manager: public certificates, validated through DNS.

mod calls;
mod tagging;
mod validation;

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::acm as api;
use serde::{Deserialize, Serialize};

use crate::context::{Cx, Env};
use crate::delays;
use crate::inventory::Listing;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{is_name, text};
use crate::time::Time;

const INVALID: &str = "ValidationException";

routes! {
    RequestCertificate => calls::request,
    DescribeCertificate => calls::describe,
    ListCertificates => calls::list,
    DeleteCertificate => calls::delete,
    ListTagsForCertificate => tagging::list,
    AddTagsToCertificate => tagging::add,
    RemoveTagsFromCertificate => tagging::remove,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Acm {
    /// By ARN.
    certificates: BTreeMap<String, Certificate>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Certificate {
    /// Its domain name, and then the other names.
    names: Vec<String>,
    key_algorithm: api::KeyAlgorithm,
    status: Status,
    created: Time,
    visible_at: Time,
    token: Option<String>,
    /// The balancers that use it, each with the time at which it stops counting, once it has let go.
    users: BTreeMap<String, Option<Time>>,
    tags: Tags,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    Issued { at: Time, usable_at: Time },
    TimedOut,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Validate(String),
}

pub fn happen(cx: &mut Cx, event: Event) -> Option<()> {
    let Event::Validate(arn) = event;
    validation::look(cx, &arn)
}

impl Certificate {
    pub fn is_issued(&self) -> bool {
        matches!(self.status, Status::Issued { .. })
    }

    fn in_use_by(&self, now: Time) -> Vec<String> {
        let counted = self.users.iter().filter(|(_, until)| until.is_none_or(|until| now < until));
        counted.map(|(user, _)| user.clone()).collect()
    }
}

impl Acm {
    /// Other services learn a moment late that a certificate is issued.
    pub fn seen_by_others(&self, env: &Env, arn: &str) -> Option<&Certificate> {
        self.certificates.get(arn).filter(|certificate| match certificate.status {
            Status::Issued { usable_at, .. } => usable_at <= env.now,
            Status::Pending | Status::TimedOut => certificate.visible_at <= env.now,
        })
    }

    /// Guide, "ACM certificate characteristics": a wildcard stands for exactly one label.
    pub fn covers(&self, arn: &str, host: &str) -> bool {
        let wildcard = host.split_once('.').map(|(_, parent)| format!("*.{parent}")).unwrap_or_default();
        let mut names = self.certificates.get(arn).into_iter().flat_map(|certificate| &certificate.names);
        names.any(|name| name.eq_ignore_ascii_case(host) || name.eq_ignore_ascii_case(&wildcard))
    }

    pub fn list(&self, listing: &mut Listing) {
        for (arn, certificate) in &self.certificates {
            listing.add("certificate", arn, &certificate.names[0], &certificate.tags);
        }
    }

    /// Model, DescribeCertificate: a new certificate is not found at once.
    fn find(&mut self, env: &Env, arn: &Option<String>) -> Reply<&mut Certificate> {
        let arn = text(arn);
        let well_formed = arn.starts_with("arn:") && arn.contains(":acm:") && arn.contains(":certificate/");
        ensure!(
            well_formed,
            INVALID,
            "Value '{arn}' at 'certificateArn' failed to satisfy constraint: Member must be the ARN of a \
             certificate"
        );
        self.certificates
            .get_mut(arn)
            .filter(|certificate| certificate.visible_at <= env.now)
            .ok_or_else(|| refusal!("ResourceNotFoundException", "Could not find certificate {arn}."))
    }
}

/// `uses` has each certificate's ARN with each of its users'. Terraform, acm/certificate.go: a certificate
/// stays in use for a while after the last has let go.
pub fn note_users(cx: &mut Cx, uses: &BTreeSet<(String, String)>) {
    for (arn, certificate) in &mut cx.acm.certificates {
        for until in certificate.users.values_mut() {
            until.get_or_insert(cx.env.now + delays::CERTIFICATE_RELEASE);
        }
        let current = uses.iter().filter(|(used, _)| used == arn);
        certificate.users.extend(current.map(|(_, user)| (user.clone(), None)));
    }
}

/// An entry of the world's `existing.certificates`, by the id that ends its ARN.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    domains: Vec<String>,
    key_algorithm: Option<String>,
    /// It still waits for its validation records.
    pending: bool,
}

pub fn install(cx: &mut Cx, id: &str, declared: &Existing) -> Reply<()> {
    ensure!(
        is_name(id, 64, "-"),
        INVALID,
        "{id:?} is not an id such as 12345678-1234-1234-1234-123456789012"
    );
    ensure!(!declared.domains.is_empty(), INVALID, "it needs `domains`");
    let request = api::RequestCertificate {
        domain_name: declared.domains.first().cloned(),
        subject_alternative_names: declared.domains.clone().into(),
        key_algorithm: declared.key_algorithm.as_deref().map(Into::into),
        validation_method: Some(api::ValidationMethod::Dns),
        ..Default::default()
    };
    let mut certificate = calls::read(&cx.env, request)?;
    if !declared.pending {
        certificate.status = Status::Issued { at: cx.env.now, usable_at: cx.env.now };
    }
    calls::insert(cx, id, certificate);
    Ok(())
}
