use ecsmith_manifest::{Condition, Definition, KeyPath, Service, Volume};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{EVERY_KEY, main_of, one_error_each, run, run_beside, run_with};

fn with_services(lines: &str) -> String {
    format!("name: a\nservices:\n{}", lines.lines().map(|line| format!("  {line}\n")).collect::<String>())
}

#[test]
fn a_service_inherits_the_whole_task_and_nothing_else() {
    let services =
        run(&EVERY_KEY.replace("\nservices:\n", "\nservices:\n  copy: {from: web}\n")).manifest().services;
    assert_eq!(
        services["copy"],
        Service { task: services["web"].task.clone(), from: Some("web".to_owned()), ..Service::default() }
    );
}

#[test]
fn maps_merge_lists_replace_and_null_removes_along_a_chain_in_any_order() {
    let text = with_services(
        "web: {from: b, env: {B: null, D: 4}, user: null}
b: {from: c, command: [z], env: {C: 3}}
c: {image: i, user: u, command: [x, y], env: {A: 1, B: 2}}",
    );
    let main = run(&text).main();
    assert_eq!((main.image.as_str(), main.user, main.command.unwrap()), ("i", None, vec!["z".to_owned()]));
    assert_eq!(main.env.keys().collect::<Vec<_>>(), ["A", "C", "D"]);
}

#[test]
fn an_environment_reaches_a_child_through_its_parent_and_can_remove_what_is_inherited() {
    let text = with_services("b: {image: i, env: {A: 1}}\nweb: {from: b}")
        + "environments: {prod: {services: {b: {image: j}, web: {env: {A: null}}}}}";
    let main = run_with(&text, Some("prod"), &[]).main();
    assert_eq!((main.image.as_str(), main.env.len()), ("j", 0));
}

#[test]
fn an_inherited_value_leads_to_the_line_that_it_came_from() {
    let outcome = run(&with_services("b:\n  image: i\n  cpu: 256\nweb:\n  from: b\n  cpu: 512"));
    let web = KeyPath::root().key("services").key("web");
    let line = |key| outcome.source.position(outcome.loaded.map.span(&web.key(key))).0;
    assert_eq!([line("image"), line("cpu"), line("memory")], [4, 8, 6]);
}

#[test]
fn references_to_the_main_container_follow_it_to_the_childs_name() {
    let text = with_services(
        "b:
  image: i
  raw: {task_definition: {proxyConfiguration: {containerName: b}, volumes: [name: b]}}
  sidecars:
    b2: {image: i, depends_on: {b: healthy}, volumes_from: 'b:ro'}
    c: {image: i, depends_on: [b, b2]}
web: {from: b}",
    );
    let task = run(&text).web().task;
    let Definition::Containers { sidecars, .. } = task.definition else { panic!("{task:?}") };
    assert_eq!(sidecars["b2"].depends_on["web"], Condition::Healthy);
    assert_eq!(sidecars["b2"].volumes_from, [("web".to_owned(), true)]);
    assert_eq!(sidecars["c"].depends_on.keys().collect::<Vec<_>>(), ["b2", "web"]);
    assert_eq!(
        Value::Object(task.raw),
        json!({"proxyConfiguration": {"containerName": "web"}, "volumes": [{"name": "b"}]})
    );
}

#[test]
fn an_inherited_volume_keeps_its_file_system() {
    let text = with_services(
        "b: {image: i, volumes: {kept: {efs: true}, own: {efs: true}, back: {efs: true}}}
c: {from: b, volumes: {added: {efs: true}, back: null}}
web: {from: c, volumes: {kept: {efs: {path: /p}}, own: {efs: {name: mine}}, back: {efs: true}}}",
    );
    let name = |volume| if let Volume::NewEfs(efs) = volume { efs.name } else { panic!("{volume:?}") };
    let names: Vec<_> = run(&text).web().task.volumes.into_values().map(name).collect();
    assert_eq!(names, ["c.added", "web.back", "b.kept", "mine"]);
}

#[test]
fn a_childs_own_kind_of_containers_displaces_the_parents() {
    let text = with_services("b: {image: i, port: 80, cpu: 512, exec: true, logs: {retention: 7, driver: none}, iam: {task_role: r}}
file: {from: b, task_definition: '${FILE}'}
family: {from: b, task_definition: f}
keys: {from: family, image: j}");
    let services =
        run_beside(&text, &[("t.json", br#"[{"name": "a"}]"#)], &[("FILE", "t.json")]).manifest().services;
    let [parent, file, family] = ["b", "file", "family"].map(|name| &services[name].task);
    assert!(matches!(file.definition, Definition::File(_)));
    assert_eq!((file.cpu, &file.logs, &file.iam), (parent.cpu, &parent.logs, &parent.iam));
    assert_eq!(
        (&family.definition, family.cpu, family.exec),
        (&Definition::Existing("f".into()), None, true)
    );
    assert_eq!(main_of(&services["keys"]).image, "j");
}

#[test]
fn mistakes_in_from_give_one_error() {
    let cases = [
        "web: {from: web}",
        "a: {from: b}\nb: {from: c}\nc: {from: b}",
        "web: {image: i}\nb: {from: wbe}",
        "b: {from: [web]}",
        "b: {from: '${WHO}'}",
        "b: {from: , image: i}",
        "web: {image: i}\nb: {form: web, image: i}",
        "web: {image: i, cpu: 1}\nb: {from: web}\nc: {from: b}",
        "web: nginx\nb: {from: web}",
        "web: {image: i, env: {A: 1}}\nb: {from: web, env: }",
        "web: {image: i, sidecars: {b: {image: j}}}\nb: {from: web}",
        "web: {image: i, mounts: {v: /v}, volumes: {v: {}}}\nb: {from: web, volumes: null}",
    ];
    assert_snapshot!(one_error_each(&cases, with_services));
}
