//! Tags, and each service's rules for them.

use std::collections::BTreeMap;

use crate::refusal::Reply;

pub type Tags = BTreeMap<String, String>;

const MOST_TAGS: usize = 50;

/// Models, `TagKey` and `TagValue`: lengths and patterns. Guide: "Tagging your AWS resources".
pub struct TagRules {
    pub invalid: &'static str,
    pub too_many: &'static str,
    /// EC2 alone takes any character.
    pub any_character: bool,
    /// `None` where the last value of a repeated key wins.
    pub duplicate: Option<&'static str>,
}

impl TagRules {
    pub fn read(&self, pairs: impl IntoIterator<Item = (Option<String>, Option<String>)>) -> Reply<Tags> {
        let mut tags = Tags::new();
        for (key, value) in pairs {
            let (key, value) = (key.unwrap_or_default(), value.unwrap_or_default());
            self.check(&key, &value)?;
            if let (Some(code), true) = (self.duplicate, tags.contains_key(&key)) {
                refuse!(code, "Duplicate tag keys found: '{key}'.");
            }
            tags.insert(key, value);
        }
        self.merged(&Tags::new(), &tags)
    }

    pub fn merged(&self, existing: &Tags, added: &Tags) -> Reply<Tags> {
        let mut tags = existing.clone();
        tags.extend(added.clone());
        let count = tags.keys().filter(|key| !is_reserved(key)).count();
        ensure!(count <= MOST_TAGS, self.too_many, "A resource can have at most {MOST_TAGS} tags.");
        Ok(tags)
    }

    fn check(&self, key: &str, value: &str) -> Reply<()> {
        ensure!(
            (1..=128).contains(&key.chars().count()),
            self.invalid,
            "Tag keys must be 1 to 128 characters."
        );
        ensure!(value.chars().count() <= 256, self.invalid, "Tag values must be at most 256 characters.");
        ensure!(
            !is_reserved(key),
            self.invalid,
            "Tag keys starting with 'aws:' are reserved for internal use."
        );
        let allowed =
            |c: char| c.is_alphanumeric() || (c.is_whitespace() && !c.is_control()) || "_.:/=+-@".contains(c);
        ensure!(
            self.any_character || key.chars().chain(value.chars()).all(allowed),
            self.invalid,
            "Some tags contain invalid characters. Valid characters: UTF-8 letters, spaces, numbers and _ . \
             / = + - : @."
        );
        Ok(())
    }
}

pub fn is_reserved(key: &str) -> bool {
    key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:"))
}
