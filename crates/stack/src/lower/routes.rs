//! The ways in which a service gets traffic from balancers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::elbv2::{ProtocolEnum, TargetTypeEnum};
use ecsmith_ecs::BalancerType;
use ecsmith_ecs::balancing::conditions::header_field;
use ecsmith_ecs::balancing::{Action, Conditions, HEADER, HOST, PATH};
use ecsmith_ecs::network::Peer;
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::balancing::existing::{ClassicBalancer, TargetGroup};
use ecsmith_kinds::balancing::{Listener, ListenerRule, listener};
use ecsmith_kinds::ecs::{Behind, Shift, Target};
use ecsmith_kinds::paths::service_path;
use ecsmith_manifest::{
    Backend, Controller, ExistingTarget, Http, HttpProtocol, Ignored, KeyPath, Nlb, NlbProtocol, Protocol,
    TargetId,
};

use super::balancer::{Entrance, HTTP_PORT};
use super::blueprint::{Blueprint, Socket};
use super::endpoints::HTTPS_PORT;
use super::groups::on_ports;
use super::pair::{Pair, shifts};
use super::target_group::{Backing, Speech};
use super::task_roles::Holder;
use super::{Lowering, int};

use ecsmith_manifest as manifest;

const GRACE: Duration = Duration::from_secs(60);
/// More than any balancer could take. It bounds the work on a manifest of many hosts and paths.
const MOST_ROUTES: usize = 1000;

/// What a service needs to know about its places on balancers.
#[derive(Default)]
pub(super) struct Front {
    pub targets: BTreeSet<Target>,
    /// What must be in place before tasks are registered as targets.
    pub needs: Vec<Link>,
    pub grace: Option<Duration>,
    /// The first balancer and target group whose requests can be counted.
    pub counted: Option<(Link, Link)>,
    pub pairs: Vec<Pair>,
    pub routes: Vec<OwnRoute>,
}

/// A route whose target groups the stack makes.
pub(super) struct OwnRoute {
    pub balancer: Link,
    /// Only for HTTP.
    pub listener: Option<Link>,
    /// The name of its first group.
    pub group: String,
    /// Empty unless releases shift traffic.
    pub pair: Vec<Link>,
}

impl Front {
    pub fn has_classic(&self) -> bool {
        self.targets.iter().any(|target| target.group().is_none())
    }

    fn add(&mut self, behind: Behind, shift: Option<Shift>, socket: &Socket, grace: Option<Duration>) {
        let grace = grace.unwrap_or(GRACE);
        self.targets.insert(Target {
            behind,
            container: socket.container.clone(),
            port: socket.ports.0.into(),
            shift,
        });
        self.grace = self.grace.max(Some(grace));
    }
}

/// The service that routes lead to.
#[derive(Clone, Copy)]
struct Served<'s> {
    name: &'s str,
    holder: Holder<'s>,
    deploy: &'s manifest::Deploy,
    blueprint: &'s Blueprint,
    groups: &'s [Link],
    /// Whether another tool moves its traffic between target groups.
    is_steered: bool,
}

impl Lowering<'_> {
    pub(super) fn front(
        &mut self,
        holder: Holder<'_>,
        service: &manifest::Service,
        blueprint: &Blueprint,
        groups: &[Link],
    ) -> Front {
        let name = holder.name;
        let served = Served {
            name,
            holder,
            deploy: &service.deploy,
            blueprint,
            groups,
            is_steered: service.ignore.contains(&Ignored::LoadBalancers),
        };
        let (mut front, mut on_balancer) = (Front::default(), BTreeMap::new());
        for http in &service.http {
            // A target group serves one balancer for life, so the balancer is part of its key.
            let nth = on_balancer.entry(&http.balancer).and_modify(|nth| *nth += 1).or_insert(1);
            let suffix = if *nth == 1 { String::new() } else { format!("@{nth}") };
            self.http(&format!("{}.{name}{suffix}", http.balancer), http, served, &mut front);
        }
        for nlb in &service.nlb {
            self.nlb(nlb, served, &mut front);
        }
        for (index, target) in service.target_groups.iter().enumerate() {
            self.existing_target(
                target,
                served,
                &service_path(name).key("target_groups").index(index),
                &mut front,
            );
        }
        let is_closed = service.allow.is_empty()
            && service.task.security_groups.is_empty()
            && blueprint.has_own_interface();
        if !service.target_groups.is_empty() && is_closed {
            let message = "the tasks' security group is closed, so this group's balancer cannot reach them";
            self.warn(
                &service_path(name).key("target_groups"),
                message,
                "add `allow: [{from: THE_BALANCERS_SECURITY_GROUP}]`",
            );
        }
        front
    }

    fn http(&mut self, name: &str, http: &Http, served: Served<'_>, front: &mut Front) -> Option<()> {
        self.has_room_for_routes(http).then_some(())?;
        let socket = self.socket(&http.targets.backend, Protocol::Tcp, served, &http.at)?;
        let entrance = self.entrance(&http.balancer, &http.names, served.name, &http.at)?;
        if socket.protocol == Protocol::Udp {
            self.refuse(
                &http.at,
                "HTTP needs a TCP port, and this one is UDP",
                "give the route a `port` that is TCP, or use `nlb`",
            );
        }
        if matches!(http.protocol, HttpProtocol::Http2 | HttpProtocol::Grpc)
            && entrance.is_secure == Some(false)
        {
            self.refuse(
                &http.at.key("protocol"),
                "a balancer takes HTTP/2 and gRPC only over HTTPS",
                "add a `domain` or a `certificate`",
            );
        }
        let speech = Speech::Http(http.protocol, http.stickiness.as_ref());
        let backing = Backing {
            name,
            service: served.name,
            balancer: &http.balancer,
            speech,
            targets: &http.targets,
            at: &http.at,
        };
        let backed = self.target_group(&backing, served.blueprint);
        front.needs.extend(self.let_in(
            &entrance,
            [&socket].into_iter().chain(&backed.checked),
            served,
            &http.at,
        ));
        let mut pair = shifts(served.deploy).then(|| self.pair(&backing, served.blueprint, &backed.group));
        let action =
            pair.as_ref().map_or(Action::Forward(backed.group.clone()), |pair| pair.action(served.deploy));
        let (listener, forwards) = self.rules(name, http, &entrance, &action, served);
        front.needs.extend(forwards.clone());
        front.routes.push(OwnRoute {
            balancer: entrance.balancer.clone(),
            listener: Some(listener.clone()),
            group: name.to_owned(),
            pair: pair.iter().flat_map(|it| it.groups.clone()).collect(),
        });
        let shift = pair.take().map(|pair| {
            let pair = Pair { listeners: vec![listener], rules: forwards, ..pair };
            let protocol =
                if entrance.is_secure == Some(true) { ProtocolEnum::Https } else { ProtocolEnum::Http };
            self.shift(served.holder, served.deploy, pair, (&backing, protocol), front)
        });
        front.needs.extend(entrance.needs.into_iter().chain([backed.group.clone()]));
        front.counted.get_or_insert((entrance.balancer, backed.group.clone()));
        front.add(Behind::Group(backed.group), shift, &socket, http.targets.grace);
        Some(())
    }

    /// A rule for each host and path, so that each can take its own place in the order. But a release
    /// moves only one rule, so a pair's has them all. Returns the listener, and the rules that forward.
    fn rules(
        &mut self,
        name: &str,
        http: &Http,
        entrance: &Entrance,
        action: &Action,
        served: Served<'_>,
    ) -> (Link, Vec<Link>) {
        let on_port = |port: u16| Listener::link(listener::name(&http.balancer, port.into()));
        let has_two_listeners = entrance.listener.is_none() && entrance.is_secure == Some(true);
        let port = if has_two_listeners { HTTPS_PORT } else { HTTP_PORT };
        let listener = entrance.listener.clone().map_or(on_port(port), Link::to);
        // All accounts of CodeDeploy agree that it moves a listener's default action.
        let is_default = served.deploy.controller == Controller::CodeDeploy
            && entrance.listener.is_none()
            && self.is_only_catch_all(http);
        if is_default {
            self.wiring.entry(http.balancer.clone()).or_default().default = Some((port, action.clone()));
        }
        let (mut forwards, routes) = (Vec::new(), routes(http));
        for (index, (conditions, origin)) in
            (if shifts(served.deploy) { as_one(routes) } else { routes }).into_iter().enumerate()
        {
            let name = if index == 0 { name.to_owned() } else { format!("{name}.{}", index + 1) };
            let rule = |listener: Link, action| {
                let mut rule = ListenerRule::new(listener, conditions.clone(), action);
                if let Some(priority) = http.priority.map(|first| int(first).saturating_add(int(index))) {
                    rule.band = priority..=priority;
                }
                ListenerRule {
                    is_public: entrance.is_public,
                    needs: entrance.record.iter().cloned().collect(),
                    ..rule
                }
            };
            let forward_name = if has_two_listeners { format!("{name}.https") } else { name.clone() };
            let forward = ListenerRule {
                keeps_its_action: served.is_steered,
                ..rule(listener.clone(), action.clone())
            };
            let forward = (!is_default).then(|| self.add(&forward_name, origin.clone(), forward));
            let mut rules = Vec::from_iter(forward.clone());
            if has_two_listeners && !self.is_all_https(&http.balancer) {
                let redirect = ListenerRule {
                    needs: rules.clone(),
                    ..rule(on_port(HTTP_PORT), Action::RedirectToHttps)
                };
                rules.push(self.add(&name, origin, redirect));
            }
            self.wiring.entry(http.balancer.clone()).or_default().rules.extend(rules);
            forwards.extend(forward);
        }
        (listener, forwards)
    }

    fn is_only_catch_all(&self, http: &Http) -> bool {
        let is_catch_all = |it: &&Http| {
            it.balancer == http.balancer
                && it.paths == ["/*"]
                && it.hosts.is_empty()
                && it.names.domains.is_empty()
                && it.headers.is_empty()
        };
        is_catch_all(&http)
            && http.priority.is_none()
            && self.manifest.services.values().flat_map(|service| &service.http).filter(is_catch_all).count()
                == 1
    }

    fn nlb(&mut self, nlb: &Nlb, served: Served<'_>, front: &mut Front) -> Option<()> {
        let prefers = match nlb.protocol {
            Some(NlbProtocol::Udp) => Some(Protocol::Udp),
            Some(NlbProtocol::Tcp | NlbProtocol::Tls) => Some(Protocol::Tcp),
            None if !nlb.names.certificates.is_empty() => Some(Protocol::Tcp),
            Some(NlbProtocol::TcpUdp) | None => None,
        };
        let socket = self.socket(&nlb.targets.backend, prefers, served, &nlb.at)?;
        let protocol = nlb.protocol.unwrap_or(match socket.protocol {
            Protocol::Tcp if nlb.names.is_empty() => NlbProtocol::Tcp,
            Protocol::Tcp => NlbProtocol::Tls,
            Protocol::Udp => NlbProtocol::Udp,
        });
        let (wire, transports) = match protocol {
            NlbProtocol::Tcp => (ProtocolEnum::Tcp, vec![Protocol::Tcp]),
            NlbProtocol::Tls => (ProtocolEnum::Tls, vec![Protocol::Tcp]),
            NlbProtocol::Udp => (ProtocolEnum::Udp, vec![Protocol::Udp]),
            NlbProtocol::TcpUdp => (ProtocolEnum::TcpUdp, vec![Protocol::Tcp, Protocol::Udp]),
        };
        if !transports.contains(&socket.protocol) {
            self.refuse(
                &nlb.at.key("protocol"),
                "the container's port has another protocol",
                "write a UDP port like `53/udp`, or change `protocol`",
            );
        }
        if protocol == NlbProtocol::Tls && nlb.stickiness {
            self.refuse(
                &nlb.at.key("stickiness"),
                "a TLS listener cannot keep a client with one task",
                "remove it, or end TLS in the container with `protocol: tcp`",
            );
        }
        // Docker forwards each protocol by a mapping of its own, and the balancer knows one port of the host.
        let is_mapped = |transport: &Protocol| {
            served
                .blueprint
                .sockets()
                .iter()
                .any(|it| it.protocol == *transport && it.reached_on == socket.reached_on)
        };
        let is_fixed = socket.reached_on.0 == socket.reached_on.1;
        if transports.len() > 1
            && served.blueprint.is_bridged()
            && !(is_fixed && transports.iter().all(is_mapped))
        {
            self.refuse(
                &nlb.at.key("protocol"),
                "in `bridge` mode, only one of TCP and UDP would reach the container",
                "use `network_mode: host` or `awsvpc`, or list the port for each protocol with one `host_port`",
            );
        }
        let port = nlb.listen.unwrap_or(socket.ports.0);
        let name = format!("{}.{}@{port}", nlb.balancer, served.name);
        let speech = Speech::Nlb(protocol, nlb.stickiness);
        let backing = Backing {
            name: &name,
            service: served.name,
            balancer: &nlb.balancer,
            speech,
            targets: &nlb.targets,
            at: &nlb.at,
        };
        let backed = self.target_group(&backing, served.blueprint);
        let pair = shifts(served.deploy).then(|| self.pair(&backing, served.blueprint, &backed.group));
        let action =
            pair.as_ref().map_or(Action::Forward(backed.group.clone()), |pair| pair.action(served.deploy));
        let (entrance, listener) =
            self.nlb_listener(nlb, served.name, (wire.clone(), port), action, served.is_steered)?;
        let shift = pair.map(|pair| {
            let pair = Pair { listeners: vec![listener.clone()], rules: vec![listener.clone()], ..pair };
            self.shift(served.holder, served.deploy, pair, (&backing, wire), front)
        });

        front.routes.push(OwnRoute {
            balancer: entrance.balancer.clone(),
            listener: None,
            group: name.clone(),
            pair: Vec::new(),
        });
        let ports = transports.iter().map(|transport| (*transport, (port, port)));
        self.wiring.entry(nlb.balancer.clone()).or_default().ports.extend(ports);
        let sockets: Vec<_> =
            transports.iter().map(|transport| Socket { protocol: *transport, ..socket.clone() }).collect();
        front.needs.extend(self.let_in(&entrance, sockets.iter().chain(&backed.checked), served, &nlb.at));
        front.needs.extend(entrance.needs.into_iter().chain([backed.group.clone(), listener]));
        front.add(Behind::Group(backed.group), shift, &socket, nlb.targets.grace);
        Some(())
    }

    fn existing_target(
        &mut self,
        target: &ExistingTarget,
        served: Served<'_>,
        at: &KeyPath,
        front: &mut Front,
    ) -> Option<()> {
        let (behind, found) = match &target.target {
            TargetId::Group(arn) => {
                (Behind::Group(Link::to(arn)), self.existing.get::<TargetGroup>(arn, &at.key("arn")))
            }
            TargetId::Classic(name) => {
                self.existing.get::<ClassicBalancer>(name, &at.key("classic"));
                (Behind::Classic(name.clone()), None)
            }
        };
        let is_udp = found.is_some_and(|found| found.0.protocol == Some(ProtocolEnum::Udp));
        let socket =
            self.socket(&target.backend, if is_udp { Protocol::Udp } else { Protocol::Tcp }, served, at)?;
        if let (Some(found), Behind::Group(group)) = (found.map(|found| &found.0), &behind) {
            let (needed, mode) = if served.blueprint.has_own_interface() {
                (TargetTypeEnum::Ip, "in")
            } else {
                (TargetTypeEnum::Instance, "outside")
            };
            if found.target_type.as_ref().is_some_and(|kind| *kind != needed) {
                self.refuse(
                    at,
                    format!("a task {mode} `awsvpc` needs a target group of the type `{needed}`"),
                    "use such a group, or another `network_mode`",
                );
            }
            if served.blueprint.has_own_interface()
                && found.vpc_id.clone().is_some_and(|vpc| Link::to(vpc) != self.vpc())
            {
                self.refuse(
                    at,
                    "this target group is in another VPC than the tasks",
                    "set `network.vpc` to the group's",
                );
            }
            match found.load_balancer_arns.first() {
                Some(balancer) if BalancerType::Application.is(balancer) => {
                    front.counted.get_or_insert((Link::to(balancer), group.clone()));
                }
                Some(_) => {}
                // CodeDeploy may take the idle one of a pair off its listener.
                None if target.alternate.is_some() => {}
                None => self.refuse(
                    at,
                    "no listener or rule forwards to this target group, so ECS refuses it",
                    "attach it to its balancer first",
                ),
            }
        }
        let shift = self.existing_shift(served.holder, target, at);
        front.add(behind, shift, &socket, target.grace);
        Some(())
    }

    fn socket(
        &mut self,
        backend: &Backend,
        prefers: impl Into<Option<Protocol>>,
        served: Served<'_>,
        at: &KeyPath,
    ) -> Option<Socket> {
        let at = if backend.port.is_some() { at.key("port") } else { at.clone() };
        served
            .blueprint
            .socket(backend, prefers)
            .map_err(|message| self.refuse(&at, message, "add it to that container's `port` or `ports`"))
            .ok()
    }

    /// Opens the tasks' groups to the balancer's, and returns what has to be ready for that.
    fn let_in<'s>(
        &mut self,
        entrance: &Entrance,
        sockets: impl Iterator<Item = &'s Socket>,
        served: Served<'_>,
        at: &KeyPath,
    ) -> Vec<Link> {
        if served.groups.is_empty() && !served.blueprint.has_own_interface() && self.is_cluster_shared() {
            let message = "ecsmith does not know the hosts' security group, so it cannot let the balancer in";
            self.warn(
                at,
                message,
                "give the pool's `security_group`, or see to it that the hosts admit the balancer",
            );
        }
        let mut needs = Vec::new();
        for socket in sockets {
            let groups = self.with_room_for(served.groups, entrance.groups.len(), at);
            for (group, balancer) in
                groups.iter().flat_map(|group| entrance.groups.iter().map(move |it| (group, it)))
            {
                needs.push(self.admit(group, on_ports(socket.reached(), Peer::Group(balancer.clone())), at));
            }
        }
        needs
    }
}

/// Each host with each path.
fn routes(http: &Http) -> Vec<(Conditions, Origin)> {
    let named = |key: &'static str, names: &[String]| -> Vec<_> {
        names
            .iter()
            .enumerate()
            .map(|(index, name)| Some((name.to_lowercase(), http.at.key(key).index(index))))
            .collect()
    };
    let mut hosts = named("host", &http.hosts);
    let is_new = |domain: &Option<(String, KeyPath)>| {
        !domain
            .as_ref()
            .is_some_and(|(name, _)| http.hosts.iter().any(|host| host.eq_ignore_ascii_case(name)))
    };
    hosts.extend(named("domain", &http.names.domains).into_iter().filter(is_new));
    if hosts.is_empty() {
        hosts.push(None);
    }
    let routes = hosts.iter().flat_map(|host| http.paths.iter().enumerate().map(move |path| (host, path)));
    let routes = routes.take(MOST_ROUTES).map(|(host, (index, path))| {
        let headers =
            http.headers.iter().map(|(name, values)| (header_field(name), values.iter().cloned().collect()));
        let mut conditions: BTreeMap<_, BTreeSet<_>> =
            headers.chain([(PATH.to_owned(), [path.clone()].into())]).collect();
        let origin = Origin::new(http.at.clone()).with(HEADER, &["headers"]).with("Priority", &["priority"]);
        let mut origin = origin.with_path(PATH, http.at.key("path").index(index));
        if let Some((host, at)) = host {
            conditions.insert(HOST.to_owned(), [host.clone()].into());
            origin = origin.with_path(HOST, at.clone());
        }
        (Conditions(conditions), origin)
    });
    routes.collect()
}

fn as_one(routes: Vec<(Conditions, Origin)>) -> Vec<(Conditions, Origin)> {
    let one = routes.into_iter().reduce(|(mut all, origin), (more, _)| {
        more.0.into_iter().for_each(|(field, values)| all.0.entry(field).or_default().extend(values));
        (all, origin)
    });
    Vec::from_iter(one)
}
