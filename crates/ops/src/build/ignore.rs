//! The rules of a `.dockerignore` file.

use glob::{MatchOptions, Pattern};

const BY_FOLDER: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

#[derive(Default)]
pub struct Ignore(Vec<Rule>);

struct Rule {
    is_exception: bool,
    pattern: Pattern,
}

impl Ignore {
    /// A pattern that cannot be read errs towards counting more files, which can only cost a build.
    pub fn parse(text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
        let rules = lines.map(str::trim).filter(|line| !line.is_empty()).filter_map(|line| {
            let (is_exception, path) = line.strip_prefix('!').map_or((false, line), |it| (true, it.trim()));
            let steps: Vec<_> = path.split('/').filter(|step| !["", "."].contains(step)).collect();
            let pattern = Pattern::new(&steps.join("/").replace("[^", "[!")).ok();
            let pattern = pattern.filter(|_| !path.contains('\\'));
            Some(Rule {
                is_exception,
                pattern: pattern.or(Pattern::new("**").ok().filter(|_| is_exception))?,
            })
        });
        Self(rules.collect())
    }

    /// The last rule that matches the path, or a folder above it, decides.
    pub fn excludes(&self, path: &str) -> bool {
        let lineage = || path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        let last = self.0.iter().rfind(|rule| lineage().any(|it| rule.pattern.matches_with(it, BY_FOLDER)));
        last.is_some_and(|rule| !rule.is_exception)
    }

    /// Whether nothing in the folder can count, so that it need not be opened.
    pub fn excludes_all_of(&self, folder: &str) -> bool {
        let may_reach_in = |rule: &Rule| {
            let pattern = rule.pattern.as_str();
            let literal = pattern.split(['*', '?', '[']).next().unwrap_or_default();
            let is_deep = pattern.contains('/') || pattern.contains("**");
            is_deep && (literal.starts_with(folder) || folder.starts_with(literal))
        };
        self.excludes(folder) && !self.0.iter().any(|rule| rule.is_exception && may_reach_in(rule))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_mean_what_they_do_to_docker() {
        let ignore =
            Ignore::parse("\u{feff}# notes\r\n/tmp/\n*.md\n!README.md\n**/*.log\nvendor\n!vendor/keep\n");
        for path in ["tmp", "tmp/a/b", "NOTES.md", "x.log", "a/b/x.log", "vendor/other"] {
            assert!(ignore.excludes(path), "{path}");
        }
        for path in ["README.md", "docs/guide.md", "src/tmp", "vendor/keep/a", "# notes"] {
            assert!(!ignore.excludes(path), "{path}");
        }
        assert!(ignore.excludes_all_of("tmp") && !ignore.excludes_all_of("vendor"));
    }
}
