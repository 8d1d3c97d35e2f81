//! Each importer, on small inputs that were written for these tests.

#![allow(clippy::unwrap_used)]

mod compose;
mod others;
mod terraform;

use std::path::Path;

use ecsmith_convert::Imported;
use ecsmith_engine::Failure;

/// The manifest and all that is said of it, or the refusal.
struct Said(String);

fn import(files: &[(&str, &str)], importer: impl Fn(&Path) -> Result<Imported, Failure>) -> Said {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("shop");
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
    let said = |failure: &Failure| format!("{failure}\n{failure:?}\n");
    Said(importer(&folder).map_or_else(
        |failure| format!("refused: {}", said(&failure)),
        |Imported { manifest, variables, notes, cautions }| {
            let origins =
                variables.iter().filter_map(|it| Some(format!("{} is {}\n", it.name, it.origin.as_ref()?)));
            let notes = notes.iter().map(|it| format!("note: {}: {}\n", it.subject, it.message));
            let cautions = cautions.iter().map(|it| format!("caution: {}", said(it)));
            [manifest].into_iter().chain(cautions).chain(origins).chain(notes).collect()
        },
    ))
}

impl Said {
    #[track_caller]
    fn has(self, parts: &[&str]) -> Self {
        parts.iter().for_each(|part| assert!(self.0.contains(part), "no `{part}` in\n{}", self.0));
        self
    }

    #[track_caller]
    fn lacks(self, parts: &[&str]) -> Self {
        parts.iter().for_each(|part| assert!(!self.0.contains(part), "`{part}` is in\n{}", self.0));
        self
    }
}
