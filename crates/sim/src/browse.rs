//! Whether a URL serves, found by following a request through what was built.

use std::net::Ipv4Addr;

use http::Uri;

use crate::ec2::Peer;
use crate::elb::{self, Delivery, Scheme, Visit};
use crate::simulator::Simulator;

const MOST_REDIRECTS: usize = 10;

/// Who answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Served {
    /// The ECS service's name.
    pub service: String,
    /// The revision's ARN.
    pub task_definition: String,
    pub image: String,
}

/// Who asks, and how. By default it is a `GET` from the internet.
#[derive(Debug, Clone, Default)]
pub struct Visitor {
    pub method: Option<String>,
    /// A `Host` header stands in for the URL's host everywhere but in DNS.
    pub headers: Vec<(String, String)>,
    /// In the VPC of the balancer that the URL leads to, where private zones resolve too.
    pub inside: bool,
    pub address: Option<Ipv4Addr>,
    /// For a visitor that is inside.
    pub security_groups: Vec<String>,
}

enum Step {
    Done(Served),
    Redirect(String),
}

impl Simulator {
    /// Follows an `http`, `https`, `tcp` or `udp` URL from the internet, through DNS, redirects and a load
    /// balancer, to a healthy task. An error says which link is broken.
    pub fn browse(&self, url: &str) -> Result<Served, String> {
        self.browse_from(url, &Visitor::default())
    }

    /// [`Self::browse`] with another `Host` header, as if that name pointed at the balancer.
    pub fn browse_as(&self, url: &str, host: &str) -> Result<Served, String> {
        self.browse_with(url, &[("Host", host)])
    }

    pub fn browse_with(&self, url: &str, headers: &[(&str, &str)]) -> Result<Served, String> {
        let headers = headers.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        self.browse_from(url, &Visitor { headers, ..Visitor::default() })
    }

    /// [`Self::browse`] from an address in the balancer's VPC that is in no security group.
    pub fn browse_inside(&self, url: &str) -> Result<Served, String> {
        self.browse_from(url, &Visitor { inside: true, ..Visitor::default() })
    }

    pub fn browse_from(&self, url: &str, visitor: &Visitor) -> Result<Served, String> {
        let mut uri = parse(url)?;
        let first = uri.host().unwrap_or_default().to_owned();
        let header = visitor.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("host"));
        let stand_in = header.map_or(first.as_str(), |(_, host)| host);
        for _ in 0..=MOST_REDIRECTS {
            let host = uri.host().unwrap_or_default();
            let (looked_up, host) =
                if host == first || host == stand_in { (&*first, stand_in) } else { (host, host) };
            match self.step(&uri, looked_up, host, visitor)? {
                Step::Done(served) => return Ok(served),
                Step::Redirect(location) => uri = parse(&location)?,
            }
        }
        Err(format!("{url} redirects more than {MOST_REDIRECTS} times"))
    }

    /// The VPC from which a name leads to a balancer of that same VPC, and an address in it.
    fn place_inside(&self, name: &str) -> Option<(&str, Ipv4Addr)> {
        self.regions.values().find_map(|region| {
            let vpc = region.ec2.vpcs.iter().find(|vpc| {
                let target = self.route53.resolve(self.now().into(), name, Some(&vpc.id));
                target.is_ok_and(|target| region.elb.vpc_of(&target) == Some(&vpc.id))
            })?;
            Some((vpc.id.as_str(), vpc.cidr.hosts().next_back()?))
        })
    }

    fn step(&self, uri: &Uri, looked_up: &str, host: &str, visitor: &Visitor) -> Result<Step, String> {
        let (scheme, port) = match (uri.scheme_str(), uri.port_u16()) {
            (Some("http"), port) => (Scheme::Http, port.unwrap_or(80)),
            (Some("https"), port) => (Scheme::Https, port.unwrap_or(443)),
            (Some("tcp"), Some(port)) => (Scheme::Tcp, port),
            (Some("udp"), Some(port)) => (Scheme::Udp, port),
            _ => return Err(not_a_url(uri)),
        };
        let (vpc, address) = visitor.inside.then(|| self.place_inside(looked_up)).flatten().unzip();
        let visit = Visit {
            scheme,
            port: port.into(),
            host,
            path: uri.path(),
            query: uri.query().unwrap_or_default(),
            method: visitor.method.as_deref().unwrap_or("GET"),
            headers: &visitor.headers,
            client: Peer {
                ip: visitor.address.or(address).unwrap_or(Peer::INTERNET.ip),
                groups: &visitor.security_groups,
            },
            vpc,
        };
        let dns_name = self.route53.resolve(self.now().into(), looked_up, vpc)?;
        let found =
            self.regions.values().find_map(|region| Some((region, elb::deliver(region, &dns_name, &visit)?)));
        let (region, delivery) =
            found.ok_or_else(|| format!("no load balancer has the DNS name {dns_name}"))?;
        match delivery? {
            Delivery::Task(task, port) => {
                let path = matches!(scheme, Scheme::Http | Scheme::Https).then_some(visit.path);
                region.ecs.served_by(task, port, path).map(Step::Done)
            }
            Delivery::Redirect(location) => Ok(Step::Redirect(location)),
        }
    }
}

fn parse(url: &str) -> Result<Uri, String> {
    url.parse().map_err(|_| not_a_url(url))
}

fn not_a_url(text: impl std::fmt::Display) -> String {
    format!("{text} is not an http:// or https:// URL, nor a tcp:// or udp:// one with a port")
}
