//! Regions and the partitions that they belong to.

use std::fmt;

use crate::generated::PARTITIONS;

/// A well-formed region name. It need not be one that existed at this release.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name:?} is not an AWS region")]
pub struct InvalidRegion {
    name: String,
}

impl Region {
    pub fn new(name: &str) -> Result<Self, InvalidRegion> {
        let words: Vec<&str> = name.split('-').collect();
        let all =
            |word: &str, test: fn(&u8) -> bool| !word.is_empty() && word.bytes().all(|byte| test(&byte));
        match words.as_slice() {
            [letters @ .., number]
                if letters.len() >= 2
                    && name.len() < 64
                    && letters.iter().all(|word| all(word, u8::is_ascii_lowercase))
                    && all(number, u8::is_ascii_digit) =>
            {
                Ok(Self(name.to_owned()))
            }
            _ => Err(InvalidRegion { name: name.to_owned() }),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As in AWS's SDKs, a region that no partition claims is taken to be commercial.
    pub fn partition(&self) -> Partition {
        let prefix = self.0.rsplitn(3, '-').last().unwrap_or_default();
        let claimed = PARTITIONS.iter().find(|partition| partition.prefixes.contains(&prefix));
        *claimed.unwrap_or(&PARTITIONS[0])
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl InvalidRegion {
    pub fn hint(&self) -> String {
        let tidied = self.name.trim().to_ascii_lowercase().replace(['_', ' '], "-");
        match Region::new(tidied.trim_end_matches(|letter: char| letter.is_ascii_lowercase())) {
            Ok(region) => format!("did you mean {region}?"),
            Err(_) => "use a region's code, such as us-east-1 or eu-west-2".to_owned(),
        }
    }
}

/// A group of regions with its own accounts, ARNs and domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    pub(crate) id: &'static str,
    pub(crate) dns_suffix: &'static str,
    /// What its regions' names start with, before their last two words.
    pub(crate) prefixes: &'static [&'static str],
}

impl Partition {
    /// Its name in an ARN: `aws`, `aws-cn`, `aws-us-gov` and so on.
    pub fn as_str(self) -> &'static str {
        self.id
    }

    pub fn dns_suffix(self) -> &'static str {
        self.dns_suffix
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id)
    }
}
