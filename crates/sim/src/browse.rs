//! Whether a URL serves, found by following a request through what was built.

use http::Uri;

use crate::elb::Visit;
use crate::simulator::Simulator;

/// Who answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Served {
    /// The ECS service's name.
    pub service: String,
    /// The revision's ARN.
    pub task_definition: String,
    pub image: String,
}

impl Simulator {
    /// Follows an HTTP request from the internet to a healthy task, or says which link is broken.
    pub fn browse(&self, url: &str) -> Result<Served, String> {
        self.visit(url, None)
    }

    /// [`Self::browse`] with another `Host` header, as if that name pointed at the balancer.
    pub fn browse_as(&self, url: &str, host: &str) -> Result<Served, String> {
        self.visit(url, Some(host))
    }

    fn visit(&self, url: &str, host: Option<&str>) -> Result<Served, String> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
        let Some((uri, dns_name)) = uri.as_ref().and_then(|uri| Some((uri, uri.host()?))) else {
            return Err(format!("{url} is not an http:// URL"));
        };
        let visit = Visit {
            dns_name,
            port: uri.port_u16().unwrap_or(80).into(),
            host: host.unwrap_or(dns_name),
            path: uri.path(),
        };
        let outcome = self.regions.values().find_map(|region| {
            Some(
                region
                    .elb
                    .deliver(&region.ec2, &visit)?
                    .and_then(|(task, port)| region.ecs.served_by(task, port)),
            )
        });
        outcome.unwrap_or_else(|| Err(format!("no load balancer has the DNS name {dns_name}")))
    }
}
