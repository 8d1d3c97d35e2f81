//! The cluster query language, for attributes and instance ids.
//!
//! Guide: "Create expressions to define container instances for Amazon ECS tasks".

use std::collections::{BTreeMap, VecDeque};

use crate::ecs::INVALID;
use crate::refusal::{Refusal, Reply};
use crate::text::glob;

const LONGEST: usize = 2000;
const DEEPEST: usize = 32;

/// By subject, such as `attribute:ecs.instance-type` or `ec2InstanceId`.
pub type Facts = BTreeMap<String, String>;

pub fn check(expression: &str) -> Reply<()> {
    let subjects = ["task:group", "agentVersion", "agentConnected", "registeredAt", "runningTasksCount"];
    if let Some(subject) = words(expression).into_iter().find(|word| subjects.contains(word)) {
        return Err(Refusal::not_simulated(format_args!("expressions about {subject}")));
    }
    let valid = expression.len() <= LONGEST && evaluate(expression, &Facts::new()).is_some();
    ensure!(valid, INVALID, "The expression '{expression}' is not valid.");
    Ok(())
}

/// `None` if the expression is malformed.
pub fn evaluate(expression: &str, facts: &Facts) -> Option<bool> {
    let mut parser = Parser { words: words(expression), facts };
    parser.any(0).filter(|_| parser.words.is_empty())
}

fn words(mut rest: &str) -> VecDeque<&str> {
    let (is_operator, is_bracket) = (|c| "=!~&|<>".contains(c), |c| "()[],".contains(c));
    let mut words = VecDeque::new();
    loop {
        rest = rest.trim_start();
        let end = match rest.chars().next() {
            None => return words,
            Some(first) if is_bracket(first) => Some(1),
            Some(first) if is_operator(first) => rest.find(|c| !is_operator(c)),
            Some(_) => rest.find(|c: char| c.is_whitespace() || is_operator(c) || is_bracket(c)),
        };
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        words.push_back(word.trim_matches(['\'', '"']));
        rest = after;
    }
}

struct Parser<'a> {
    words: VecDeque<&'a str>,
    facts: &'a Facts,
}

impl Parser<'_> {
    fn take(&mut self, spellings: &[&str]) -> bool {
        let found = self.words.front().is_some_and(|word| spellings.contains(word));
        found && self.words.pop_front().is_some()
    }

    fn any(&mut self, depth: usize) -> Option<bool> {
        let mut holds = self.all(depth)?;
        while self.take(&["or", "||"]) {
            holds |= self.all(depth)?;
        }
        Some(holds)
    }

    fn all(&mut self, depth: usize) -> Option<bool> {
        let mut holds = self.term(depth)?;
        while self.take(&["and", "&&"]) {
            holds &= self.term(depth)?;
        }
        Some(holds)
    }

    fn term(&mut self, depth: usize) -> Option<bool> {
        let negated = self.take(&["not", "!"]);
        let holds = if depth < DEEPEST && self.take(&["("]) {
            self.any(depth + 1).filter(|_| self.take(&[")"]))
        } else {
            self.comparison()
        };
        Some(holds? != negated)
    }

    fn comparison(&mut self) -> Option<bool> {
        let subject = self
            .words
            .pop_front()
            .filter(|word| word.starts_with("attribute:") || *word == "ec2InstanceId")?;
        let value = self.facts.get(subject).map(String::as_str);
        let negated = self.take(&["!"]);
        let operator = self.words.pop_front()?;
        let holds = match operator.trim_start_matches("not_") {
            "exists" => value.is_some(),
            "==" | "!=" | "equals" => value == Some(self.words.pop_front()?),
            // Of regular expressions, only `.*` and `.`.
            "=~" | "!~" | "matches" => {
                let pattern = self.words.pop_front()?.replace(".*", "*").replace('.', "?");
                value.is_some_and(|value| glob(&pattern, value))
            }
            "in" => self.is_listed(value)?,
            _ => return None,
        };
        Some(holds != (negated || operator.starts_with('!') || operator.starts_with("not_")))
    }

    fn is_listed(&mut self, value: Option<&str>) -> Option<bool> {
        self.take(&["[", "("]).then_some(())?;
        let mut listed = value == Some(self.words.pop_front()?);
        while self.take(&[","]) {
            listed |= value == Some(self.words.pop_front()?);
        }
        self.take(&["]", ")"]).then_some(listed)
    }
}
