//! Cloud Map names and Service Connect, in the stack's one namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::servicediscovery::RecordType;
use ecsmith_aws::{Structure, ecs};
use ecsmith_ecs::json::without_empty;
use ecsmith_ecs::names::dns_label;
use ecsmith_ecs::text;
use ecsmith_engine::Link;
use ecsmith_kinds::Origin;
use ecsmith_kinds::discovery::existing::{Namespace as ExistingNamespace, Registry as ExistingRegistry};
use ecsmith_kinds::discovery::{Namespace, Registry};
use ecsmith_kinds::ecs::connect::{Connect, Endpoint, Tls, app_protocol};
use ecsmith_kinds::ecs::service_settings::Registration;
use ecsmith_kinds::network::MAIN;
use ecsmith_kinds::paths::service_path;
use ecsmith_kinds::records::Memo;
use ecsmith_manifest::{Backend, Discovery, KeyPath, Peer, PortRef, Protocol, ServiceConnect};
use ecsmith_rollout::steps::deployment_of;

use super::blueprint::{Blueprint, Source};
use super::task_roles::Holder;
use super::{Lowering, seconds};

use ecsmith_manifest as manifest;

/// Short, since a task's address changes with every release.
const TTL: Duration = Duration::from_secs(10);
const TLS_POLICY: &str =
    "service-role/AmazonECSInfrastructureRolePolicyForServiceConnectTransportLayerSecurity";

impl Lowering<'_> {
    pub(super) fn registration(
        &mut self,
        name: &str,
        discovery: &Discovery,
        blueprint: &Blueprint,
    ) -> Registration {
        let at = service_path(name).key("discovery");
        // Tasks on a host share its address, so only a record with a port tells them apart.
        let usual = if blueprint.has_own_interface() { RecordType::A } else { RecordType::Srv };
        let (registry, record) = match &discovery.registry {
            manifest::Registry::Existing(arn) => {
                let found = self.existing.get::<ExistingRegistry>(arn, &at.key("registry"));
                let has_ports = |found: &ecsmith_kinds::discovery::existing::Registry| {
                    found.records.contains(&RecordType::Srv)
                        || found.records.is_empty() && usual == RecordType::Srv
                };
                let is_srv = found
                    .map_or(usual == RecordType::Srv || discovery.backend != Backend::default(), has_ports);
                (Link::to(arn), if is_srv { RecordType::Srv } else { RecordType::A })
            }
            manifest::Registry::New { name: given, record, ttl } => {
                let record = match record {
                    Some(manifest::RecordType::A) => RecordType::A,
                    Some(manifest::RecordType::Srv) => RecordType::Srv,
                    None if discovery.backend != Backend::default() => RecordType::Srv,
                    None => usual.clone(),
                };
                let (namespace, memo) = self.namespace(true, &at);
                let registry = Registry {
                    name: given.clone().unwrap_or_else(|| self.name_in_namespace(name)),
                    namespace,
                    record: record.clone(),
                    ttl_seconds: seconds(ttl.unwrap_or(TTL)).into(),
                    description: self.site.registry_description(),
                    needs: vec![memo],
                };
                let origin = Origin::new(at.clone()).with("Name", &["name"]);
                self.need_dns(&at);
                (self.add(name, origin, registry), record)
            }
        };
        if record == RecordType::A {
            if usual != RecordType::A {
                self.refuse(
                    &at,
                    "outside `awsvpc`, ECS registers tasks only with SRV records",
                    "use `type: SRV`, or `network_mode: awsvpc`",
                );
            } else if discovery.backend != Backend::default() {
                self.refuse(
                    &at,
                    "an A record has no port",
                    "remove `container` and `port`, or use `type: SRV`",
                );
            }
            return Registration { registry, container: None, port: None };
        }
        let socket = blueprint.socket(&discovery.backend, Protocol::Tcp);
        let socket =
            socket.map_err(|message| self.refuse(&at, message, "an SRV record needs one: add a `port`")).ok();
        Registration {
            registry,
            port: socket.as_ref().map(|it| it.ports.0.into()),
            container: socket.map(|it| it.container),
        }
    }

    /// The proxy writes to the task's log, where the stack can let it.
    pub(super) fn proxy_logs(
        &mut self,
        holder: Holder<'_>,
        service: &manifest::Service,
        blueprint: &Blueprint,
    ) -> Option<ecs::LogConfiguration> {
        let logs = &service.service_connect.as_ref()?.logs;
        let has_own_role = matches!(holder.task.iam.execution, manifest::Role::Own(_))
            && blueprint.request.execution_role_arn.is_none();
        if *logs == Default::default() && !(blueprint.source == Source::Own && has_own_role) {
            return None;
        }
        let group = self.log_group_name(holder.name, holder.task);
        self.log_configuration(logs, &group, "service-connect", &holder.at.key("service_connect").key("logs"))
    }

    pub(super) fn connect(
        &mut self,
        holder: Holder<'_>,
        connect: &ServiceConnect,
        blueprint: &Blueprint,
        logs: Option<ecs::LogConfiguration>,
    ) -> Connect {
        let (at, mut endpoints) = (holder.at.key("service_connect"), BTreeMap::new());
        for (index, endpoint) in offered(connect, blueprint).iter().enumerate() {
            let at = at.key("endpoints").index(index);
            let (name, port) = match port_of(endpoint, blueprint) {
                Ok((Some(name), _, port)) => (name, port),
                Ok((None, _, port)) if matches!(blueprint.source, Source::Unread(_)) => {
                    (port.to_string(), port)
                }
                Ok(_) => {
                    self.refuse(
                        &at,
                        "Service Connect needs a port with a name",
                        "name it in the task definition",
                    );
                    continue;
                }
                Err(message) => {
                    self.refuse(&at, message, "add it to `ports`, or write `service_connect: client`");
                    continue;
                }
            };
            let tls = endpoint.tls.as_ref().map(|tls| Tls {
                authority: tls.authority.clone(),
                kms_key: tls.kms_key.clone(),
                role: self.service_infrastructure_role(holder, TLS_POLICY),
            });
            let lowered = Endpoint {
                // The service's own name is left for `discovery`, which shares the namespace.
                discovery_name: endpoint
                    .discovery_name
                    .clone()
                    .unwrap_or_else(|| self.name_in_namespace(&format!("{}-{port}", holder.name))),
                alias: endpoint.alias.clone().unwrap_or_else(|| self.name_in_namespace(holder.name)),
                port: endpoint.alias_port.unwrap_or(port).into(),
                ingress_port: endpoint.ingress_port.map(i32::from),
                idle_timeout_seconds: endpoint.idle_timeout.map(seconds),
                request_timeout_seconds: endpoint.request_timeout.map(seconds),
                tls,
                app_protocol: app_protocol(&blueprint.request.container_definitions, &name),
            };
            if endpoints.insert(name, lowered).is_some() {
                self.refuse(&at, "ECS takes one alias for each port", "remove one of this port's endpoints");
            }
        }
        Connect {
            namespace: self.namespace(false, &at).0,
            endpoints,
            logs: logs.and_then(|logs| without_empty(logs.to_json())),
        }
    }

    /// A task knows only the names that existed when its deployment began. So a service follows those
    /// that offer names: all of them if it offers none, and otherwise those that let it in.
    pub(super) fn order_service_connect(&mut self) {
        let offering = self
            .desired
            .ecs
            .services
            .iter()
            .filter(|it| it.settings.service_connect.as_ref().is_some_and(|it| !it.endpoints.is_empty()));
        let servers: Vec<_> = offering.map(|wanted| wanted.name.clone()).collect();
        let mut follows: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for client in self.desired.ecs.services.iter_mut().filter(|it| it.settings.service_connect.is_some())
        {
            let own = servers.iter().find(|server| **server == client.name);
            let peer = Peer::Service(client.name.clone());
            for server in servers.iter().filter(|server| **server != client.name) {
                if let Some(own) = own {
                    let mut rules =
                        self.manifest.services.get(server).into_iter().flat_map(|server| &server.allow);
                    if !rules.any(|rule| rule.peer == peer) || leads_to(&follows, server, own) {
                        continue;
                    }
                    follows.entry(own).or_default().push(server);
                }
                client.settings.context.calls.push(deployment_of(server));
            }
        }
    }

    /// One that has a name is made though no service uses it, since other stacks' services may.
    pub(super) fn named_namespace(&mut self) {
        if matches!(self.manifest.namespace, manifest::Namespace::New(Some(_))) {
            self.namespace(false, &KeyPath::root());
        }
    }

    /// Returns the namespace, and the record that leads back to it.
    fn namespace(&mut self, needs_dns: bool, user: &KeyPath) -> (Link, Link) {
        let at = KeyPath::root().key("namespace");
        match &self.manifest.namespace {
            manifest::Namespace::New(name) => {
                let memo = self.remember(Memo::CloudMap { namespace: None });
                let name = name.clone().unwrap_or_else(|| self.site.namespace_name());
                let namespace = Namespace { name, vpc: self.vpc(), needs: vec![memo.clone(), self.vpc()] };
                (self.add(MAIN, Origin::new(at), namespace), memo)
            }
            manifest::Namespace::Existing(id) => {
                let found = self.existing.get::<ExistingNamespace>(id, &at.key("existing"));
                if found.is_some_and(|found| found.namesakes > 1) {
                    self.refuse(
                        &at.key("existing"),
                        "several namespaces have this name",
                        "give its id instead",
                    );
                } else if needs_dns && found.is_some_and(|found| !found.has_dns) {
                    self.refuse(
                        user,
                        "the namespace has no DNS",
                        "use `service_connect`, or a DNS namespace",
                    );
                }
                let arn = found.map_or(id, |found| &found.arn).clone();
                self.desired.borrowed.insert(arn.clone());
                (Link::to(&arn), self.remember(Memo::CloudMap { namespace: Some(arn) }))
            }
        }
    }

    /// Other stacks may share an existing namespace.
    fn name_in_namespace(&self, name: &str) -> String {
        match self.manifest.namespace {
            manifest::Namespace::New(_) => dns_label(name),
            manifest::Namespace::Existing(_) => dns_label(&format!("{}-{name}", self.site.owner.stack)),
        }
    }
}

/// Service Connect refers to ports by name, so those that it offers get one.
pub(super) fn name_ports(connect: &ServiceConnect, blueprint: &mut Blueprint) {
    if blueprint.source != Source::Own {
        return;
    }
    for endpoint in offered(connect, blueprint) {
        let Ok((None, container, port)) = port_of(&endpoint, blueprint) else { continue };
        let containers = blueprint
            .request
            .container_definitions
            .to_mut()
            .iter_mut()
            .filter(|it| text(&it.name) == container);
        let mut mappings = containers.flat_map(|it| it.port_mappings.to_mut());
        if let Some(mapping) = mappings.find(|it| {
            it.container_port == Some(port.into()) && it.protocol != Some(ecs::TransportProtocol::Udp)
        }) {
            mapping.name = Some(format!("port-{port}"));
        }
    }
}

fn offered(connect: &ServiceConnect, blueprint: &Blueprint) -> Vec<manifest::Endpoint> {
    let has_port = blueprint
        .socket(&Backend::default(), Protocol::Tcp)
        .is_ok_and(|socket| socket.protocol == Protocol::Tcp);
    connect.endpoints.clone().unwrap_or_else(|| Vec::from_iter(has_port.then(manifest::Endpoint::default)))
}

/// The port's name if it has one, its container and its number.
fn port_of(
    endpoint: &manifest::Endpoint,
    blueprint: &Blueprint,
) -> Result<(Option<String>, String, u16), String> {
    let containers = blueprint.request.container_definitions.iter();
    let mut mappings =
        containers.flat_map(|it| it.port_mappings.iter().map(move |mapping| (text(&it.name), mapping)));
    let port = match &endpoint.port {
        Some(PortRef::Name(name)) if matches!(blueprint.source, Source::Unread(_)) => {
            return Ok((Some(name.clone()), String::new(), 80));
        }
        Some(PortRef::Name(name)) => {
            let found = mappings.find(|(_, mapping)| text(&mapping.name) == name);
            let found = found.and_then(|(container, mapping)| {
                Some((container, u16::try_from(mapping.container_port?).ok()?))
            });
            return found
                .map(|(container, port)| (Some(name.clone()), container.to_owned(), port))
                .ok_or_else(|| format!("no port is named `{name}`"));
        }
        Some(PortRef::Number(port)) => Some(*port),
        None => None,
    };
    let socket = blueprint.socket(&Backend { container: None, port }, Protocol::Tcp)?;
    if socket.protocol == Protocol::Udp {
        return Err("Service Connect carries only TCP".to_owned());
    }
    let is_it = |(container, mapping): &(&str, &ecs::PortMapping)| {
        *container == socket.container && mapping.container_port == Some(socket.ports.0.into())
    };
    Ok((
        mappings.filter(is_it).find_map(|(_, mapping)| mapping.name.clone()),
        socket.container,
        socket.ports.0,
    ))
}

/// Whether one server follows another, directly or not.
fn leads_to(follows: &BTreeMap<&str, Vec<&str>>, from: &str, to: &str) -> bool {
    let (mut unvisited, mut seen) = (vec![from], BTreeSet::new());
    while let Some(server) = unvisited.pop() {
        if seen.insert(server) {
            unvisited.extend(follows.get(server).into_iter().flatten());
        }
    }
    seen.contains(to)
}
