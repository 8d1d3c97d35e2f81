//! What a container may do on its host: `linux`, `ulimits`, `read_only` and `privileged`.

use serde_json::json;

use crate::shape::collections::{Names, distinct, map, one_or_more, text_map};
use crate::shape::scalar::{LARGEST, Refusal, any_scalar, boolean, integer, matching, scalar};
use crate::shape::table::Table;
use crate::shape::{Shape, units};
use crate::{Container, Linux};

pub fn keys() -> Table<Container> {
    let mut keys = Table::<Container>::new();
    keys.add("ulimits", map(Names::identifiers(), ulimit(), "nofile: 65536"), |container, limits| {
        container.ulimits = limits
    })
    .doc("Resource limits by name, such as `nofile`: one number for both, or `soft` and `hard`.");
    keys.add("read_only", boolean(), |container, is_on| container.read_only = is_on)
        .doc("Makes the root file system read-only.")
        .default(false)
        .elsewhere_called(&["readonly_root_filesystem", "readonly_fs"]);
    keys.add("privileged", boolean(), |container, is_on| container.privileged = is_on)
        .doc("Gives the container root's rights on its host. Not on Fargate.")
        .default(false);
    keys.add("linux", linux(), |container, linux| container.linux = linux)
        .doc("Settings of the Linux kernel for the container.")
        .elsewhere_called(&["linux_parameters"]);
    keys
}

fn linux() -> Shape<Linux> {
    let mut keys = Table::<Linux>::new();
    keys.add("init", boolean(), |linux, is_on| linux.init = is_on)
        .doc("Runs an init process, which passes signals on and reaps orphans.")
        .default(false)
        .elsewhere_called(&["init_process_enabled"]);
    keys.add("cap_add", distinct(one_or_more(capability)), |linux, names| linux.cap_add = names)
        .doc("Capabilities to add. Fargate allows only `SYS_PTRACE`.")
        .elsewhere_called(&["capabilities"]);
    keys.add("cap_drop", distinct(one_or_more(capability)), |linux, names| linux.cap_drop = names)
        .doc("Capabilities to drop, or `ALL`.");
    keys.add("shared_memory", units::memory(), |linux, size| linux.shared_memory = Some(size))
        .doc("The size of `/dev/shm`.")
        .elsewhere_called(&["shm_size", "shared_memory_size"]);
    keys.add("tmpfs", map(paths(), units::memory(), "/run: 64MiB"), |linux, sizes| linux.tmpfs = sizes)
        .doc("File systems in memory: each path with its size.");
    keys.add("devices", one_or_more(device), |linux, devices| linux.devices = devices)
        .doc("Devices of the host to expose: `/dev/fuse`, or `HOST_PATH:CONTAINER_PATH`.");
    keys.add("max_swap", units::memory_or_zero(), |linux, size| linux.max_swap = Some(size))
        .doc("The most swap that the container may use. `0` turns swap off.")
        .vital()
        .elsewhere_called(&["memswap_limit"]);
    keys.add("swappiness", integer(0..=LARGEST, 60), |linux, level| linux.swappiness = Some(level))
        .doc("How readily memory is swapped, from 0 to 100.")
        .elsewhere_called(&["mem_swappiness"]);
    keys.add("sysctls", text_map("net.core.somaxconn: 1024").concealed(), |linux, values| {
        linux.sysctls = values
    })
    .doc("Kernel parameters, by name.")
    .elsewhere_called(&["system_controls"]);
    keys.shape()
}

fn ulimit() -> Shape<(u32, u32)> {
    let limit = || {
        integer(0..=LARGEST, 65536).unless(
            |node| matches!(node.as_text(), Some("-1" | "unlimited")),
            "cannot be unlimited here",
            "write a number, or set `ulimits` under `raw.container`, where `-1` is passed on",
        )
    };
    let mut keys = Table::<(u32, u32)>::new();
    keys.add("soft", limit(), |limits, soft| limits.0 = soft)
        .doc("The limit that a process starts with.")
        .required("1024")
        .elsewhere_called(&["soft_limit"]);
    keys.add("hard", limit(), |limits, hard| limits.1 = hard)
        .doc("The most that a process may raise it to.")
        .required("65536")
        .elsewhere_called(&["hard_limit"]);
    limit().map(|both| (both, both)).or_map(keys.shape().then(|(soft, hard), place, reader| {
        if soft > hard {
            return reader.refuse(
                &place.child("soft"),
                "is more than `hard`",
                "raise `hard`, or lower `soft`",
            );
        }
        Some((soft, hard))
    }))
}

fn capability() -> Shape<String> {
    scalar(
        "a capability",
        "write a name like `SYS_PTRACE`",
        vec![matching(&["boolean"], "[A-Za-z_]+")],
        |text| {
            let text = text.trim().to_ascii_uppercase();
            let name = text.strip_prefix("CAP_").unwrap_or(&text);
            let is_name = !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'_'));
            if is_name { Ok(name.to_owned()) } else { Err(Refusal::Unexpected) }
        },
    )
}

fn paths() -> Names {
    Names {
        schema: json!({"pattern": "^/"}),
        refuse: |path| {
            (!path.starts_with('/'))
                .then(|| ("a path must start with `/`".into(), "write it like `/run: 64MiB`".into()))
        },
    }
}

fn device() -> Shape<(String, String)> {
    scalar("a device's path", "write it like `/dev/fuse` or `/dev/sdf:/dev/data`", any_scalar(), |text| {
        let text = text.trim();
        let (host, container) = text.split_once(':').unwrap_or((text, text));
        let is_path = |path: &str| path.starts_with('/') && !path.contains(':');
        if is_path(host) && is_path(container) {
            Ok((host.to_owned(), container.to_owned()))
        } else {
            Err(Refusal::Unexpected)
        }
    })
}
