//! Pattern and name checks that several services share.

use std::collections::{BTreeMap, BTreeSet};

/// Matches `*` (any run of characters) and `?` (any one), as IAM, EC2 filters and listener rules do.
pub fn glob(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?']) {
        return pattern == text;
    }
    let pattern: Vec<char> = pattern.chars().collect();
    let text: Vec<char> = text.chars().collect();
    let (mut in_pattern, mut in_text, mut last_star) = (0, 0, None);
    while in_text < text.len() {
        match (pattern.get(in_pattern), last_star) {
            (Some('*'), _) => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_text));
            }
            (Some(&wanted), _) if wanted == '?' || wanted == text[in_text] => {
                in_pattern += 1;
                in_text += 1;
            }
            (_, Some((after_star, swallowed))) => {
                (in_pattern, in_text) = (after_star, swallowed + 1);
                last_star = Some((in_pattern, in_text));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|&rest| rest == '*')
}

pub fn glob_ignoring_case(pattern: &str, text: &str) -> bool {
    glob(&pattern.to_ascii_lowercase(), &text.to_ascii_lowercase())
}

/// The value of the longest pattern that matches. Nothing matches an empty text.
pub fn best_match<'a, T>(patterns: &'a BTreeMap<String, T>, text: &str) -> Option<&'a T> {
    let matches = patterns.iter().filter(|(pattern, _)| !text.is_empty() && glob(pattern, text));
    matches.max_by_key(|(pattern, _)| pattern.len()).map(|(_, value)| value)
}

/// Whether `name` is 1 to `longest` ASCII letters, digits and characters of `others`.
pub fn is_name(name: &str, longest: usize, others: &str) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// What follows the last slash of an ARN, or all of a bare name.
pub fn last_segment(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

/// A registry's port is no tag.
pub fn image_tag(image: &str) -> Option<&str> {
    Some(last_segment(image.split('@').next()?).split_once(':')?.1)
}

pub fn first_duplicate<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().find(|&item| !seen.insert(item))
}

/// An optional member's text; empty if it is absent.
pub fn text(member: &Option<String>) -> &str {
    member.as_deref().unwrap_or_default()
}
