//! A plan as a comment on a pull request.

use ecsmith_engine::Failure;
use ecsmith_ops::{Estimate, Proposal};

use super::plan::Depth;
use super::{Place, cost, plan};
use crate::ui::{Line, clean};

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST: usize = 65_000;
const WIDTH: usize = 100;
const MOST_NOTES: usize = 20;

pub fn plan(proposal: &Proposal, estimate: &Estimate, objections: &[Failure], place: Place<'_>) -> String {
    let mut blocks = vec![format!("### {}", escaped(&plan::heading(place).text()))];
    blocks.extend(plan::conclusion(proposal).iter().take(MOST_NOTES).map(|line| escaped(line.text().trim())));
    let overview = Vec::from_iter(
        plan::overview(&proposal.plan).iter().map(|line| format!("- {}", escaped(&line.text()))),
    );
    blocks.extend((!overview.is_empty()).then(|| overview.join("\n")));
    blocks.extend(proposal.cautions.iter().map(|it| format!("> **Warning:** {}", escaped(&it.summary))));
    blocks.extend(objections.iter().map(|Failure { summary, details, fix, .. }| {
        let rest = details.iter().chain(fix).map(|line| format!("\n> - {}", escaped(line)));
        format!("> **`up` will refuse:** {}{}", escaped(summary), rest.collect::<String>())
    }));
    let notes = proposal.notices.iter().take(MOST_NOTES);
    blocks.extend(notes.map(|notice| format!("**Notice:** {}", escaped(notice))));
    if !estimate.items.is_empty() {
        let rows = estimate
            .items
            .iter()
            .map(|item| format!("\n| {} |", cost::cells(item, estimate).map(|it| escaped(&it)).join(" | ")));
        blocks.push(cost::heading(estimate));
        blocks.push(format!("| Number | Item | A month |\n|--:|---|--:|{}", rows.collect::<String>()));
        blocks.push(escaped(&cost::caveat(estimate, place.is_simulated)));
    }
    blocks.extend(cost::of_kept(estimate).map(|it| escaped(&it)));
    let [brief, full] =
        [Depth::Summary, Depth::Full].map(|depth| plan::details(&proposal.plan, WIDTH, depth));
    let is_all = brief.iter().map(Line::text).eq(full.iter().map(Line::text));
    let folds = [("The changes", &brief), ("Every field of what is created", &full)];
    for (title, lines) in folds.into_iter().take(if is_all { 1 } else { 2 }).filter(|(_, it)| !it.is_empty())
    {
        let room = LONGEST.saturating_sub(blocks.iter().map(|block| block.len() + 2).sum());
        blocks.push(format!("<details><summary>{title}</summary>\n\n{}\n\n</details>", fenced(lines, room)));
    }
    blocks.join("\n\n")
}

/// The fence is longer than any run of backticks within it, so no value can close it.
fn fenced(lines: &[Line], room: usize) -> String {
    let (mut body, mut longest_run) = (String::new(), 2);
    for (index, line) in lines.iter().map(Line::text).enumerate() {
        let run = line.split(|it| it != '`').map(str::len).fold(longest_run, usize::max);
        if body.len() + line.len() + 2 * run > room {
            body +=
                &format!("... and {} more lines, which `ecsmith plan --full` shows\n", lines.len() - index);
            break;
        }
        longest_run = run;
        body = body + line.trim_end() + "\n";
    }
    let fence = "`".repeat(longest_run + 1);
    format!("{fence}diff\n{body}{fence}")
}

/// A backslash does not stop GitHub from making a mention or a reference, so those get a joiner after them.
fn escaped(text: &str) -> String {
    let text = clean(text);
    let characters = text.chars().map(|character| match character {
        '@' | '#' => format!("\\{character}&zwj;"),
        _ if "\\`*_[]<>|~&$!".contains(character) => format!("\\{character}"),
        _ => character.to_string(),
    });
    characters.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_close_the_fence() {
        assert_eq!(fenced(&[Line::new("````"), Line::new("<b>")], 100), "`````diff\n````\n<b>\n`````");
    }

    #[test]
    fn a_long_plan_is_cut_and_says_so() {
        let text = fenced(&vec![Line::new("+ service/web"); 100], 50);
        assert!(
            text.ends_with("+ service/web\n... and 97 more lines, which `ecsmith plan --full` shows\n```"),
            "{text}"
        );
    }

    #[test]
    fn text_stays_text() {
        assert_eq!(escaped("![a](b) <i> @team"), r"\!\[a\](b) \<i\> \@&zwj;team");
    }
}
