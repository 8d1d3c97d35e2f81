//! Text as one word of a POSIX shell.

use crate::ui::is_unsafe;

/// Quoted only if it has to be.
pub fn word(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_./:@=".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) { text.to_owned() } else { quoted(text) }
}

/// What a terminal would act on is left for `printf` to make, so the word is as safe to show as to run.
pub fn quoted(text: &str) -> String {
    let pieces = text.chars().map(|character| match character {
        '\'' => r"'\''".to_owned(),
        // No shell variable can hold it.
        '\0' => String::new(),
        // `$(...)` would drop a line break.
        _ if character == '\n' || !is_unsafe(character) => character.to_string(),
        _ => {
            let bytes = character.to_string().into_bytes();
            let octal: Vec<_> = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
            format!(r#"'"$(printf '{}')"'"#, octal.concat())
        }
    });
    format!("'{}'", pieces.collect::<String>())
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_back_exactly_the_text() {
        let texts = [
            "",
            "a b",
            "it's",
            "$(echo no) `echo no` $HOME \\ \" ; * #",
            "a\nb\n",
            "\x1b[2J\t\r\u{202e}",
            "日本",
        ];
        for text in texts {
            let script = format!("VALUE={}; printf %s \"$VALUE\"", word(text));
            assert!(!script.contains(|character| is_unsafe(character) && character != '\n'));
            let output = Command::new("sh").args(["-c", r#"eval "$1""#, "sh", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), text);
        }
    }
}
