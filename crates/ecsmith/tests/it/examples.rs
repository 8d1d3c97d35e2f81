use std::fs;
use std::path::Path;

use crate::harness::Project;

#[test]
fn every_example_comes_up_settles_and_goes_down() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    // The examples are the repository's, and a packaged crate has none.
    if !workspace.join("crates/ecsmith").is_dir() {
        return;
    }
    let files = fs::read_dir(workspace.join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let manifests: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|kind| kind == "yaml")).collect();
    assert!(!manifests.is_empty());
    for manifest in manifests {
        println!("{}", manifest.display());
        let project = Project::new(&fs::read_to_string(manifest).unwrap());
        for stack in project.run("check --json").exits(0).json()["stacks"].as_array().unwrap() {
            let env = stack["env"].as_str().map(|env| format!("--env {env}")).unwrap_or_default();
            life_cycle(&project, &env);
        }
    }
}

fn life_cycle(project: &Project, env: &str) {
    let run = |command: &str| project.run(&format!("{command} --sandbox --json {env}"));
    run("up --yes").exits(0);
    run("plan --exit-code").exits(0);
    if run("status").exits(0).json()["protected"] == true {
        run("down --yes").exits(2).says("protected");
    } else {
        run("down --yes --delete-data").exits(0);
        assert_eq!(run("status").json()["exists"], false);
    }
    // Environments may name different accounts.
    project.run("sandbox reset").exits(0);
}
