use crate::support::{main_of, run, run_with, with_service};

#[track_caller]
fn assert_refused(text: &str, limit: &str) {
    let outcome = run(text);
    assert!(outcome.only_diagnostic().message.contains(limit), "{}", outcome.only_diagnostic().message);
}

#[test]
fn five_hundred_services_that_share_a_large_anchor_load() {
    let env: String = (0..200).map(|n| format!("  VARIABLE_{n}: some value of a usual length\n")).collect();
    let services: String =
        (0..500).map(|n| format!("  s{n}: {{image: a, env: {{<<: *env, OWN: b}}}}\n")).collect();
    let manifest = run(&format!("name: a\nx-env: &env\n{env}services:\n{services}")).manifest();
    assert_eq!(manifest.services.len(), 500);
    assert_eq!(main_of(&manifest.services["s499"]).env.len(), 201);
}

#[test]
fn aliases_cannot_multiply_without_bound() {
    let levels = |first: &str| {
        let level = |n: usize| format!("x-{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
        format!("name: a\nx-0: &a0 {first}\n{}", (1..12).map(level).collect::<String>())
    };
    assert_refused(&levels("a"), "1000000 keys and values");
    assert_refused(&levels(&"a".repeat(10_000)), "32 MiB");
}

#[test]
fn nesting_is_bounded_however_it_is_reached() {
    assert_refused(&format!("x-a: {}", "[".repeat(100_000)), "32 levels");
    assert_refused(&format!("x-a:\n{}a", "- ".repeat(100_000)), "32 levels");
    let chain: String = (1..100).map(|n| format!("x-{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert_refused(&format!("x-0: &a0 a\n{chain}"), "32 levels");
    assert_refused(
        &with_service(&format!("user: {}{}", "${A:-".repeat(1000), "}".repeat(1000))),
        "32 levels",
    );
}

#[test]
fn text_is_bounded_in_the_file_and_from_variables() {
    assert_refused(&"#".repeat((4 << 20) + 1), "4 MiB");
    let text = with_service(&format!("user: {0}\nworking_dir: {0}", "${BIG}".repeat(1000)));
    let outcome = run_with(&text, None, &[("BIG", &"a".repeat(1 << 20))]);
    assert!(outcome.only_diagnostic().message.contains("32 MiB"));
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let tags: String = (0..2000).map(|n| format!("  t{n}: []\n")).collect();
    let errors = run(&format!("name: a\ntags:\n{tags}")).loaded.diagnostics;
    assert_eq!(errors.len(), 1001);
    assert_eq!(errors[1000].message, "stopped listing problems after 1000");
}

#[test]
fn the_number_of_services_is_bounded() {
    let services: String = (0..=10_000).map(|n| format!("  s{n}: *a\n")).collect();
    assert_refused(&format!("name: a\nx-a: &a {{image: a}}\nservices:\n{services}"), "10000 entries");
}

#[test]
fn inheritance_is_bounded_in_length_and_in_size() {
    let chain: String = (0..100).map(|n| format!("  s{n}: {{from: s{}}}\n", n + 1)).collect();
    let outcome = run(&format!("name: a\nservices:\n{chain}  s100: {{image: a}}"));
    assert!(outcome.loaded.diagnostics[0].message.contains("32 levels"));

    let heirs: String = (0..40).map(|n| format!("  s{n}: {{from: big}}\n")).collect();
    let outcome = run(&format!("name: a\nservices:\n  big: {{image: {}}}\n{heirs}", "a".repeat(1 << 20)));
    assert!(outcome.loaded.diagnostics[0].message.contains("1000000 inherited values"));
}
