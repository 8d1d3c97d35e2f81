//! The top of `--help`, with the commands by purpose; and the way from other tools' commands to ours.

use std::fmt::Write;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches};

use crate::cli::Cli;
use crate::error::Error;
use crate::ui::style::{ACCENT, STRONG};

const GROUPS: [(&str, &[&str]); 6] = [
    ("Build and remove a stack", &["init", "check", "plan", "up", "down"]),
    ("Release", &["build", "deploy", "rollback", "restart", "promote", "abort", "wait", "history"]),
    ("Look at it", &["status", "ps", "logs", "metrics", "doctor", "outputs", "ls"]),
    ("Work with it", &["run", "exec", "scale", "secret", "unlock"]),
    ("Move in and out", &["import", "render", "export", "cluster"]),
    ("Set up and try out", &["policy", "graph", "schema", "sandbox", "selftest", "completions", "man"]),
];

/// They are no aliases, since what `destroy` does with data, for one, is not what `down` does.
const OTHER_TOOLS: [(&str, &str); 4] =
    [("apply", "up"), ("destroy", "down"), ("diff", "plan"), ("validate", "check")];

pub fn parse() -> Result<Cli, clap::Error> {
    let (command, mut listing) = (Cli::command(), String::new());
    for (purpose, names) in GROUPS {
        let _ = writeln!(listing, "{STRONG}{purpose}:{STRONG:#}");
        for about in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let (name, text) = (about.get_name(), about.get_about().unwrap_or_default());
            let _ = writeln!(listing, "  {ACCENT}{name}{ACCENT:#}{:1$}{text}", "", 13 - name.len());
        }
        listing.push('\n');
    }
    let template =
        format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listing}{{all-args}}{{after-help}}");
    let mut command = command
        .override_usage("ecsmith [OPTIONS] <COMMAND>")
        .help_template(template)
        .mut_subcommands(|it| it.hide(true));
    Cli::from_arg_matches(&command.try_get_matches_from_mut(std::env::args_os())?)
        .map_err(|it| it.format(&mut command))
}

pub fn explain(usage: clap::Error) -> Error {
    let typed = match usage.get(ContextKind::InvalidSubcommand) {
        Some(ContextValue::String(typed)) => OTHER_TOOLS.iter().find(|(theirs, _)| theirs == typed),
        _ => None,
    };
    match typed {
        Some((theirs, ours)) => Error::refused(
            format!("ecsmith has no `{theirs}`, and calls that `{ours}`"),
            format!("run `ecsmith {ours}`"),
        ),
        None => Error::Usage(usage),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_once_and_fits_its_line() {
        let command = Cli::command();
        let mut listed = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.iter().copied()));
        let mut all = Vec::from_iter(command.get_subcommands().map(clap::Command::get_name));
        [&mut listed, &mut all].into_iter().for_each(|it| it.sort_unstable());
        assert_eq!(listed, all);
        for about in command.get_subcommands().filter_map(clap::Command::get_about) {
            assert!(about.to_string().len() <= 65, "{about}");
        }
    }
}
