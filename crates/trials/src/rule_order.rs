//! Which of two listener rules comes first, where a request could match both.

use serde_json::Value;

/// The ARNs of each such pair, in order. `rules` is the simulator's own table of them.
pub fn pairs(rules: &Value) -> Vec<(&str, &str)> {
    let numbered = || {
        let all = rules.as_object().into_iter().flatten();
        all.filter_map(|(arn, rule)| Some((arn.as_str(), rule["priority"].as_i64()?, rule)))
    };
    let mut pairs = Vec::new();
    for (first, priority, rule) in numbered() {
        let later = numbered().filter(|(_, later, other)| {
            priority < *later && rule["listener"] == other["listener"] && compete(rule, other)
        });
        pairs.extend(later.map(|(second, ..)| (first, second)));
    }
    pairs
}

fn compete(one: &Value, other: &Value) -> bool {
    ["host-header", "path-pattern"].into_iter().all(|field| {
        let theirs = patterns(other, field);
        patterns(one, field).iter().any(|own| theirs.iter().any(|it| overlap(own.as_bytes(), it.as_bytes())))
    })
}

fn patterns<'a>(rule: &'a Value, field: &str) -> Vec<&'a str> {
    let condition = rule["conditions"].as_array().into_iter().flatten().find(|it| it["Field"] == field);
    let values = condition.and_then(|it| it["Values"].as_array());
    values.map_or(vec!["*"], |values| values.iter().filter_map(Value::as_str).collect())
}

/// Whether some text matches both patterns.
fn overlap(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([b'*', rest @ ..], any) | (any, [b'*', rest @ ..]) => {
            (0..=any.len()).any(|taken| overlap(rest, &any[taken..]))
        }
        ([own, one @ ..], [theirs, other @ ..]) => {
            (own == theirs || [own, theirs].contains(&&b'?')) && overlap(one, other)
        }
        _ => one.is_empty() && other.is_empty(),
    }
}
