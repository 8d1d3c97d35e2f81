//! CPU, memory, disks, durations and percentages.

use std::time::Duration;

use super::Shape;
use super::scalar::{LARGEST, Refusal, digits, matching, scalar};

/// A bare number up to this is far more likely to mean vCPUs or GiB than CPU units or MiB.
const AMBIGUOUS_UP_TO: u32 = 32;

/// CPU units, of which a vCPU has 1024.
pub fn cpu() -> Shape<u32> {
    cpu_above(AMBIGUOUS_UP_TO)
}

/// A sidecar often asks for as few as 10 units.
pub fn container_cpu() -> Shape<u32> {
    cpu_above(8)
}

fn cpu_above(ambiguous: u32) -> Shape<u32> {
    let schema = matching(&["integer"], r"[0-9.]+\s*(?:[vV][cC][pP][uU][sS]?)?");
    scalar("CPU units or vCPUs", "write a size like `512` or `0.5 vCPU`", vec![schema], move |text| {
        let (number, unit) = Decimal::split(text.trim())?;
        let as_vcpus = |number: Decimal| match number.times(1024) {
            Some(units) => format!("write `{} vCPU` or `{units}`", f64::from(units) / 1024.0),
            None => "write a size like `512` or `0.5 vCPU`".to_owned(),
        };
        match unit.to_ascii_lowercase().as_str() {
            _ if number.digits == 0 => Err(zero()),
            "" => number.above(ambiguous).ok_or_else(|| {
                Refusal::Because(
                    "is ambiguous: a bare number counts CPU units, 1024 to a vCPU",
                    as_vcpus(number),
                )
            }),
            "vcpu" | "vcpus" => number.times(1024).ok_or_else(|| {
                Refusal::Because(
                    "is not a whole number of CPU units",
                    "write a multiple of `0.25 vCPU`".into(),
                )
            }),
            "m" => {
                let vcpus = Decimal { scale: number.scale * 1000, ..number };
                Err(Refusal::Because("is in millicores, which ECS does not use", as_vcpus(vcpus)))
            }
            _ => Err(Refusal::Unexpected),
        }
    })
}

/// MiB. Every unit is binary, since ECS itself reads `1 GB` as 1024 MiB.
pub fn memory() -> Shape<u32> {
    mebibytes(false)
}

pub fn memory_or_zero() -> Shape<u32> {
    mebibytes(true)
}

fn mebibytes(takes_zero: bool) -> Shape<u32> {
    let schema = matching(&["integer"], r"[0-9.]+\s*(?:[mMgG][iI]?[bB]?)?");
    scalar("a size in MiB or GiB", "write a size like `512MiB` or `2GiB`", vec![schema], move |text| {
        let (number, unit) = Decimal::split(text.trim())?;
        let mebibytes = match unit.to_ascii_lowercase().as_str() {
            _ if number.digits == 0 && !takes_zero => return Err(zero()),
            "" if number.digits == 0 => Some(0),
            "" => {
                let fix = || format!("add the unit, such as `{}GiB`", text.trim());
                let ambiguous = || Refusal::Because("is ambiguous: a bare number counts MiB", fix());
                return number.above(AMBIGUOUS_UP_TO).ok_or_else(ambiguous);
            }
            "m" | "mb" | "mi" | "mib" => number.times(1),
            "g" | "gb" | "gi" | "gib" => number.times(1024),
            _ => return Err(Refusal::Unexpected),
        };
        mebibytes.ok_or_else(|| Refusal::Because("is not a whole number of MiB", "write it in MiB".into()))
    })
}

/// GiB, which is what EBS counts. Every unit is binary, as for memory.
pub fn disk() -> Shape<u32> {
    const FIX: &str = "write a size like `100GiB` or `1TiB`";
    let schema = matching(&["integer"], r"[0-9.]+\s*(?:[gGtT][iI]?[bB]?)?");
    scalar("a size in GiB or TiB", FIX, vec![schema], |text| {
        let (number, unit) = Decimal::split(text.trim())?;
        let gibibytes = match unit.to_ascii_lowercase().as_str() {
            _ if number.digits == 0 => return Err(Refusal::Because("cannot be zero", FIX.into())),
            "" | "g" | "gb" | "gi" | "gib" => number.times(1),
            "t" | "tb" | "ti" | "tib" => number.times(1024),
            _ => return Err(Refusal::Unexpected),
        };
        gibibytes.ok_or_else(|| Refusal::Because("is not a whole number of GiB", FIX.into()))
    })
}

/// Whole seconds, which is all that ECS and its load balancers count.
pub fn duration() -> Shape<Duration> {
    let schema = matching(&["integer"], r"[0-9.]+\s*(?:[a-z]+\s*[0-9.]+\s*)*[a-z]*");
    let fix = "write a duration like `30s`, `5m` or `1h30m`";
    scalar("a duration in whole seconds", fix, vec![schema], |text| {
        let seconds = digits(text.trim()).or_else(|| sum_of_units(text.trim()));
        let seconds = seconds.filter(|seconds| *seconds <= LARGEST).ok_or(Refusal::Unexpected)?;
        Ok(Duration::from_secs(seconds.into()))
    })
}

/// What releases count. A bare number is refused: it is seconds under other keys, and minutes in AWS's own.
pub fn minutes() -> Shape<Duration> {
    let schema = matching(&["integer"], r"[0-9.]+\s*(?:[a-z]+\s*[0-9.]+\s*)*[a-z]*");
    scalar("a duration in whole minutes", "write a duration like `5m` or `1h30m`", vec![schema], |text| {
        let seconds = match digits(text.trim()) {
            Some(0) => 0,
            Some(number) => {
                return Err(Refusal::Because("has no unit", format!("add it, such as `{number}m`")));
            }
            None => sum_of_units(text.trim()).ok_or(Refusal::Unexpected)?,
        };
        if !seconds.is_multiple_of(60) {
            return Err(Refusal::Instead(format!("round it, such as to `{}m`", seconds.div_ceil(60))));
        }
        Ok(Duration::from_secs(seconds.into()))
    })
}

/// Adds up `1h30m`. Units must get smaller, so that a slip like `1m30m` is caught.
pub(super) fn sum_of_units(mut rest: &str) -> Option<u32> {
    let (mut total, mut previous_unit) = (0_u32, u32::MAX);
    loop {
        let (number, after) = Decimal::split(rest).ok()?;
        let tail = after.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let unit = match &after[..after.len() - tail.len()] {
            "s" | "sec" | "secs" | "second" | "seconds" => 1,
            "m" | "min" | "mins" | "minute" | "minutes" => 60,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3_600,
            "d" | "day" | "days" => 86_400,
            _ => return None,
        };
        total = total.checked_add(number.times(unit).filter(|_| unit < previous_unit)?)?;
        (previous_unit, rest) = (unit, tail.trim_start());
        if rest.is_empty() {
            return Some(total);
        }
    }
}

pub fn percent() -> Shape<u32> {
    let schema = matching(&["integer"], r"[0-9]+\s*%?");
    scalar("a whole percentage", "write a number like `100`", vec![schema], |text| {
        let number = text.trim().strip_suffix('%').unwrap_or(text).trim();
        digits(number).filter(|number| *number <= LARGEST).ok_or(Refusal::Unexpected)
    })
}

/// A percentage, in tenths.
pub fn per_mille() -> Shape<u32> {
    let schema = matching(&["number"], r"[0-9]+(\.[0-9])?\s*%?");
    scalar(
        "a percentage with at most one decimal",
        "write a number like `10` or `0.5`",
        vec![schema],
        |text| {
            let number = text.trim().strip_suffix('%').unwrap_or(text).trim();
            let (whole, tenth) = number.split_once('.').unwrap_or((number, "0"));
            let parts = digits(whole).zip(digits(tenth).filter(|_| tenth.len() == 1));
            parts
                .and_then(|(whole, tenth)| whole.checked_mul(10)?.checked_add(tenth))
                .ok_or(Refusal::Unexpected)
        },
    )
}

fn zero() -> Refusal {
    Refusal::Because("cannot be zero", "remove the key to get the smallest size".into())
}

/// `digits / scale`, kept exact so that nothing is rounded.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u64,
    scale: u64,
}

impl Decimal {
    /// Splits `1.5 GiB` into the number and the rest.
    fn split(text: &str) -> Result<(Self, &str), Refusal> {
        const MOST_DIGITS: usize = 12;
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &text[..text.len() - rest.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() > MOST_DIGITS {
            return Err(Refusal::Unexpected);
        }
        let digits = [whole, fraction].concat().parse().map_err(|_| Refusal::Unexpected)?;
        Ok((Self { digits, scale: fraction.bytes().fold(1, |scale, _| scale * 10) }, rest.trim_start()))
    }

    /// The product, if it is whole and fits.
    fn times(self, factor: u32) -> Option<u32> {
        let product = self.digits * u64::from(factor);
        let whole = product.is_multiple_of(self.scale).then(|| product / self.scale)?;
        u32::try_from(whole).ok().filter(|whole| *whole <= LARGEST)
    }

    fn above(self, least: u32) -> Option<u32> {
        self.times(1).filter(|number| *number > least)
    }
}
