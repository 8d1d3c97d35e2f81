//! Finds each distinct map of keys in the schema, and says in words what each key takes.

use std::collections::VecDeque;

use serde_json::Value;

pub struct Section {
    /// The shortest path to it, which is empty for the top level.
    pub path: String,
    pub other_paths: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(PartialEq)]
pub struct Row {
    pub key: String,
    pub takes: String,
    pub default: String,
    pub meaning: String,
}

impl Section {
    pub fn title(&self) -> String {
        if self.path.is_empty() { "Top level".to_owned() } else { format!("`{}`", self.path) }
    }
}

/// The fragment that GitHub gives a section's heading.
pub fn anchor(path: &str) -> String {
    if path.is_empty() { "top-level".to_owned() } else { path.replace('.', "").to_lowercase() }
}

/// In the order of their paths.
pub fn of(schema: &Value) -> Vec<Section> {
    let mut walk = Walk::default();
    walk.section(schema, &schema["else"], "");
    // Breadth first and short keys first, so that a map which several keys share is named by its shortest path.
    while let Some((index, table, required)) = walk.waiting.pop_front() {
        let path = walk.found[index].1.path.clone();
        let mut keys: Vec<_> = table["properties"].as_object().into_iter().flatten().collect();
        keys.sort_by_key(|(key, _)| (is_of_jobs(key), key.len()));
        let mut rows: Vec<_> =
            keys.into_iter().map(|(key, property)| walk.row(&path, key, property, required)).collect();
        rows.sort_by(|one, other| one.key.cmp(&other.key));
        walk.found[index].1.rows = rows;
    }
    let mut sections: Vec<_> = walk.found.into_iter().map(|(_, section)| section).collect();
    sections.sort_by(|one, other| {
        (is_of_jobs(&one.path), &one.path).cmp(&(is_of_jobs(&other.path), &other.path))
    });
    sections
}

/// Jobs come last, so that the keys which they share with services are described under services.
fn is_of_jobs(path: &str) -> bool {
    path.split('.').next() == Some("jobs")
}

#[derive(Default)]
struct Walk<'a> {
    /// Each with its schema's `properties`.
    found: Vec<(&'a Value, Section)>,
    /// A section's position, its schema, and the schema of its required keys.
    waiting: VecDeque<(usize, &'a Value, &'a Value)>,
}

impl<'a> Walk<'a> {
    /// The anchor of this table's section.
    fn section(&mut self, table: &'a Value, mut required: &'a Value, path: &str) -> String {
        if let Some((_, known)) = self.found.iter_mut().find(|(keys, _)| **keys == table["properties"]) {
            if known.path != path && !known.other_paths.iter().any(|other| other == path) {
                known.other_paths.push(path.to_owned());
            }
            return anchor(&known.path);
        }
        while let Some(inner) =
            ["else", "items", "additionalProperties"].iter().find_map(|key| required.get(key))
        {
            required = inner;
        }
        self.waiting.push_back((self.found.len(), table, required));
        let section = Section { path: path.to_owned(), other_paths: Vec::new(), rows: Vec::new() };
        self.found.push((&table["properties"], section));
        anchor(path)
    }

    fn row(&mut self, table: &str, key: &str, property: &'a Value, required: &'a Value) -> Row {
        let path = if table.is_empty() { key.to_owned() } else { format!("{table}.{key}") };
        let takes = match path.as_str() {
            "environments" => "names, each with any of these keys but `name` and `environments`".to_owned(),
            _ => self.describe(property, &required["properties"][key], &path),
        };
        let meaning = property["description"].as_str().unwrap_or_default().to_owned();
        Row { key: key.to_owned(), takes, default: default(key, property, required), meaning }
    }

    fn describe(&mut self, schema: &'a Value, required: &'a Value, path: &str) -> String {
        let options = schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
        let mut ways: Vec<String> = Vec::new();
        for option in options {
            let way = if option["properties"].is_object() {
                format!("[a map](#{})", self.section(option, required, path))
            } else if option["additionalProperties"].is_object() {
                let values =
                    self.describe(&option["additionalProperties"], required, &format!("{path}.NAME"));
                format!("names, each with {values}")
            } else if option["items"].is_object() {
                match self.describe(&option["items"], required, path) {
                    items if ways.contains(&items) || ways.join(", or ") == items => {
                        "a list of them".to_owned()
                    }
                    items => format!("a list, each item {items}"),
                }
            } else if let Some(title) = option["title"].as_str() {
                title.to_owned()
            } else {
                continue;
            };
            ways.push(way);
            // The options that follow are that key's own.
            if let Some(key) = option["x-shorthand"].as_str() {
                ways.push(format!("its `{key}` alone"));
                break;
            }
        }
        ways.join(", or ")
    }
}

fn default(key: &str, property: &Value, required: &Value) -> String {
    let mut choices = required["allOf"].as_array().into_iter().flatten().map(|choice| &choice["anyOf"]);
    let alternative = choices.find(|any| any[0]["required"][0] == key).and_then(Value::as_array).map(|any| {
        any.iter().skip(1).filter_map(|it| it["required"][0].as_str()).collect::<Vec<_>>().join("` or `")
    });
    match (&property["default"], alternative) {
        _ if required["required"].as_array().is_some_and(|keys| keys.iter().any(|name| name == key)) => {
            "required".to_owned()
        }
        (_, Some(alternative)) => format!("required without `{alternative}`"),
        (Value::Null, None) => String::new(),
        (Value::String(text), None) => format!("`{text}`"),
        (other, None) => format!("`{other}`"),
    }
}
