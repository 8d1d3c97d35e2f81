//! A service's sizes, times and health check, within what ECS allows.

use std::mem::take;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::container::Reader;
use super::spec::{Device, Form, Text};
use crate::files::as_written;
use crate::json::{Json, duration_seconds};
use crate::variables::has_any;

/// ECS's is 5 seconds.
const DOCKERS_TIMEOUT: &str = "30s";

impl Reader<'_> {
    pub fn health(&mut self) {
        let grace = self.from.stop_grace_period.take();
        self.within("stop_grace_period", "stopTimeout", grace, 2.0..=120.0);
        let mut check = take(&mut self.from.healthcheck);
        let command = match check.test.take() {
            _ if self.is_on(check.disable.take().as_deref()) => return,
            None => return self.from.healthcheck = check,
            Some(Form::Long(words)) if words.first().is_none_or(|it| it.0 == "NONE") => return,
            Some(Form::Long(words)) if words[0].0 != "CMD-SHELL" => json!(words),
            // A shell takes any further word for an argument of the script's.
            Some(Form::Long(words)) if words.len() != 2 => [json!("CMD"), json!("/bin/sh"), json!("-c")]
                .into_iter()
                .chain(words.into_iter().skip(1).map(Value::from))
                .collect(),
            Some(Form::Long(words)) => json!(words),
            Some(Form::Short(script)) => json!(["CMD-SHELL", script]),
        };
        self.part.container.put("healthCheck.command", command);
        let timeout = check.timeout.take().or(Some(Text(DOCKERS_TIMEOUT.to_owned())));
        self.within("healthcheck.interval", "healthCheck.interval", check.interval.take(), 5.0..=300.0);
        self.within("healthcheck.timeout", "healthCheck.timeout", timeout, 2.0..=60.0);
        self.within("healthcheck.retries", "healthCheck.retries", check.retries.take(), 1.0..=10.0);
        self.within(
            "healthcheck.start_period",
            "healthCheck.startPeriod",
            check.start_period.take(),
            0.0..=300.0,
        );
        self.leave("healthcheck", check.rest);
    }

    /// Sets a member that is a number of seconds, or of tries.
    fn within(&mut self, key: &str, member: &str, given: Option<Text>, allowed: RangeInclusive<f64>) {
        let Some(given) = given.map(|it| Value::from(self.fixed(&it))) else { return };
        let Some(amount) = duration_seconds(&given) else { return self.part.container.put(member, given) };
        let nearest = amount.ceil().clamp(*allowed.start(), *allowed.end());
        if nearest != amount {
            self.note(format!(
                "its `{key}` of {} is now {nearest}, the nearest that ECS allows",
                given.text()
            ));
        }
        self.part.container.put(member, nearest as u64);
    }

    pub fn limits(&mut self) {
        let mut resources = take(&mut self.from.deploy.resources);
        let from = &mut self.from;
        let sizes = [
            ("memory", resources.limits.memory.take().or(from.mem_limit.take())),
            ("memoryReservation", resources.reservations.memory.take().or(from.mem_reservation.take())),
            ("linuxParameters.sharedMemorySize", from.shm_size.take()),
        ];
        let cpus =
            resources.limits.cpus.take().or(from.cpus.take()).or_else(|| resources.reservations.cpus.take());
        let shares = from.cpu_shares.take_if(|_| cpus.is_none());
        let gpus = match from.gpus.take() {
            Some(Form::Long(devices)) => devices,
            Some(Form::Short(count)) => vec![Device { count: Some(count), ..Device::default() }],
            None => take(&mut resources.reservations.devices),
        };
        from.deploy.resources = resources;
        for (member, size) in sizes {
            let size = self.fixed(&size.unwrap_or_default());
            if has_any(&size) {
                self.note(format!("write {size} as the manifest has sizes, such as 512MiB or 2GiB"));
            }
            self.part.container.put(member, mebibytes(size.into()).unless(0));
        }
        match Value::from(self.fixed(&cpus.unwrap_or_default())) {
            cpus if has_any(&cpus.text()) => self.note(format!(
                "its `cpus` of {} is left out: set `cpu`, in units of which 1024 are one",
                cpus.text()
            )),
            cpus => self.part.container.put("cpu", cpus.number().map(|it| (it * 1024.0).round() as u64)),
        }
        self.part.container.put("cpu", shares.map(|it| as_written(&it)));
        self.gpus(&gpus);

        let limit = |value: Option<Text>| {
            value.map(|it| if it.0 == "-1" { json!(i32::MAX) } else { as_written(&it) })
        };
        let ulimits = take(&mut self.from.ulimits).into_iter().map(|(name, form)| {
            let (soft, hard) = match form {
                Form::Short(both) => (Some(both.clone()), Some(both)),
                Form::Long(it) => (it.soft, it.hard),
            };
            json!({"name": name, "softLimit": limit(soft), "hardLimit": limit(hard)})
        });
        self.part.container.put("ulimits", Value::from_iter(ulimits));
        let sysctls = take(&mut self.from.sysctls)
            .into_iter()
            .map(|(name, it)| json!({"namespace": name, "value": it}));
        self.part.container.put("systemControls", Value::from_iter(sysctls));
    }

    fn gpus(&mut self, devices: &[Device]) {
        let mut total = 0_u32;
        for device in devices {
            let count = self.fixed(&device.count.clone().unwrap_or_default()).parse().ok();
            let count = count.or(u32::try_from(device.device_ids.len()).ok().filter(|it| *it > 0));
            if count.is_none() {
                self.note("ECS gives a container a number of GPUs, so it has one; raise `gpu` for more");
            }
            total = total.saturating_add(count.unwrap_or(1));
        }
        self.part.container.put(
            "resourceRequirements",
            (total > 0).then(|| json!([{"type": "GPU", "value": total.to_string()}])),
        );
    }
}

/// A bare number is bytes. What cannot be read, such as a variable, is left as it is.
pub fn mebibytes(size: Value) -> Value {
    let text = size.text().to_lowercase();
    let text = text.trim_end_matches(['b', 'i']);
    let units = [('k', 1.0 / 1024.0), ('m', 1.0), ('g', 1024.0), ('t', 1024.0 * 1024.0)];
    let with_unit = units.into_iter().find_map(|(unit, factor)| Some((text.strip_suffix(unit)?, factor)));
    let (amount, factor) = with_unit.unwrap_or((text, 1.0 / 1024.0 / 1024.0));
    amount.trim().parse::<f64>().map_or(size, |amount| ((amount * factor).ceil() as u64).into())
}
