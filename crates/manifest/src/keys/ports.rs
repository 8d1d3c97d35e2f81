//! A container's `port` and `ports`.

use serde_json::json;

use crate::shape::collections::list;
use crate::shape::scalar::{Refusal, choice, digits, matching, name, port_number, scalar, word_of};
use crate::shape::table::Table;
use crate::shape::{Shape, is_list, is_map};
use crate::{Container, Port, Protocol};

const RANGE_PATTERN: &str = r"[0-9]+(?:\s*-\s*[0-9]+)?";

pub fn keys() -> Table<Container> {
    let mut keys = Table::<Container>::new();
    let one = short().map(|(port, _)| port);
    let one = one.unless(|node| is_list(node) || is_map(node), "is one port", "write a list under `ports`");
    keys.add("port", one, |container, port| container.ports.push(port))
        .doc("The port that the container listens on: `8080`, `53/udp` or a range like `8000-8010`.")
        .elsewhere_called(&["container_port"])
        .vital();
    keys.add("ports", list(item()), |container, ports| container.ports.extend(ports))
        .doc("More ports, after any `port`. Routes go to the first one unless they name another.")
        .elsewhere_called(&["expose", "port_mappings"])
        .vital();
    keys
}

#[derive(Default)]
struct Draft {
    port: Port,
    /// What follows a `/` in `port`.
    suffix: Option<Protocol>,
    protocol: Option<Protocol>,
}

fn item() -> Shape<Port> {
    let mut keys = Table::<Draft>::new();
    keys.shorthand_for("port");
    keys.add("port", short(), |draft, port| (draft.port, draft.suffix) = port)
        .doc("The container's port, or a range.")
        .required("8080")
        .elsewhere_called(&["container_port", "container_port_range", "target"]);
    keys.add("protocol", choice(&[("tcp", Protocol::Tcp), ("udp", Protocol::Udp)]), |draft, protocol| {
        draft.protocol = Some(protocol)
    })
    .doc("The port's protocol.")
    .default("tcp")
    .vital();
    keys.add("name", name(), |draft, name| draft.port.name = Some(name))
        .doc("A name by which `service_connect` can refer to the port.")
        .elsewhere_called(&["port_name"])
        .vital();
    keys.add("app_protocol", word_of(&["http", "http2", "grpc"]), |draft, protocol| {
        draft.port.app_protocol = Some(protocol)
    })
    .doc("What Service Connect's proxy speaks on the port. Left out, plain TCP.");
    keys.add("host_port", port_number(8080), |draft, port| draft.port.host_port = Some(port))
        .doc("In `bridge` mode, a fixed port on the host. Left out, a free one is chosen.")
        .elsewhere_called(&["published"]);
    keys.shape().then(|Draft { port, suffix, protocol }, place, reader| match (suffix, protocol) {
        (Some(suffix), Some(protocol)) if suffix != protocol => {
            reader.refuse(&place.child("protocol"), "differs from the one in `port`", "keep one of them")
        }
        _ => Some(Port { protocol: protocol.unwrap_or(port.protocol), ..port }),
    })
}

fn schema(pattern: &str) -> Vec<serde_json::Value> {
    let mut schema = matching(&["integer"], pattern);
    schema["minimum"] = json!(1);
    schema["maximum"] = json!(u16::MAX);
    vec![schema]
}

/// A port in one scalar, and its protocol if that is written.
fn short() -> Shape<(Port, Option<Protocol>)> {
    let schemas = schema(&format!(r"{RANGE_PATTERN}(?:\s*/(?:[tT][cC][pP]|[uU][dD][pP]))?"));
    let fix = "write it like `8080`, `53/udp` or `8000-8010`";
    scalar("a port from 1 to 65535, or a range", fix, schemas, |text| {
        if text.contains(':') {
            let fix = "keep the number after the colon, and add `http` to reach it from a load balancer";
            return Err(Refusal::Because("is the container's port alone, not a mapping", fix.into()));
        }
        let text = text.trim().to_ascii_lowercase();
        let (numbers, protocol) = match text.split_once('/') {
            None => (text.as_str(), None),
            Some((numbers, "tcp")) => (numbers, Some(Protocol::Tcp)),
            Some((numbers, "udp")) => (numbers, Some(Protocol::Udp)),
            Some(_) => return Err(Refusal::Unexpected),
        };
        match parse_range(numbers)? {
            (0, _) => Err(Refusal::Unexpected),
            (first, last) => Ok((
                Port { first, last, protocol: protocol.unwrap_or_default(), ..Port::default() },
                protocol,
            )),
        }
    })
}

/// The first port and the last, as a security group takes them.
pub fn range() -> Shape<(u16, u16)> {
    let fix = "write it like `22` or `8000-8100`";
    scalar("a port from 1 to 65535, or a range", fix, schema(RANGE_PATTERN), parse_range)
}

fn parse_range(text: &str) -> Result<(u16, u16), Refusal> {
    let port = |text: &str| u16::try_from(digits(text.trim())?).ok();
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match port(first).zip(port(last)) {
        None | Some((0, 0)) => Err(Refusal::Unexpected),
        Some((first, last)) if first > last => {
            Err(Refusal::Because("ends before it starts", format!("write `{last}-{first}`")))
        }
        Some(ports) => Ok(ports),
    }
}
