use crate::harness::{Project, WEB, WORKER, assert_run};

#[test]
fn format_json_is_the_json_flag() {
    let project = Project::up(WORKER);
    let json = project.run("outputs --sandbox --json").exits(0).json();
    assert_eq!(project.run("outputs --sandbox --format json").exits(0).json(), json);
    project.run("outputs --sandbox --format env --json").exits(2).says("drop one").hides("export");
}

#[test]
fn format_env_exports_each_value_and_nothing_on_failure() {
    assert_eq!(Project::new(WEB).run("outputs --sandbox --format env").exits(2).stdout, "");
    assert_run!("outputs_env", Project::up(WEB).run("outputs --sandbox --format env"));
}

#[test]
#[cfg(unix)]
fn variables_survive_eval_whatever_they_hold() {
    let manifest =
        WEB.replace("  web:", "  my-web:").replace("public: true", r#"public: true, path: "/a'$b&c""#);
    let project = Project::up(&manifest);
    let script = project.run("outputs --sandbox --format env").exits(0).stdout;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"eval "$1"; printf %s "$ECSMITH_SERVICES_MY_WEB_URL""#, "sh", &script]);
    let url = crate::harness::Run::of(&mut shell).exits(0).stdout;
    assert!(url.ends_with("/a'$b&c"), "{url}");
    assert_eq!(project.run("outputs --sandbox --json").json()["services"]["my-web"]["url"], url);
}

#[test]
fn a_variable_that_two_values_would_share_is_left_out() {
    let project = Project::up(&format!("{WORKER}  worker-task-definition: {{image: a}}\n"));
    let run = project.run("outputs --sandbox --format env").exits(0).shows("ECSMITH_SERVICES_WORKER_ARN=");
    run.says("services.worker.task_definition_arn").hides("ECSMITH_SERVICES_WORKER_TASK_DEFINITION_ARN=");
}
