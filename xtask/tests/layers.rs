//! Within a crate, no two folders import each other. Cargo keeps the layers between crates.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The simulator follows AWS, whose services do call each other, and the client is generated.
const EXEMPT: [&str; 2] = ["sim", "aws"];

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect()
}

fn source(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|_| children(path).iter().map(|it| source(it)).collect())
}

#[test]
fn no_two_folders_import_each_other() {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (mut imports, crates) = (BTreeSet::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates"));
    for package in children(&crates).iter().filter(|it| !EXEMPT.contains(&&*name(it))) {
        let folders = Vec::from_iter(children(&package.join("src")).into_iter().filter(|it| it.is_dir()));
        for from in &folders {
            let text = source(from);
            let named =
                folders.iter().filter(|to| *to != from && text.contains(&format!("crate::{}::", name(to))));
            imports.extend(named.map(|to| (name(package), name(from), name(to))));
        }
    }
    assert!(imports.contains(&("kinds".into(), "storage".into(), "network".into())));
    let mutual = imports
        .iter()
        .filter(|(package, from, to)| imports.contains(&(package.clone(), to.clone(), from.clone())));
    assert_eq!(Vec::from_iter(mutual), Vec::<&(String, String, String)>::new());
}

/// EFS stands for any feature. What it takes to reach one shows in how far its words have spread.
#[test]
fn a_features_words_stay_in_its_own_folders() {
    fn folders_naming(words: &[&str], folder: &Path, found: &mut BTreeSet<PathBuf>) {
        for path in children(folder) {
            if path.is_dir() {
                folders_naming(words, &path, found);
            } else if words.iter().any(|word| source(&path).contains(word)) {
                found.insert(folder.to_owned());
            }
        }
    }
    let words =
        ["EFS", "Efs", "efs_", "efs::", "elasticfilesystem", "file_system", "access_point", "mount_target"];
    let (mut found, crates) = (BTreeSet::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates"));
    for package in ["engine", "ecs", "rollout", "kinds", "stack", "doctor", "ops", "ecsmith"] {
        folders_naming(&words, &crates.join(package).join("src"), &mut found);
    }
    // The first is an example in the help of `--delete-data`.
    let expected = ["ecsmith/src/commands", "ecs/src/revision", "kinds/src/storage", "stack/src/lower"];
    assert_eq!(found, BTreeSet::from(expected.map(|folder| crates.join(folder))));
}
