//! `ecsmith man`

use std::path::PathBuf;
use std::{fs, io};

use clap::CommandFactory;
use clap_mangen::Man;

use crate::cli::Cli;
use crate::error::{Error, Exit};
use crate::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  ecsmith man | man -l -
  ecsmith man --output ~/.local/share/man/man1";

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write it, and a page for each command, into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub fn run(Args { output }: &Args, ui: &Ui) -> Result<Exit, Error> {
    let write = || -> io::Result<()> {
        if let Some(folder) = output {
            fs::create_dir_all(folder)?;
            return clap_mangen::generate_to(Cli::command(), folder);
        }
        let mut page = Vec::new();
        Man::new(Cli::command()).render(&mut page)?;
        ui.verbatim(String::from_utf8_lossy(&page));
        Ok(())
    };
    write().map_err(|error| {
        Error::refused(format!("cannot write the pages: {error}"), "choose another folder")
    })?;
    Ok(Exit::Done)
}
