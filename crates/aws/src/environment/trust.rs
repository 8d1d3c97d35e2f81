//! Which certificate authorities to trust.

use aws_smithy_http_client::tls::{TlsContext, TrustStore};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::SetupError;
use super::settings::Settings;

const HINT: &str = "point it at a file of PEM certificates, or unset it to trust the system's";

/// A CA bundle replaces the system's roots, as it does in the AWS CLI.
pub(super) fn tls_context(settings: &Settings) -> Result<TlsContext, SetupError> {
    let Some(setting) = settings.get("ca_bundle") else { return Ok(TlsContext::default()) };
    let path = &setting.value;
    let bytes = std::fs::read(path).map_err(|error| setting.refused(format!("{path}: {error}"), HINT))?;
    let text = String::from_utf8_lossy(&bytes);
    // The HTTP client panics on a certificate that it cannot parse, and long bundles often hold one.
    let usable: Vec<&str> =
        text.split_inclusive("-----END CERTIFICATE-----").filter(|pem| is_root(pem)).collect();
    if usable.is_empty() {
        return Err(setting.refused(format!("{path} holds no usable certificate"), HINT));
    }
    let store = usable.into_iter().fold(TrustStore::empty(), TrustStore::with_pem_certificate);
    TlsContext::builder().with_trust_store(store).build().map_err(|error| setting.refused(error, HINT))
}

fn is_root(pem: &str) -> bool {
    CertificateDer::from_pem_slice(pem.as_bytes()).is_ok_and(|der| RootCertStore::empty().add(der).is_ok())
}
