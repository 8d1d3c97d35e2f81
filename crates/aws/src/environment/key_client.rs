//! The HTTP client that `aws-config` fetches credentials with.

use std::fmt;
use std::net::IpAddr;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use http::Uri;

use super::http::{Network, Route};
use crate::EndpointUrl;

/// Has our proxies and CA bundle, and sends STS's calls to the endpoint chosen for STS.
#[derive(Clone)]
pub(super) struct KeyClient {
    network: Network,
    sts: Option<EndpointUrl>,
    timeouts: HttpConnectorSettings,
}

impl KeyClient {
    pub(super) fn new(network: &Network, sts: Option<&EndpointUrl>) -> Self {
        Self { network: network.clone(), sts: sts.cloned(), timeouts: HttpConnectorSettings::default() }
    }

    /// `aws-config` has no way to be told of `--endpoint-url`. The request is already signed, so it keeps
    /// the `Host` that it was signed for, which a private STS endpoint answers to as well.
    fn address(&self, request: &mut HttpRequest) -> Result<Uri, Box<dyn std::error::Error + Send + Sync>> {
        let uri: Uri = request.uri().parse()?;
        let assumes_role = request.body().bytes().is_some_and(|body| body.starts_with(b"Action=AssumeRole"));
        let (Some(sts), Some(host), true) = (&self.sts, uri.authority(), assumes_role) else {
            return Ok(uri);
        };
        request.headers_mut().try_insert("host", host.to_string())?;
        request.set_uri(sts.to_string())?;
        Ok(request.uri().parse()?)
    }
}

impl HttpClient for KeyClient {
    fn http_connector(&self, timeouts: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        SharedHttpConnector::new(Self { timeouts: timeouts.clone(), ..self.clone() })
    }
}

impl HttpConnector for KeyClient {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        match self.address(&mut request) {
            Ok(uri) => self.network.connector(route(&uri), self.timeouts.clone()).call(request),
            Err(error) => HttpConnectorFuture::ready(Err(ConnectorError::user(error))),
        }
    }
}

/// A proxy asked for a metadata address would answer with its own machine's credentials, or with none.
fn route(uri: &Uri) -> Route {
    let is_local = match uri.host().unwrap_or_default().trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) => address.is_link_local() || address.is_loopback(),
        Ok(IpAddr::V6(address)) => address.segments().starts_with(&[0xfd00, 0xec2]) || address.is_loopback(),
        Err(_) => uri.host() == Some("localhost"),
    };
    if is_local { Route::Direct } else { Route::to(uri) }
}

impl fmt::Debug for KeyClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyClient").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_on_this_machine_bypass_the_proxy() {
        let is_direct = |url| matches!(route(&Uri::from_static(url)), Route::Direct);
        assert!(
            ["http://169.254.170.2/v2", "http://[fd00:ec2::23]/v1", "http://localhost:9/"].map(is_direct)
                == [true; 3]
        );
        assert!(["https://sts.us-east-1.amazonaws.com/", "http://10.0.0.1/"].map(is_direct) == [false; 2]);
    }
}
