//! `services.NAME.nlb`.

use super::balancer::{self, Choice};
use super::targets;
use crate::shape::Shape;
use crate::shape::scalar::{boolean, choice, port_number};
use crate::shape::table::Table;
use crate::{BalancerKind, Names, Nlb, NlbProtocol, Targets};

#[derive(Default)]
struct Draft {
    choice: Choice,
    listen: Option<u16>,
    protocol: Option<NlbProtocol>,
    names: Names,
    stickiness: bool,
    targets: Targets,
}

pub fn listeners() -> Shape<Vec<Nlb>> {
    targets::routes(
        listener,
        |Draft { choice, listen, protocol, names, stickiness, targets }, place, reader| {
            let balancer = choice.resolve(BalancerKind::Network, place, reader)?;
            Some(Nlb { at: place.path.clone(), balancer, listen, protocol, names, stickiness, targets })
        },
    )
}

fn listener() -> Shape<Draft> {
    use NlbProtocol::{Tcp, TcpUdp, Tls, Udp};
    let mut keys = Table::<Draft>::new();
    keys.add("listen", port_number(443), |draft, port| draft.listen = Some(port))
        .doc("The balancer's port, which is this service's alone. Left out, the container's.")
        .elsewhere_called(&["listener_port", "published"])
        .vital();
    let protocol = choice(&[("tcp", Tcp), ("udp", Udp), ("tcp_udp", TcpUdp), ("tls", Tls)]);
    keys.add("protocol", protocol, |draft, protocol| draft.protocol = Some(protocol))
        .doc("The listener's protocol. Left out, `tls` with a certificate, and otherwise that of the container's port.")
        .vital();
    keys.inline(Choice::keys(), |draft| &mut draft.choice);
    keys.inline(balancer::names(), |draft| &mut draft.names);
    keys.add("stickiness", boolean(), |draft, is_on| draft.stickiness = is_on)
        .doc("Sends a client's connections to the same task, by its address.")
        .default(false)
        .elsewhere_called(&["sticky"]);
    keys.inline(targets::keys(BalancerKind::Network), |draft| &mut draft.targets);
    keys.shape()
}
