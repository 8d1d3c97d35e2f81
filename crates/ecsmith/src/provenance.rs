//! Where a command is run from: its repository, its commit and its CI run.

use std::path::Path;
use std::process::{Command, Stdio};

use ecsmith_ops::Provenance;

/// Git knows what is checked out. CI's variables speak for a folder that it does not know.
pub fn find(manifest: &Path) -> Provenance {
    let folder = manifest.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        let ran =
            git.arg("--no-optional-locks").args(arguments).current_dir(folder).stdin(Stdio::null()).output();
        String::from_utf8(ran.ok().filter(|it| it.status.success())?.stdout).ok()
    };
    let status = git(&["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no"]);
    let head = status.iter().flat_map(|it| it.lines()).find_map(|line| line.strip_prefix("# branch.oid "));
    let is_commit = |text: &String| text.bytes().all(|it| it.is_ascii_hexdigit());
    let commit = head.map(str::to_owned).filter(is_commit);
    let origin = status.as_ref().and_then(|_| git(&["remote", "get-url", "origin"]));
    let remote = origin
        .or_else(github_repository)
        .or_else(|| first(&["CI_PROJECT_URL", "CIRCLE_REPOSITORY_URL", "BUILDKITE_REPO", "GIT_URL"]));
    Provenance {
        repository: remote.as_deref().and_then(repository),
        is_dirty: commit.is_some() && status.is_some_and(|it| it.lines().any(|line| !line.starts_with('#'))),
        commit: commit.or_else(|| {
            first(&["GITHUB_SHA", "CI_COMMIT_SHA", "CIRCLE_SHA1", "BUILDKITE_COMMIT", "GIT_COMMIT"])
                .filter(is_commit)
        }),
        ci_run: ci_run(),
    }
}

pub fn ci_run() -> Option<String> {
    let github = || Some(format!("{}/actions/runs/{}", github_repository()?, first(&["GITHUB_RUN_ID"])?));
    let url =
        github().or_else(|| first(&["CI_JOB_URL", "CIRCLE_BUILD_URL", "BUILDKITE_BUILD_URL", "BUILD_URL"]));
    // A URL may hold a password.
    url.filter(|url| !url.contains('@'))
}

fn github_repository() -> Option<String> {
    let server = first(&["GITHUB_SERVER_URL"]).unwrap_or_else(|| "https://github.com".to_owned());
    Some(format!("{server}/{}", first(&["GITHUB_REPOSITORY"])?))
}

/// The first of these variables that has a value.
pub fn first(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// The same however it was cloned, and without any credentials. A folder is no repository that others know.
fn repository(remote: &str) -> Option<String> {
    let (scheme, rest) = remote.trim().split_once("://").unwrap_or(("", remote.trim()));
    let rest = rest.rsplit('@').next()?.split(['?', '#']).next()?;
    let (host, path) = rest.split_once(if scheme.is_empty() { ':' } else { '/' })?;
    let (host, path) = (host.split(':').next()?, path.trim_matches('/').trim_end_matches(".git"));
    (host.len() > 1 && !host.contains('/')).then(|| format!("{host}/{path}").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::repository;

    #[test]
    fn a_repository_is_the_same_however_it_was_cloned() {
        for remote in [
            "git@github.com:Acme/shop.git\n",
            "https://github.com/acme/shop/",
            "https://x-access-token:se/cr@t@github.com/acme/shop.git?token=secret",
            "ssh://git@github.com:22/acme/shop",
        ] {
            assert_eq!(repository(remote).as_deref(), Some("github.com/acme/shop"), "{remote}");
        }
        for folder in ["/srv/git/shop", "../shop", "file:///srv/shop", r"C:\git\shop"] {
            assert_eq!(repository(folder), None, "{folder}");
        }
    }
}
