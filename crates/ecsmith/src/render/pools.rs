//! Pools and hosts, with what is used of each.

use ecsmith_ops::{Amount, HostState, Pool, Room};

use super::{headings, table};
use crate::ui::{Line, style};

pub fn summary(pools: &[Pool]) -> Vec<Line> {
    let rows = pools.iter().map(|pool| {
        let range = pool.min.zip(pool.max).map(|(min, max)| format!(" ({min}-{max})")).unwrap_or_default();
        let hosts = Line::new(pool.hosts.len()).with(style::QUIET, range);
        let amounts = amounts(pool.room)
            .map(|it| it.map_or("-".to_owned(), |(used, free)| format!("{used} used, {free} free")));
        [Line::styled(style::STRONG, &pool.name), hosts].into_iter().chain(amounts.map(Line::new)).collect()
    });
    titled(headings(["POOL", "HOSTS", "VCPU", "MEMORY (GiB)", "GPU"]), rows.collect())
}

pub fn hosts(pools: &[Pool]) -> Vec<Line> {
    let hosts = pools.iter().flat_map(|pool| pool.hosts.iter().map(move |host| (pool, host)));
    let rows = hosts.map(|(pool, host)| {
        let state = match host.state {
            HostState::Active => Line::styled(style::GOOD, "active"),
            HostState::Joining => Line::styled(style::CAUTION, "joining"),
            HostState::Draining => Line::styled(style::CAUTION, "draining"),
            HostState::Disconnected => Line::styled(style::BAD, "disconnected"),
        };
        let units = amounts(host.room).into_iter().zip(["vCPU", "GiB", "GPU"]);
        let free: Vec<_> = units.filter_map(|(amount, unit)| Some(format!("{} {unit}", amount?.1))).collect();
        vec![
            Line::styled(style::STRONG, &pool.name),
            Line::new(&host.id),
            Line::new(host.instance_type.as_deref().unwrap_or("-")),
            state,
            Line::new(host.tasks),
            Line::new(free.join(" ")),
        ]
    });
    titled(headings(["POOL", "HOST", "TYPE", "STATE", "TASKS", "FREE"]), rows.collect())
}

/// Used and free vCPUs, GiB and GPUs, where there are any.
fn amounts(Room { cpu_units, memory_mib, gpus }: Room) -> [Option<(f64, f64)>; 3] {
    [(cpu_units, 1024.0), (memory_mib, 1024.0), (gpus, 1.0)].map(|(Amount { used, free }, unit)| {
        let rounded = |amount: i64| (amount as f64 / unit * 10.0).round() / 10.0;
        (used + free > 0).then(|| (rounded(used), rounded(free)))
    })
}

fn titled(headings: Vec<Line>, rows: Vec<Vec<Line>>) -> Vec<Line> {
    if rows.is_empty() {
        return Vec::new();
    }
    [vec![Line::default()], table([vec![headings], rows].concat())].concat()
}
