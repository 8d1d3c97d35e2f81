//! The certificates and security policies of HTTPS and TLS listeners.

use ecsmith_aws::{List, elbv2 as api};
use serde::{Deserialize, Serialize};

use super::{BAD_CONFIGURATION, INVALID, LISTENER, PAGING};
use crate::acm;
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

/// Guide, "Quotas for your Application Load Balancers": besides the default certificates.
const MOST_CERTIFICATES: usize = 25;
/// Guide, "Security policies for your Application Load Balancer": the console's default is another.
const DEFAULT_POLICY: &str = "ELBSecurityPolicy-2016-08";
/// The same page, and the model. Each follows `ELBSecurityPolicy-`.
const POLICIES: &str = "\
    2015-05 2016-08 TLS-1-0-2015-04 TLS-1-1-2017-01 TLS-1-2-2017-01 TLS-1-2-Ext-2018-06 FS-2018-06 \
    FS-1-1-2019-08 FS-1-2-2019-08 FS-1-2-Res-2019-08 FS-1-2-Res-2020-10 TLS13-1-0-2021-06 \
    TLS13-1-1-2021-06 TLS13-1-2-2021-06 TLS13-1-2-Res-2021-06 TLS13-1-2-Ext1-2021-06 \
    TLS13-1-2-Ext2-2021-06 TLS13-1-3-2021-06 TLS13-1-0-FIPS-2023-04 TLS13-1-1-FIPS-2023-04 \
    TLS13-1-2-FIPS-2023-04 TLS13-1-2-Res-FIPS-2023-04 TLS13-1-2-Ext0-FIPS-2023-04 \
    TLS13-1-2-Ext1-FIPS-2023-04 TLS13-1-2-Ext2-FIPS-2023-04 TLS13-1-3-FIPS-2023-04 TLS13-1-0-PQ-2025-09 \
    TLS13-1-2-PQ-2025-09 TLS13-1-2-Res-PQ-2025-09 TLS13-1-2-Ext1-PQ-2025-09 TLS13-1-2-Ext2-PQ-2025-09 \
    TLS13-1-3-PQ-2025-09 TLS13-1-0-FIPS-PQ-2025-09 TLS13-1-2-FIPS-PQ-2025-09 TLS13-1-2-Res-FIPS-PQ-2025-09 \
    TLS13-1-2-Ext0-FIPS-PQ-2025-09 TLS13-1-2-Ext1-FIPS-PQ-2025-09 TLS13-1-2-Ext2-FIPS-PQ-2025-09 \
    TLS13-1-3-FIPS-PQ-2025-09 TLS13-1-2-CNSA2-INTEROP2-FIPS-PQ-2026-07";
/// Model, CreateListener.AlpnPolicy.
const ALPN_POLICIES: [&str; 5] = ["HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tls {
    pub policy: String,
    pub default: String,
    pub others: Vec<String>,
    pub alpn: Option<String>,
}

impl Tls {
    pub fn certificates(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.default).chain(&self.others)
    }
}

/// What a listener has after a request that leaves out whatever it keeps. Reported texts.
pub fn read(
    cx: &Cx,
    protocol: &api::ProtocolEnum,
    earlier: Option<&Tls>,
    request: &api::ModifyListener,
) -> Reply<Option<Tls>> {
    let alpn = read_alpn(protocol, &request.alpn_policy)?;
    if !matches!(protocol, api::ProtocolEnum::Https | api::ProtocolEnum::Tls) {
        ensure!(
            request.certificates.is_empty(),
            INVALID,
            "A certificate cannot be specified for {protocol} listeners"
        );
        ensure!(
            request.ssl_policy.is_none(),
            INVALID,
            "An SSL policy cannot be specified for {protocol} listeners"
        );
        return Ok(None);
    }
    let default = match (&request.certificates[..], earlier) {
        ([certificate], _) => usable(cx, certificate)?,
        ([], Some(earlier)) => earlier.default.clone(),
        ([], None) => refuse!(INVALID, "A certificate must be specified for {protocol} listeners"),
        _ => refuse!(
            "TooManyCertificates",
            "Up to '1' certificate ARNs can be specified, but more were specified"
        ),
    };
    let policy =
        request.ssl_policy.as_deref().or(earlier.map(|tls| tls.policy.as_str())).unwrap_or(DEFAULT_POLICY);
    let known = POLICIES.split(' ').any(|known| policy.strip_prefix("ELBSecurityPolicy-") == Some(known));
    ensure!(known, "SSLPolicyNotFound", "SSL policy '{policy}' not found");
    Ok(Some(Tls {
        policy: policy.to_owned(),
        default,
        others: earlier.map(|tls| tls.others.clone()).unwrap_or_default(),
        alpn: alpn.or(earlier.and_then(|tls| tls.alpn.clone())),
    }))
}

fn read_alpn(protocol: &api::ProtocolEnum, policies: &[String]) -> Reply<Option<String>> {
    let Some(policy) = policies.first() else { return Ok(None) };
    let fits = *protocol == api::ProtocolEnum::Tls && policies.len() == 1;
    ensure!(fits, INVALID, "An ALPN policy can be specified only once, and only for TLS listeners");
    ensure!(
        ALPN_POLICIES.contains(&policy.as_str()),
        "ALPNPolicyNotFound",
        "ALPN policy '{policy}' not found"
    );
    Ok(Some(policy.clone()))
}

/// Model, Certificate.IsDefault. Terraform, elbv2/listener.go: a new certificate may not be found at first.
fn usable(cx: &Cx, certificate: &api::Certificate) -> Reply<String> {
    let arn = text(&certificate.certificate_arn);
    ensure!(
        certificate.is_default.is_none(),
        INVALID,
        "You cannot set the isDefault parameter for a certificate"
    );
    if arn.starts_with(&cx.env.arn("iam", "server-certificate/")) {
        return Err(Refusal::not_simulated("IAM server certificates"));
    }
    ensure!(
        arn.starts_with(&cx.env.arn("acm", "certificate/")),
        INVALID,
        "Certificate ARN '{arn}' is not valid"
    );
    let Some(found) = cx.acm.seen_by_others(&cx.env, arn) else {
        refuse!("CertificateNotFound", "Certificate '{arn}' not found");
    };
    ensure!(
        found.is_issued(),
        "UnsupportedCertificate",
        "The certificate '{arn}' must have a fully-qualified domain name, a supported signature, and a \
         supported key size."
    );
    Ok(arn.to_owned())
}

/// Tells ACM what the listeners use now.
pub fn report_use(cx: &mut Cx) {
    let secure =
        cx.elb.listeners.values().filter_map(|listener| Some((&listener.balancer, listener.tls.as_ref()?)));
    let uses =
        secure.flat_map(|(balancer, tls)| tls.certificates().map(|arn| (arn.clone(), balancer.clone())));
    acm::note_users(cx, &uses.collect());
}

fn tls_of<'a>(cx: &'a mut Cx, listener: &Option<String>) -> Reply<&'a mut Tls> {
    let listener = LISTENER.find_mut(&cx.env, &mut cx.elb.listeners, text(listener))?;
    listener
        .tls
        .as_mut()
        .ok_or_else(|| refusal!(BAD_CONFIGURATION, "Only HTTPS and TLS listeners have certificates"))
}

fn listed(arn: &str, is_default: bool) -> api::Certificate {
    api::Certificate { certificate_arn: Some(arn.to_owned()), is_default: Some(is_default) }
}

/// Model, AddListenerCertificates.Certificates and RemoveListenerCertificates.Certificates.
fn only(certificates: &[api::Certificate]) -> Reply<&api::Certificate> {
    let [certificate] = certificates else { refuse!(INVALID, "Exactly one certificate must be specified") };
    Ok(certificate)
}

/// Model, AddListenerCertificates: a repeat succeeds.
pub fn add(cx: &mut Cx, request: api::AddListenerCertificates) -> Reply<api::AddListenerCertificatesOutput> {
    let balancer = &LISTENER.find(&cx.env, &cx.elb.listeners, text(&request.listener_arn))?.balancer;
    let siblings = cx.elb.listeners.values().filter(|listener| listener.balancer == *balancer);
    let count: usize = siblings.filter_map(|listener| Some(listener.tls.as_ref()?.others.len())).sum();
    let arn = usable(cx, only(&request.certificates)?)?;
    let tls = tls_of(cx, &request.listener_arn)?;
    if !tls.others.contains(&arn) {
        ensure!(
            count < MOST_CERTIFICATES,
            "TooManyCertificates",
            "You've reached the limit on the number of certificates per load balancer"
        );
        tls.others.push(arn.clone());
    }
    report_use(cx);
    Ok(api::AddListenerCertificatesOutput { certificates: [listed(&arn, false)].into() })
}

pub fn remove(
    cx: &mut Cx,
    request: api::RemoveListenerCertificates,
) -> Reply<api::RemoveListenerCertificatesOutput> {
    let arn = text(&only(&request.certificates)?.certificate_arn);
    let tls = tls_of(cx, &request.listener_arn)?;
    let removable = tls.default != arn || tls.others.contains(&tls.default);
    ensure!(removable, "OperationNotPermitted", "Default certificate cannot be removed");
    tls.others.retain(|other| other != arn);
    report_use(cx);
    Ok(Default::default())
}

/// Model, DescribeListenerCertificates: a default certificate that is also in the list appears twice.
pub fn describe(
    cx: &mut Cx,
    request: api::DescribeListenerCertificates,
) -> Reply<api::DescribeListenerCertificatesOutput> {
    let listener = LISTENER.find(&cx.env, &cx.elb.listeners, text(&request.listener_arn))?;
    let all = listener
        .tls
        .iter()
        .flat_map(Tls::certificates)
        .enumerate()
        .map(|(index, arn)| listed(arn, index == 0));
    let (page, next_marker) = PAGING.page(all, request.page_size, &request.marker)?;
    Ok(api::DescribeListenerCertificatesOutput { certificates: List::from(page), next_marker })
}
