//! Requesting, reading and deleting certificates.

use std::time::Duration;

use ecsmith_aws::Service;
use ecsmith_aws::acm::{self as api, KeyAlgorithm};

use super::{Certificate, Event, INVALID, Status, tagging, validation};
use crate::context::{Cx, Env};
use crate::delays;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{is_name, text};
use crate::time::Time;

/// Model, RequestCertificate.SubjectAlternativeNames: the initial quota.
const MOST_NAMES: usize = 10;
/// Guide, "ACM certificate characteristics". Renewal is not simulated, and nor is expiry.
const VALIDITY: Duration = Duration::from_secs(198 * 24 * 3600);

/// Model, `DomainNameString`.
fn is_domain(name: &str) -> bool {
    let labels: Vec<_> = name.strip_prefix("*.").unwrap_or(name).split('.').collect();
    let is_label = |label: &&str| is_name(label, 63, "-") && !label.starts_with('-') && !label.ends_with('-');
    name.len() <= 253 && matches!(labels[..], [_, .., last] if last.len() > 1) && labels.iter().all(is_label)
}

fn read_names(request: &api::RequestCertificate) -> Reply<Vec<String>> {
    let domain = text(&request.domain_name);
    let mut names = Vec::new();
    for name in std::iter::once(domain).chain(request.subject_alternative_names.iter().map(String::as_str)) {
        ensure!(
            is_domain(name),
            INVALID,
            "Value '{name}' at 'domainName' failed to satisfy constraint: Member must be a fully qualified \
             domain name"
        );
        let name = name.to_ascii_lowercase();
        if !names.contains(&name) {
            names.push(name);
        }
    }
    // Model, RequestCertificate.DomainName.
    ensure!(
        domain.len() <= 64,
        "InvalidDomainValidationOptionsException",
        "The first domain name can be no longer than 64 characters."
    );
    ensure!(
        names.len() <= MOST_NAMES,
        "LimitExceededException",
        "A certificate can have at most {MOST_NAMES} domain names."
    );
    Ok(names)
}

pub fn read(env: &Env, request: api::RequestCertificate) -> Reply<Certificate> {
    not_simulated!(request => domain_validation_options, options, certificate_authority_arn, managed_by,
        certificate_usage, root_hierarchy_type);
    if request.validation_method != Some(api::ValidationMethod::Dns) {
        return Err(Refusal::not_simulated("validation other than by DNS, such as the default, by email"));
    }
    let names = read_names(&request)?;
    // Model, RequestCertificate.KeyAlgorithm and IdempotencyToken.
    let key_algorithm = request.key_algorithm.unwrap_or("RSA_2048".into());
    let offered = matches!(key_algorithm.as_str(), "RSA_2048" | "EC_prime256v1" | "EC_secp384r1");
    ensure!(offered, INVALID, "The key algorithm {key_algorithm} is only for imported certificates.");
    ensure!(
        request.idempotency_token.as_ref().is_none_or(|token| is_name(token, 32, "_")),
        INVALID,
        "Value at 'idempotencyToken' failed to satisfy constraint: Member must satisfy regular expression \
         pattern: \\w+ and have length 1 to 32"
    );
    let mut tags = Tags::new();
    if !request.tags.is_absent() {
        env.authorize(Service::Acm, "acm:AddTagsToCertificate")?;
        tags = tagging::read(request.tags)?;
    }
    Ok(Certificate {
        names,
        key_algorithm,
        status: Status::Pending,
        created: env.now,
        visible_at: env.visible_at(),
        token: request.idempotency_token,
        users: Default::default(),
        tags,
    })
}

pub fn insert(cx: &mut Cx, id: &str, certificate: Certificate) -> String {
    let arn = cx.env.arn("acm", format_args!("certificate/{id}"));
    cx.agenda.acm(cx.env.now + delays::VALIDATION_PERIOD, Event::Validate(arn.clone()));
    cx.acm.certificates.insert(arn.clone(), certificate);
    arn
}

/// Model, RequestCertificate.IdempotencyToken: without one, or an hour later, a repeat makes another.
pub fn request(cx: &mut Cx, request: api::RequestCertificate) -> Reply<api::RequestCertificateOutput> {
    let asked = read(&cx.env, request)?;
    let earlier = cx.acm.certificates.iter().find(|(_, other)| {
        asked.token.is_some()
            && (&other.token, &other.names) == (&asked.token, &asked.names)
            && cx.env.now < other.created + delays::CERTIFICATE_TOKEN
    });
    let arn = earlier.map(|(arn, _)| arn.clone()).unwrap_or_else(|| {
        let id = cx.ids.uuid();
        insert(cx, &id, asked)
    });
    Ok(api::RequestCertificateOutput { certificate_arn: Some(arn) })
}

fn render(env: &Env, arn: &str, certificate: &Certificate) -> api::CertificateDetail {
    let (status, issued) = match certificate.status {
        Status::Pending => ("PENDING_VALIDATION", None),
        Status::Issued { at, .. } => ("ISSUED", Some(at)),
        Status::TimedOut => ("VALIDATION_TIMED_OUT", None),
    };
    let (names, in_use_by) = (&certificate.names, certificate.in_use_by(env.now));
    api::CertificateDetail {
        certificate_arn: Some(arn.to_owned()),
        domain_name: Some(names[0].clone()),
        subject: Some(format!("CN={}", names[0])),
        subject_alternative_names: names.clone().into(),
        domain_validation_options: names
            .iter()
            .map(|name| validation::render(env, certificate, name))
            .collect(),
        issuer: Some("Amazon".to_owned()),
        status: Some(status.into()),
        created_at: Some(certificate.created.timestamp()),
        issued_at: issued.map(Time::timestamp),
        not_before: issued.map(Time::timestamp),
        not_after: issued.map(|at| (at + VALIDITY).timestamp()),
        // Reported: replies have a hyphen where the model has an underscore.
        key_algorithm: Some(certificate.key_algorithm.as_str().replace('_', "-").as_str().into()),
        r#type: Some("AMAZON_ISSUED".into()),
        renewal_eligibility: Some(if in_use_by.is_empty() { "INELIGIBLE" } else { "ELIGIBLE" }.into()),
        in_use_by: in_use_by.into(),
        ..Default::default()
    }
}

fn summarize(detail: api::CertificateDetail) -> api::CertificateSummary {
    api::CertificateSummary {
        certificate_arn: detail.certificate_arn,
        domain_name: detail.domain_name,
        subject_alternative_name_summaries: detail.subject_alternative_names,
        has_additional_subject_alternative_names: Some(false),
        status: detail.status,
        r#type: detail.r#type,
        key_algorithm: detail.key_algorithm,
        in_use: Some(!detail.in_use_by.is_empty()),
        renewal_eligibility: detail.renewal_eligibility,
        not_before: detail.not_before,
        not_after: detail.not_after,
        created_at: detail.created_at,
        issued_at: detail.issued_at,
        ..Default::default()
    }
}

pub fn describe(cx: &mut Cx, request: api::DescribeCertificate) -> Reply<api::DescribeCertificateOutput> {
    let certificate = cx.acm.find(&cx.env, &request.certificate_arn)?;
    Ok(api::DescribeCertificateOutput {
        certificate: Some(render(&cx.env, text(&request.certificate_arn), certificate)),
    })
}

/// Model, Filters.keyTypes: unless it says otherwise, only RSA keys of up to 2048 bits are listed.
pub fn list(cx: &mut Cx, request: api::ListCertificates) -> Reply<api::ListCertificatesOutput> {
    not_simulated!(request => certificate_key_pair_origins, root_hierarchy_types, sort_by, sort_order);
    let filters = request.includes.unwrap_or_default();
    not_simulated!(filters => extended_key_usage, key_usage, export_option, managed_by);
    let usual = [KeyAlgorithm::from("RSA_2048")];
    let key_types = if filters.key_types.is_empty() { &usual[..] } else { &filters.key_types };
    let statuses = &request.certificate_statuses;
    let listed = cx.acm.certificates.iter().filter(|(_, certificate)| {
        certificate.visible_at <= cx.env.now && key_types.contains(&certificate.key_algorithm)
    });
    let summaries = listed.map(|(arn, certificate)| summarize(render(&cx.env, arn, certificate)));
    let selected = summaries.filter(|summary| {
        statuses.is_empty() || summary.status.iter().any(|status| statuses.contains(status))
    });
    let paging = Paging { default: 1000, allowed: 1..=1000, code: INVALID };
    let (page, next_token) = paging.page(selected, request.max_items, &request.next_token)?;
    Ok(api::ListCertificatesOutput { certificate_summary_list: page.into(), next_token })
}

/// Model, DeleteCertificate. Reported text.
pub fn delete(cx: &mut Cx, request: api::DeleteCertificate) -> Reply<api::DeleteCertificateOutput> {
    let unused = cx.acm.find(&cx.env, &request.certificate_arn)?.in_use_by(cx.env.now).is_empty();
    let arn = text(&request.certificate_arn);
    ensure!(unused, "ResourceInUseException", "Certificate {arn} in account {} is in use.", cx.env.account());
    cx.acm.certificates.remove(arn);
    Ok(Default::default())
}
