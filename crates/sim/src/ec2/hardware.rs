//! The instance types that the account knows.
//!
//! Guide: "Amazon EC2 instance type specifications". Which zones offer a family is invented, as it differs
//! between accounts.

use std::sync::LazyLock;

use crate::quotas::{self, Class};

#[derive(Debug)]
pub struct Hardware {
    pub name: &'static str,
    pub vcpus: i32,
    /// In MiB.
    pub memory: i32,
    pub interfaces: i32,
    /// How many of its family's accelerator it has.
    pub devices: i32,
    pub family: Family,
}

#[derive(Debug)]
pub struct Family {
    pub processor: &'static str,
    pub accelerator: Option<Accelerator>,
    pub quota: Class,
    /// The letters of the zones that offer it.
    zones: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub struct Accelerator {
    pub maker: Maker,
    pub name: &'static str,
    /// In MiB, of each device.
    pub memory: i32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Maker {
    Nvidia,
    Amd,
    /// Neuron devices, which are not GPUs.
    Aws,
}

static ALL: LazyLock<Vec<Hardware>> =
    LazyLock::new(|| include_str!("hardware.txt").lines().filter_map(parse).collect());

fn parse(line: &'static str) -> Option<Hardware> {
    let mut columns = line.split_whitespace();
    let name = columns.next()?;
    let mut number = || columns.next()?.parse().ok();
    let (vcpus, memory, interfaces, devices) = (number()?, number()?, number()?, number()?);
    Some(Hardware { name, vcpus, memory, interfaces, devices, family: family(name.split('.').next()?) })
}

fn family(name: &str) -> Family {
    use Maker::{Amd, Aws, Nvidia};
    let plain = |processor| Family { processor, accelerator: None, quota: quotas::STANDARD, zones: "abcdf" };
    let with = |processor, (maker, name, memory), quota, zones| Family {
        processor,
        accelerator: Some(Accelerator { maker, name, memory }),
        quota,
        zones,
    };
    match name {
        "g4dn" => with("Intel", (Nvidia, "T4", 16384), quotas::G, "abcdf"),
        "g4ad" => with("AMD", (Amd, "Radeon Pro V520", 8192), quotas::G, "abc"),
        "g5" => with("AMD", (Nvidia, "A10G", 22888), quotas::G, "abcdf"),
        "g5g" => with("AWS", (Nvidia, "T4g", 16384), quotas::G, "abd"),
        "g6" => with("AMD", (Nvidia, "L4", 22888), quotas::G, "abcd"),
        "p4d" => with("Intel", (Nvidia, "A100", 40960), quotas::P, "bd"),
        "inf2" => with("AMD", (Aws, "Inferentia2", 32768), quotas::INF, "adf"),
        "trn1" => with("Intel", (Aws, "Trainium", 32768), quotas::TRN, "df"),
        "t4g" | "m6g" | "m7g" | "c7g" | "r7g" => plain("AWS"),
        "t3a" => plain("AMD"),
        _ => plain("Intel"),
    }
}

impl Hardware {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|hardware| hardware.name == name)
    }

    pub fn is_arm(&self) -> bool {
        self.family.processor == "AWS"
    }

    pub fn architecture(&self) -> &'static str {
        if self.is_arm() { "arm64" } else { "x86_64" }
    }

    pub fn is_burstable(&self) -> bool {
        self.name.starts_with('t') && self.family.accelerator.is_none()
    }

    pub fn nvidia_gpus(&self) -> i32 {
        self.family.accelerator.filter(|device| device.maker == Maker::Nvidia).map_or(0, |_| self.devices)
    }

    pub fn is_offered_in(&self, zone: &str) -> bool {
        zone.ends_with(|letter| self.family.zones.contains(letter))
    }

    /// Dollars an hour. Invented, and on the low side.
    pub fn spot_price(&self) -> f64 {
        0.005 * f64::from(self.vcpus) + 0.15 * f64::from(self.devices)
    }
}
