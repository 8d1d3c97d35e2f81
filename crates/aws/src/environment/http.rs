//! HTTP over the real network, for our calls and for those that fetch credentials.

use std::error::Error;
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext};
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorSettings};
use aws_smithy_types::body::SdkBody;
use http::Uri;
use http_body_util::{BodyExt, Limited};

use super::settings::{Setting, Settings, variable};
use super::{SetupError, trust};
use crate::cause::{chain, explain};
use crate::{BoxFuture, HttpRequest, HttpResponse, Transport, TransportError};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Short, because a write sent down a connection that the server is just closing has an unknown outcome.
const KEEP_IDLE: Duration = Duration::from_secs(4);
const LARGEST_REPLY: usize = 64 << 20;

/// How this machine reaches the outside: its proxies, and whom it trusts.
#[derive(Clone)]
pub(super) struct Network {
    tls: TlsContext,
    http_proxy: Option<Proxy>,
    https_proxy: Option<Proxy>,
}

#[derive(Clone)]
struct Proxy {
    config: ProxyConfig,
    variable: String,
}

#[derive(Clone, Copy)]
pub(super) enum Route {
    Direct,
    Http,
    Https,
}

impl Route {
    pub(super) fn to(uri: &Uri) -> Self {
        if uri.scheme_str() == Some("http") { Self::Http } else { Self::Https }
    }
}

impl Network {
    pub(super) fn new(settings: &Settings) -> Result<Self, SetupError> {
        let proxy = |name| in_either_case(name).map(Proxy::new).transpose();
        Ok(Self {
            tls: trust::tls_context(settings)?,
            http_proxy: proxy("http_proxy")?,
            https_proxy: proxy("https_proxy")?,
        })
    }

    pub(super) fn connector(&self, route: Route, timeouts: HttpConnectorSettings) -> Connector {
        Connector::builder()
            .connector_settings(timeouts)
            .pool_idle_timeout(KEEP_IDLE)
            .proxy_config(self.proxy(route).map_or_else(ProxyConfig::disabled, |proxy| proxy.config.clone()))
            .tls_provider(Provider::Rustls(CryptoMode::Ring))
            .tls_context(self.tls.clone())
            .build()
    }

    pub(super) fn transport(self) -> impl Transport {
        let timeouts = HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).build();
        HttpTransport {
            http: self.connector(Route::Http, timeouts.clone()),
            https: self.connector(Route::Https, timeouts),
            network: self,
        }
    }

    fn proxy(&self, route: Route) -> Option<&Proxy> {
        match route {
            Route::Direct => None,
            Route::Http => self.http_proxy.as_ref(),
            Route::Https => self.https_proxy.as_ref(),
        }
    }
}

fn in_either_case(name: &str) -> Option<Setting> {
    variable(name).or_else(|| variable(&name.to_uppercase()))
}

impl Proxy {
    /// An unusable proxy is an error, since going around it may be forbidden. The error leaves the URL
    /// out, for it may hold a password.
    fn new(setting: Setting) -> Result<Self, SetupError> {
        let url = setting.value.trim();
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let config = ProxyConfig::all(url.as_str()).map_err(|_| {
            setting.refused(
                "it is not an http:// or https:// URL",
                "give a URL such as http://proxy.example.com:3128",
            )
        })?;
        let exceptions = in_either_case("no_proxy").map(|setting| setting.value).unwrap_or_default();
        // The HTTP client's own `*` matches host names, and not addresses.
        let config =
            if exceptions.trim() == "*" { ProxyConfig::disabled() } else { config.no_proxy(exceptions) };
        Ok(Self { config, variable: setting.origin })
    }
}

struct HttpTransport {
    http: Connector,
    https: Connector,
    network: Network,
}

impl Transport for HttpTransport {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse, TransportError>> {
        Box::pin(async move {
            let uri = request.uri().clone();
            let connector = if matches!(Route::to(&uri), Route::Http) { &self.http } else { &self.https };
            let request =
                request.map(SdkBody::from).try_into().map_err(|error| self.not_sent(&uri, &error))?;
            let response = connector.call(request).await.map_err(|error| {
                if failed_to_connect(&error) { self.not_sent(&uri, &error) } else { no_reply(&uri, &error) }
            })?;
            let (head, body) =
                response.try_into_http1x().map_err(|error| no_reply(&uri, &error))?.into_parts();
            let body =
                Limited::new(body, LARGEST_REPLY).collect().await.map_err(|error| no_reply(&uri, &*error))?;
            Ok(HttpResponse::from_parts(head, body.to_bytes().into()))
        })
    }
}

impl HttpTransport {
    fn not_sent(&self, uri: &Uri, error: &(dyn Error + 'static)) -> TransportError {
        let cause = explain(error);
        let advice = match self.network.proxy(Route::to(uri)) {
            _ if cause.contains("UnknownIssuer") => {
                " (install the system's CA certificates, or set AWS_CA_BUNDLE to your proxy's)".into()
            }
            Some(proxy) => format!(" ({} is set)", proxy.variable),
            None => String::new(),
        };
        TransportError::NotSent(format!("cannot connect to {uri}: {cause}{advice}"))
    }
}

fn no_reply(uri: &Uri, error: &(dyn Error + 'static)) -> TransportError {
    TransportError::NoReply(format!("no reply from {uri}: {}", explain(error)))
}

/// Name lookup, TCP, the proxy's tunnel and TLS all come before the request's first byte.
fn failed_to_connect(error: &(dyn Error + 'static)) -> bool {
    chain(error).filter_map(|error| error.downcast_ref()).any(hyper_util::client::legacy::Error::is_connect)
}
