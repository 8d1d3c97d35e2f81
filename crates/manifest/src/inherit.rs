//! `from`: lays a service over the task of another, as an environment is laid over the file.

use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::Report;
use crate::keys::definition::{self, TASK_DEFINITION};
use crate::keys::{FROM, SERVICES, task};
use crate::path::quoted;
use crate::shape::{Form, is_map, suggest};
use crate::variables::Expander;
use crate::yaml::{Entries, Entry, Node, Value};
use crate::{Diagnostic, KeyPath, limits, overlay};

/// The file with each `from` applied. A service whose `from` fails becomes [`Value::Invalid`].
pub fn apply(root: &Node, form: &Form, expander: Expander<'_>, report: &mut Report) -> Node {
    root.with(SERVICES, |services| {
        let is_too_many = |entries: &Entries| entries.len() > limits::MAP_ENTRIES;
        let Some(mut entries) = services.as_map().filter(|entries| !is_too_many(entries)).cloned() else {
            return services.clone();
        };
        let mut family = Family {
            services,
            form: form.child(SERVICES).and_then(|services| services.child("")),
            expander,
            report,
            done: HashMap::new(),
            values_added: 0,
        };
        for (name, entry) in &mut entries {
            entry.node = family.resolve(name, &entry.node, &mut Vec::new());
        }
        Node::map(entries, services.span)
    })
}

struct Family<'a> {
    services: &'a Node,
    form: Option<&'a Form>,
    expander: Expander<'a>,
    report: &'a mut Report,
    done: HashMap<String, Node>,
    values_added: usize,
}

impl Family<'_> {
    /// `heirs` are the services that wait on this one.
    fn resolve(&mut self, name: &str, service: &Node, heirs: &mut Vec<String>) -> Node {
        let Some(from) = service.get_set(FROM) else { return service.clone() };
        if let Some(done) = self.done.get(name) {
            return done.clone();
        }
        heirs.push(name.to_owned());
        let merged = self.merge(name, service, from, heirs);
        heirs.pop();
        let merged = merged.unwrap_or(Node { value: Value::Invalid, span: service.span });
        self.done.insert(name.to_owned(), merged.clone());
        merged
    }

    fn merge(&mut self, name: &str, child: &Node, from: &Node, heirs: &mut Vec<String>) -> Option<Node> {
        let path = KeyPath::root().key(SERVICES).key(name);
        let mut refuse = |message: &str, fix: &str| {
            self.report.add(Diagnostic::error(&path.key(FROM), from.span, message, fix));
        };
        let (parent_name, parent) = find_parent(self.services, from, heirs, &mut refuse)?;
        let parent = Some(self.resolve(parent_name, parent, heirs)).filter(is_map)?;
        let mut base = self.inherited(&parent, child);
        if !parent.has(TASK_DEFINITION) {
            base = Renaming { old: parent_name, new: name }.task(&base);
        }
        self.values_added += count_values(&base);
        if self.values_added > limits::VALUES {
            let message = format!("`from` passes the limit of {} inherited values", limits::VALUES);
            self.report.add(Diagnostic::error(&path.key(FROM), from.span, message, "split the stack"));
            return None;
        }
        Some(Node { span: child.span, ..overlay::merge_maps(&base, child, self.form, &path, self.report) })
    }

    /// The keys of the parent's task, but for those that the child's own containers displace.
    fn inherited(&mut self, parent: &Node, child: &Node) -> Node {
        let displaced = match child.get_set(TASK_DEFINITION) {
            Some(definition) => {
                let text = self.expander.expand(definition.as_text().unwrap_or_default());
                definition::displaced(text.is_ok_and(|text| definition::is_file(&text.text())))
            }
            None if child.has("image") => vec![(TASK_DEFINITION, None)],
            None => Vec::new(),
        };
        let task = parent.filter(|key| task::NAMES.contains(&key) && !displaced.contains(&(key, None)));
        let inner = displaced.iter().filter_map(|(key, inner)| Some((*key, (*inner)?)));
        inner.chain([("raw", "service")]).fold(task, |task, (key, inner)| {
            task.with(key, |map| if is_map(map) { map.filter(|key| key != inner) } else { map.clone() })
        })
    }
}

fn find_parent<'a>(
    services: &'a Node,
    from: &'a Node,
    heirs: &[String],
    refuse: &mut impl FnMut(&str, &str),
) -> Option<(&'a str, &'a Node)> {
    const FIX: &str = "write the name of another service in this file";
    let name = from.as_text().map(str::trim);
    match name.map(|name| (name, services.get(name))) {
        _ if from.is_invalid() => {}
        None => refuse("`from` must be one service's name", FIX),
        Some((name, _)) if name.contains("${") => refuse("`from` cannot come from a variable", FIX),
        Some((name, None)) => {
            let names = services
                .entries()
                .map(|(name, _)| &**name)
                .filter(|name| !heirs.iter().any(|heir| heir == name));
            refuse("`from` names no service in this file", &suggest::close_name(name, names, FIX));
        }
        Some((_, Some(parent))) if parent.is_removed() => {
            refuse("`from` names a service that a `null` removes", "keep it, or name another");
        }
        Some((name, _)) if heirs.iter().any(|heir| heir == name) => {
            let circle = heirs.iter().map(String::as_str).skip_while(|heir| *heir != name).chain([name]);
            let circle: Vec<_> = circle.map(quoted).collect();
            refuse(&format!("`from` goes in a circle: {}", circle.join(" from ")), "remove one of them");
        }
        Some(_) if heirs.len() > limits::DEPTH => {
            refuse(&format!("`from` passes the limit of {} levels", limits::DEPTH), "shorten the chain");
        }
        Some((name, Some(parent))) => return Some((name, parent)),
    }
    None
}

fn count_values(node: &Node) -> usize {
    match &node.value {
        Value::List(items) => 1 + items.iter().map(count_values).sum::<usize>(),
        // Long text weighs as the many values that would take its room.
        Value::Text(text, _) => 1 + text.len() / (limits::EXPANDED_BYTES / limits::VALUES),
        _ => 1 + node.entries().map(|(_, entry)| count_values(&entry.node)).sum::<usize>(),
    }
}

/// A main container has its service's name, so what refers to the parent's must follow it to the child's.
struct Renaming<'a> {
    old: &'a str,
    new: &'a str,
}

impl Renaming<'_> {
    fn task(&self, task: &Node) -> Node {
        let sidecar = |sidecar: &Node| {
            sidecar
                .with("depends_on", |names| self.names(names))
                .with("volumes_from", |names| self.names(names))
                .with("raw", |raw| self.raw(raw))
        };
        task.with("sidecars", |sidecars| sidecars.with_each(sidecar)).with("raw", |raw| self.raw(raw))
    }

    /// One name, a list of them, or the keys of a map. Each may go on after a colon.
    fn names(&self, node: &Node) -> Node {
        let renamed = |text: &Arc<str>| match text.strip_prefix(self.old) {
            Some(rest) if rest.is_empty() || rest.starts_with(':') => format!("{}{rest}", self.new).into(),
            _ => text.clone(),
        };
        match &node.value {
            Value::Text(text, style) => Node { value: Value::Text(renamed(text), *style), span: node.span },
            Value::Map(entries) => {
                let entry = |(key, entry): (_, &Entry)| (renamed(key), entry.clone());
                Node::map(entries.iter().map(entry).collect(), node.span)
            }
            _ => node.with_each(|item| self.names(item)),
        }
    }

    /// The members through which ECS's own JSON names a container.
    fn raw(&self, node: &Node) -> Node {
        let names = |node: &Node| self.names(node);
        node.with_each(|inner| self.raw(inner))
            .with("containerName", names)
            .with("sourceContainer", names)
            .with("links", names)
            .with("containerDefinitions", |all| all.with_each(|container| container.with("name", names)))
    }
}
