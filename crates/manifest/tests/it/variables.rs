use ecsmith_manifest::Count;

use crate::support::{main_of, one_error_each, run_with, with_service};

const VARIABLES: &[(&str, &str)] =
    &[("SET", "x"), ("EMPTY", ""), ("NESTED", "${SET}"), ("WORDS", "a 'b; c"), ("N", "3")];

#[test]
fn references_expand_once_and_the_rest_is_left_alone() {
    let cases = [
        ("a${SET}b${SET}", "axbx"),
        ("${EMPTY}", ""),
        ("${SET:-d} ${EMPTY:-d} ${UNSET:-d} ${UNSET:-}", "x d d "),
        ("${UNSET:-${EMPTY:-${SET}}}", "x"),
        ("${SET:-${UNSET}}", "x"),
        (r#"${UNSET:-{"a": {}}}"#, r#"{"a": {}}"#),
        ("${SET:?why}", "x"),
        ("${NESTED}", "${SET}"),
        ("$SET $$ $ $${SET} $${1%.*}", "$SET $$ $ ${SET} ${1%.*}"),
    ];
    for (written, value) in cases {
        let web = run_with(&with_service(&format!("env: {{A: '{written}'}}")), None, VARIABLES).web();
        assert_eq!(main_of(&web).env["A"], value, "{written}");
    }
}

#[test]
fn a_variable_can_give_a_number_but_only_one_argument() {
    let web =
        run_with(&with_service("count: ${N}\ncommand: run --to=${WORDS} ${UNSET:-y z}"), None, VARIABLES)
            .web();
    assert_eq!(web.count, Count::Tasks(3));
    assert_eq!(main_of(&web).command.unwrap(), ["run", "--to=a 'b; c", "y", "z"]);
    let whole = run_with(&with_service("command: ${WORDS}"), None, VARIABLES);
    assert!(whole.only_diagnostic().message.contains("never split"));
}

#[test]
fn bad_references_say_what_to_write() {
    let cases = [
        "user: ${WHO}",
        "user: ${WHO:?ask the platform team}",
        "user: ${WHO",
        "user: ${WHO-a}",
        "user: ${{ who }}",
        "iam:\n  statements:\n    - {actions: 's3:*', resources: 'arn:aws:s3:::home/${aws:username}/*'}",
        "user: ${cognito-identity.amazonaws.com:sub}",
        "user: ${*}",
    ];
    insta::assert_snapshot!(one_error_each(&cases, with_service));
}

#[test]
fn each_missing_variable_in_a_value_is_reported() {
    let outcome = run_with(&with_service("user: ${A}:${B}"), None, &[]);
    assert_eq!(outcome.loaded.diagnostics.len(), 2);
}

#[test]
fn diagnostics_never_hold_a_variables_value_or_an_env_value() {
    let text = "
name: ${S}
network: {cidr: '${CIDR}', nat: '${S}'}
services:
  web:
    image: a
    memory: ${SMALL}
    command: ${S} | b
    env: {A: '${hunter2 x}', B: [hunter2], C=hunter2, G:hunter2, D: *hunter2, E: !hunter2 x, F: 'hunter2${'}";
    let outcome = run_with(text, None, &[("S", "hunter2 x"), ("CIDR", "10.77.1.1/16"), ("SMALL", "7.77")]);
    assert_eq!(outcome.loaded.diagnostics.len(), 12, "{}", outcome.report());
    for error in outcome.loaded.diagnostics {
        let shown = format!("{} {} {}", error.message, error.fix, error.path);
        assert!(!shown.contains("hunter2") && !shown.contains("77"), "{shown}");
    }
}
