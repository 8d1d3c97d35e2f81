//! Rust names for AWS's names.

use std::sync::LazyLock;

use heck::ToUpperCamelCase;
use regex_lite::Regex;

const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "box", "break", "const", "continue", "do", "dyn", "else", "enum",
    "extern", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro", "match", "mod",
    "move", "mut", "override", "priv", "pub", "ref", "return", "static", "struct", "trait", "try", "type",
    "unsafe", "use", "virtual", "where", "while", "yield",
];

pub fn module(service: &str) -> String {
    service.replace('-', "_")
}

pub fn upper_first(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The same snake case as boto3 and the AWS CLI use, so that names can be guessed from theirs.
pub fn field(member: &str) -> String {
    // A plural acronym, a capitalised word, and a capital after a lower-case letter or a digit.
    static BREAKS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        ["()([A-Z]{2,}s)$", "(.)([A-Z][a-z]+)", "([a-z0-9])([A-Z])"]
            .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    });
    let [plural, word, capital] = &*BREAKS;
    let name = plural.replace(member, |found: &regex_lite::Captures| format!("_{}", found[2].to_lowercase()));
    let name = word.replace_all(&name, "${1}_${2}");
    let name = capital.replace_all(&name, "${1}_${2}").to_lowercase().trim_start_matches('_').to_owned();
    if KEYWORDS.contains(&name.as_str()) { format!("r#{name}") } else { name }
}

pub fn variant(value: &str) -> String {
    let mut name = String::new();
    for word in value.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        if word.starts_with(|letter: char| letter.is_ascii_digit()) {
            if name.is_empty() {
                name.push('N');
            } else if name.ends_with(|letter: char| letter.is_ascii_digit()) {
                name.push('_');
            }
        }
        name.push_str(&word.to_upper_camel_case());
    }
    if name == "Self" { "SelfValue".into() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_named_as_boto3_names_them() {
        for (member, expected) in [
            ("enableECSManagedTags", "enable_ecs_managed_tags"),
            ("DNSName", "dns_name"),
            ("Ipv6CidrBlock", "ipv6_cidr_block"),
            ("TargetGroupARNs", "target_group_arns"),
            ("sizeInGiB", "size_in_gi_b"),
            ("Type", "r#type"),
        ] {
            assert_eq!(field(member), expected);
        }
    }

    #[test]
    fn variants_are_valid_identifiers() {
        for (value, expected) in [
            ("FARGATE_SPOT", "FargateSpot"),
            ("X86_64", "X86_64"),
            ("Target.FailedHealthChecks", "TargetFailedHealthChecks"),
            ("internet-facing", "InternetFacing"),
            ("1.2", "N1_2"),
            ("self", "SelfValue"),
        ] {
            assert_eq!(variant(value), expected);
        }
    }
}
