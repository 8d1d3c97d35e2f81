use crate::harness::{Project, Run, WORKER, assert_run};

#[test]
fn the_sandbox_reads_no_aws_settings() {
    let project = Project::new(WORKER);
    project.write("absent", "[not a config file");
    let mut command = project.command("up --sandbox --yes --profile nobody");
    Run::of(command.env_remove("AWS_SECRET_ACCESS_KEY")).exits(0).says("no effect with --sandbox");
    project.assert_nothing_called();
    assert_eq!(project.read(".ecsmith/.gitignore"), "*\n");
}

#[test]
fn reset_forgets_the_account_even_a_damaged_one() {
    let project = Project::up(WORKER);
    project.write(".ecsmith/sandbox.json", "{");
    project.run("status --sandbox").exits(2).says("ecsmith sandbox reset");
    assert_run!("reset", project.run("sandbox reset"));
    assert_run!("reset_again_json", project.run("sandbox reset --json"));
    project.run("status --sandbox").exits(0).shows("not up");
}

#[test]
fn the_clock_moves_on_between_commands() {
    let project = Project::new(WORKER);
    project.run("up --sandbox --yes --no-wait").exits(0);
    let health = || project.run("status --sandbox --json").json()["services"][0]["health"].take();
    assert!((0..20).any(|_| health() == "healthy"));
}

#[test]
fn a_fresh_account_is_the_manifests_unless_the_world_names_one() {
    let manifest = format!("{WORKER}account: 222222222222\n");
    for (world, code) in [("seed: 7", 0), ("account: '123456789012'", 2)] {
        let project = Project::new(&manifest);
        project.write("world.yaml", world);
        project.run("status --sandbox --world world.yaml --json").exits(code).shows("222222222222");
    }
}

#[test]
fn a_saved_account_keeps_its_number() {
    let project = Project::new(WORKER);
    project.run("status --sandbox").exits(0);
    project.edit("name: shop", "name: shop\naccount: 222222222222");
    assert_run!("sandbox_other_account", project.run("status --sandbox"));
}

#[test]
fn a_world_holds_until_another_replaces_it() {
    let project = Project::new(WORKER);
    project.write("denying.yaml", "denied: ['ecs:*']");
    project.write("plain.yaml", "");
    project.run("status --sandbox --world denying.yaml").exits(2);
    project.run("status --sandbox").exits(2).says("denied");
    project.run("status --sandbox --world plain.yaml").exits(0);
}

#[test]
fn the_worlds_variables_fill_unset_ones_in_the_sandbox_only() {
    let project = Project::new(&WORKER.replace("shop/worker:v1", "'shop/worker:${TAG}'"));
    project.write("world.yaml", "variables: {TAG: simulated-tag}");
    project.run("check --sandbox").exits(2).says("TAG");
    project.run("check --sandbox --world world.yaml").exits(0);
    assert!(!project.path(".ecsmith").exists());

    project.run("plan --sandbox --world world.yaml").exits(0).shows("worker:simulated-tag");
    project.run("plan --sandbox").exits(0).shows("worker:simulated-tag");
    project.run("check --sandbox").exits(0);
    Run::of(project.command("plan --sandbox").env("TAG", "mine")).exits(0).shows("worker:mine");
    project.run("check").exits(2).says("TAG");
}

#[test]
fn existing_resources_can_be_given_once() {
    let project = Project::new(WORKER);
    project.write("one.yaml", "existing: {clusters: {one: {}}}");
    project.write("two.yaml", "existing: {clusters: {two: {}}}");
    project.run("status --sandbox").exits(0);
    project.run("status --sandbox --world one.yaml").exits(0);
    project.run("status --sandbox --world one.yaml").exits(0);
    project.run("status --sandbox --world two.yaml").exits(2).says("other existing").says("sandbox reset");
}

#[test]
fn a_bad_world_is_refused_with_its_line() {
    let project = Project::new(WORKER);
    project.write("world.yaml", "seed: 1\ndenid: []\n");
    project.run("plan --sandbox --world world.yaml").exits(2).says("world.yaml:2:1");
    project.run("sandbox serve --world nowhere.yaml").exits(2).says("nowhere.yaml does not exist");
    assert!(!project.path(".ecsmith").exists());
}

#[test]
fn serve_announces_nothing_that_it_cannot_serve() {
    let project = Project::empty();
    project.run("sandbox serve --speed 0").exits(2).says("speed").hides("export");
    let taken = project.silent.local_addr().unwrap().port();
    project
        .run(&format!("sandbox serve --port {taken}"))
        .exits(2)
        .says("choose another --port")
        .hides("export");
}
