//! Partitions, and each service's endpoints as a flat table, so the product needs no rules engine.

use std::fmt::Write;

use anyhow::{Context, Result};

use super::model::{Model, Partition};
use super::names;
use super::rules::{Resolved, Variant};

/// Stands for any region of a partition, including those that open after this release.
const ANY_REGION: &str = "{region}";

pub fn module(models: &[Model], partitions: &[Partition]) -> Result<String> {
    let mut text = String::from("use crate::endpoint::Row;\nuse crate::region::Partition;\n\n");
    text += "pub(crate) const PARTITIONS: &[Partition] = &[\n";
    for partition in partitions {
        let suffix = partition.outputs["dnsSuffix"].as_str().context("a partition has no DNS suffix")?;
        let prefixes = region_prefixes(&partition.region_regex)?;
        writeln!(
            text,
            "    Partition {{ id: {:?}, dns_suffix: {suffix:?}, prefixes: &{prefixes:?} }},",
            partition.id
        )?;
    }
    text += "];\n";
    for model in models {
        writeln!(
            text,
            "\npub(super) const {}: &[Row] = &[",
            names::module(model.listing.name).to_uppercase()
        )?;
        for partition in partitions {
            for (fips, dual_stack) in [(false, false), (true, false), (false, true), (true, true)] {
                text += &rows(model, partition, Variant { fips, dual_stack })?;
            }
        }
        text += "];\n";
    }
    Ok(text)
}

/// The regions that are exceptions, then the partition's pattern.
fn rows(model: &Model, partition: &Partition, variant: Variant) -> Result<String> {
    let pattern = model.endpoints.resolve(partition, ANY_REGION, variant)?;
    let mut text = String::new();
    for region in partition.regions.keys().filter(|region| !region.ends_with("-global")) {
        let actual = model.endpoints.resolve(partition, region, variant)?;
        if actual != pattern.as_ref().map(|pattern| in_region(pattern, region)) {
            text +=
                &row(region, variant, &actual.with_context(|| format!("only {region} lacks an endpoint"))?);
        }
    }
    Ok(text + &pattern.map(|pattern| row(&partition.id, variant, &pattern)).unwrap_or_default())
}

fn in_region(pattern: &Resolved, region: &str) -> Resolved {
    Resolved {
        url: pattern.url.replace(ANY_REGION, region),
        signing_region: pattern.signing_region.as_ref().map(|name| name.replace(ANY_REGION, region)),
    }
}

fn row(
    place: &str,
    Variant { fips, dual_stack }: Variant,
    Resolved { url, signing_region }: &Resolved,
) -> String {
    let signing_region = signing_region.as_ref().filter(|name| *name != ANY_REGION);
    format!(
        "    Row {{ place: {place:?}, fips: {fips}, dual_stack: {dual_stack}, url: {url:?}, \
         signing_region: {signing_region:?} }},\n"
    )
}

/// What precedes the last two words of a partition's region names: `^(us|eu)\-\w+\-\d+$` gives `us` and `eu`.
fn region_prefixes(regex: &str) -> Result<Vec<String>> {
    let plain = regex.replace(r"\-", "-");
    let prefix = plain.strip_prefix('^').and_then(|rest| rest.strip_suffix(r"-\w+-\d+$"));
    let prefix = prefix.with_context(|| format!("unexpected region pattern {regex}"))?;
    Ok(match prefix.strip_suffix(')').and_then(|prefix| prefix.split_once('(')) {
        Some((stem, choices)) => choices.split('|').map(|choice| format!("{stem}{choice}")).collect(),
        None => vec![prefix.to_owned()],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn region_patterns_become_prefixes() {
        assert_eq!(region_prefixes(r"^(us|eu)\-\w+\-\d+$").unwrap(), ["us", "eu"]);
        assert_eq!(region_prefixes(r"^us\-gov\-\w+\-\d+$").unwrap(), ["us-gov"]);
        assert_eq!(region_prefixes(r"^eusc\-(de)\-\w+\-\d+$").unwrap(), ["eusc-de"]);
        assert!(region_prefixes(r"^anything$").is_err());
    }
}
