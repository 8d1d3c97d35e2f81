//! Just enough of a shell to tell what a script leaves in one file.
//!
//! It follows quoting, `echo`, `printf`, `cat` and `tee` with redirections and here-documents, and `exit`.
//! Other commands do nothing, conditions are not judged, and every expansion is empty.

use std::iter::Peekable;
use std::str::Chars;

type Input<'a> = Peekable<Chars<'a>>;

#[derive(Default)]
struct Command {
    words: Vec<String>,
    /// The file that its output goes to, and whether that is added to.
    target: Option<(String, bool)>,
    /// The word that ends its here-document, and whether that word was quoted.
    delimiter: Option<(String, bool)>,
    pipes: bool,
}

pub fn run(script: &str, path: &str, file: &mut String) {
    let mut input = script.chars().peekable();
    while input.peek().is_some() {
        let mut piped = String::new();
        for command in line(&mut input) {
            let stdin =
                command.delimiter.as_ref().map_or(piped, |(end, quoted)| document(&mut input, end, *quoted));
            let words: Vec<_> = command
                .words
                .iter()
                .map(String::as_str)
                .skip_while(|word| matches!(*word, "sudo" | "then" | "do"))
                .collect();
            let mut write = |target: &str, appends: bool, text: &str| {
                if target == path {
                    file.truncate(if appends { file.len() } else { 0 });
                    file.push_str(text);
                }
            };
            let output = match words[..] {
                ["exit", ..] => return,
                ["echo", "-n", ref rest @ ..] => rest.join(" "),
                ["echo", ref rest @ ..] => rest.join(" ") + "\n",
                ["printf", format] => format.replace("\\n", "\n"),
                ["printf", format, ref rest @ ..] => {
                    rest.iter().map(|word| format.replace("\\n", "\n").replacen("%s", word, 1)).collect()
                }
                ["tee", ref rest @ ..] => {
                    rest.iter().for_each(|target| write(target, rest.contains(&"-a"), &stdin));
                    stdin
                }
                ["cat"] => stdin,
                _ => String::new(),
            };
            if let Some((target, appends)) = &command.target {
                write(target, *appends, &output);
            }
            piped = if command.pipes { output } else { String::new() };
        }
    }
}

/// The commands up to the next newline that is not quoted.
fn line(input: &mut Input) -> Vec<Command> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    while let Some(&next) = input.peek() {
        if !is_special(next) && next != '#' {
            command.words.push(word(input).0);
            continue;
        }
        input.next();
        match next {
            '\n' => break,
            '#' => while input.next_if(|&c| c != '\n').is_some() {},
            '>' => {
                let appends = input.next_if_eq(&'>').is_some();
                command.target = Some((word(input).0, appends));
            }
            '<' if input.next_if_eq(&'<').is_some() => {
                input.next_if_eq(&'-');
                command.delimiter = Some(word(input));
            }
            ';' | '&' | '|' => {
                command.pipes = next == '|';
                commands.push(std::mem::take(&mut command));
            }
            _ => {}
        }
    }
    commands.push(command);
    commands
}

fn is_special(c: char) -> bool {
    " \t\n;&|<>".contains(c)
}

/// The next word, and whether any of it was quoted.
fn word(input: &mut Input) -> (String, bool) {
    while input.next_if(|&c| c == ' ' || c == '\t').is_some() {}
    let (mut word, mut quoted) = (String::new(), false);
    while let Some(next) = input.next_if(|&c| !is_special(c)) {
        quoted |= "'\"\\".contains(next);
        match next {
            '\'' => word.extend(input.by_ref().take_while(|&c| c != '\'')),
            '"' => word += &expanded(input, Some('"')),
            '\\' => word.extend(input.next().filter(|&c| c != '\n')),
            '$' | '`' => word.extend(skip_expansion(input, next)),
            _ => word.push(next),
        }
    }
    (word, quoted)
}

/// Text in double quotes, or with no `end` the whole of a here-document whose delimiter is not quoted.
fn expanded(input: &mut Input, end: Option<char>) -> String {
    let mut text = String::new();
    while let Some(next) = input.next().filter(|&c| Some(c) != end) {
        match next {
            '\\' => text.push(input.next_if(|&c| "$`\\".contains(c) || Some(c) == end).unwrap_or(next)),
            '$' | '`' => text.extend(skip_expansion(input, next)),
            _ => text.push(next),
        }
    }
    text
}

/// Gives back a dollar sign that starts nothing.
fn skip_expansion(input: &mut Input, start: char) -> Option<char> {
    let in_name = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
    let end = match input.peek() {
        _ if start == '`' => '`',
        Some('(') => ')',
        Some('{') => '}',
        Some(next) if in_name(next) => {
            while input.next_if(in_name).is_some() {}
            return None;
        }
        _ => return Some(start),
    };
    input.find(|&c| c == end);
    None
}

fn document(input: &mut Input, end: &str, quoted: bool) -> String {
    let mut text = String::new();
    while input.peek().is_some() {
        let line: String = input.by_ref().take_while(|&c| c != '\n').collect();
        if line.trim_start_matches('\t') == end {
            break;
        }
        text += &(line + "\n");
    }
    if quoted { text } else { expanded(&mut text.chars().peekable(), None) }
}
