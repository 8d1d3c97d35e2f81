//! Ids inside text, such as a policy or a task definition, for resources that may not exist yet.

use ecsmith_engine::{Ids, Link};

/// What stands in the text until there is an id.
pub fn blank(link: &Link) -> String {
    match link {
        Link::Id(id) => id.into(),
        Link::Owned(key) => format!("<{key}>"),
    }
}

/// Fills in the blanks of those `links` that have ids by now.
pub fn fill(text: &str, links: &[Link], ids: &Ids) -> String {
    links.iter().fold(text.to_owned(), |text, link| {
        let blank = blank(link);
        if !text.contains(&blank) {
            return text;
        }
        // Asking for the id is what makes a step wait for it.
        let id = ids.of(link);
        if link.key().is_some_and(|key| ids.has(key)) { text.replace(&blank, &id) } else { text }
    })
}

/// A blank that is a whole value, for one member of an id that is a JSON object.
pub fn member(link: &Link, name: &str) -> String {
    format!("<{link}#{name}>")
}

/// The link and the name in a [`member`], if the text is one of those.
pub fn member_of<'a>(text: &'a str, links: &'a [Link]) -> Option<(&'a Link, &'a str)> {
    let (key, name) = text.strip_prefix('<')?.strip_suffix('>')?.split_once('#')?;
    Some((links.iter().find(|link| link.to_string() == key)?, name))
}

/// What fills a [`member`], if its link has an id by now.
pub fn fill_member(text: &str, links: &[Link], ids: &Ids) -> Option<String> {
    let (link, name) = member_of(text, links)?;
    let id: serde_json::Value = serde_json::from_str(&ids.of(link)).ok()?;
    id[name].as_str().map(str::to_owned)
}
