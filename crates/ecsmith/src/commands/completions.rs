//! `ecsmith completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::error::Exit;
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith completions bash > ~/.local/share/bash-completion/completions/ecsmith
  ecsmith completions fish > ~/.config/fish/completions/ecsmith.fish";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(&Args { shell }: &Args, ui: &Ui) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ecsmith", &mut script);
    ui.verbatim(String::from_utf8_lossy(&script));
    Exit::Done
}
