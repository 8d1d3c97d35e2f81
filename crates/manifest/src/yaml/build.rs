//! Builds the tree from the parser's events, resolving aliases and merge keys within the limits.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Options, Parser, ScalarStyle, Tag};

use super::{Entries, Entry, Node, Style, Value, syntax};
use crate::diagnostic::Report;
use crate::limits::{self, KIB, MIB};
use crate::path::{Step, quoted};
use crate::{Diagnostic, KeyPath, Source, Span};

/// Parses the file's one document. What cannot be parsed is reported and becomes [`Value::Invalid`].
pub(crate) fn parse(source: &Source, report: &mut Report) -> Node {
    let root =
        build(source, Author::Ecsmith, report).map(|mut documents| documents.pop().unwrap_or_default());
    root.unwrap_or_else(|fatal| {
        report.add(fatal);
        Node { value: Value::Invalid, span: Span::default() }
    })
}

/// Parses another tool's file, or gives its first error. A value that has a tag of that tool's becomes a map
/// from the tag, such as `!reset`, to the value.
pub fn documents(source: &Source) -> Result<Vec<Node>, Diagnostic> {
    let mut report = Report::default();
    let documents = build(source, Author::AnotherTool, &mut report);
    report.finish().into_iter().next().map_or(documents, Err)
}

/// Whose rules a file goes by.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Ecsmith,
    AnotherTool,
}

fn build(source: &Source, author: Author, report: &mut Report) -> Result<Vec<Node>, Diagnostic> {
    let text = source.text();
    let mut builder = Builder {
        source,
        author,
        report,
        open: Vec::new(),
        anchors: HashMap::new(),
        total: Size::default(),
        documents: Vec::new(),
    };
    if text.len() > limits::FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES / MIB);
        return Err(builder.error(Span::default(), message, "split it into several stacks"));
    }
    if let Some(error) = syntax::forbidden_character(text) {
        return Err(error);
    }
    let mut options = Options::default();
    options.emit_unresolved_aliases = true;
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, marks) = event.map_err(|error| syntax::explain(text, &error))?;
        let span = Span { start: syntax::offset(text, marks.start), end: syntax::offset(text, marks.end) };
        builder.accept(&event, span)?;
    }
    Ok(builder.documents)
}

struct Builder<'a> {
    source: &'a Source,
    author: Author,
    report: &'a mut Report,
    open: Vec<Collection>,
    anchors: HashMap<usize, Built>,
    total: Size,
    documents: Vec<Node>,
}

/// How much a node would hold with its aliases written out.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

#[derive(Clone)]
struct Built {
    node: Node,
    size: Size,
    depth: usize,
}

/// A map or list whose end has not come yet. A map's children alternate between keys and values.
struct Collection {
    is_map: bool,
    is_refused: bool,
    tag: Option<Arc<str>>,
    anchor: usize,
    start: usize,
    total_before: Size,
    depth: usize,
    children: Vec<Node>,
}

impl Builder<'_> {
    fn accept(&mut self, event: &Event<'_>, span: Span) -> Result<(), Diagnostic> {
        let anchor = event.anchor_id().unwrap_or_default();
        match event {
            Event::Scalar { value, style, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let scalar = self.scalar(value, is_plain, event.tag(), span)?;
                self.leaf(tagged(own_tag(event.tag()), Node { value: scalar, span }), anchor)
            }
            Event::MappingStart { .. } => self.begin(true, anchor, event.tag(), span),
            Event::SequenceStart { .. } => self.begin(false, anchor, event.tag(), span),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.end(span),
            Event::Alias { anchor_id, .. } => self.alias(*anchor_id, span),
            Event::UnresolvedAlias { .. } => {
                let message = "a value that starts with `*` is an alias, and no anchor above has this name";
                let value = self.refuse(span, message, "put the value in quotes, or define the anchor first");
                self.leaf(Node { value, span }, 0)
            }
            _ => Ok(()),
        }
    }

    fn scalar(
        &mut self,
        text: &str,
        is_plain: bool,
        tag: Option<&Tag>,
        span: Span,
    ) -> Result<Value, Diagnostic> {
        if self.refuses_tag(tag, span) {
            return Ok(Value::Invalid);
        }
        if text.len() > limits::VALUE_BYTES {
            let message = format!("this value passes the limit of {} KiB", limits::VALUE_BYTES / KIB);
            let at = Span { start: span.start, end: span.start };
            return Ok(self.refuse(at, &message, "keep large values out of the manifest"));
        }
        if !is_plain || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str")) {
            return Ok(Value::Text(text.into(), Style::Quoted));
        }
        let written = self.source.text().get(span.start..span.end).unwrap_or_default();
        if let Some(error) =
            syntax::pasted_character(written, span.start).filter(|_| self.author == Author::Ecsmith)
        {
            return Err(error);
        }
        Ok(match text {
            _ if text.is_empty() || (text == "~" && written != "~") => Value::Blank,
            "~" | "null" | "Null" | "NULL" => Value::Null,
            _ => Value::Text(text.into(), Style::Plain),
        })
    }

    fn refuses_tag(&mut self, tag: Option<&Tag>, span: Span) -> bool {
        let is_refused = self.author == Author::Ecsmith && own_tag(tag).is_some();
        if is_refused {
            let message =
                "a value that starts with `!` is a YAML tag, and a manifest has no tags like `!Ref`";
            self.refuse(span, message, "put the value in quotes, or use `${VARIABLE}` to fill it in");
        }
        is_refused
    }

    fn leaf(&mut self, node: Node, anchor: usize) -> Result<(), Diagnostic> {
        let size = Size { values: 1, bytes: node.as_text().map_or(0, str::len) };
        self.grow(size, 0, node.span)?;
        self.place(Built { node, size, depth: 0 }, anchor)
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<(), Diagnostic> {
        let Some(mut built) = self.anchors.get(&anchor).cloned() else {
            let value = self.refuse(span, "this alias is inside its own anchor", "move it out of the anchor");
            return self.leaf(Node { value, span }, 0);
        };
        self.grow(built.size, built.depth, span)?;
        if built.node.as_text().is_none() {
            built.node.span = span;
        }
        self.place(built, 0)
    }

    fn begin(
        &mut self,
        is_map: bool,
        anchor: usize,
        tag: Option<&Tag>,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let (is_refused, total_before) = (self.refuses_tag(tag, span), self.total);
        self.grow(Size { values: 1, bytes: 0 }, 1, span)?;
        let (start, children, tag) = (span.start, Vec::new(), own_tag(tag));
        self.open.push(Collection {
            is_map,
            is_refused,
            tag,
            anchor,
            start,
            total_before,
            depth: 1,
            children,
        });
        Ok(())
    }

    fn end(&mut self, last: Span) -> Result<(), Diagnostic> {
        let Some(Collection { is_map, is_refused, tag, anchor, start, total_before, depth, children }) =
            self.open.pop()
        else {
            return Ok(());
        };
        let value = match (is_refused, is_map) {
            (true, _) => Value::Invalid,
            (false, true) => {
                self.pair_up(&children).map_or(Value::Invalid, |entries| Value::Map(Arc::new(entries)))
            }
            (false, false) => Value::List(children.into()),
        };
        let size = Size {
            values: self.total.values - total_before.values,
            bytes: self.total.bytes - total_before.bytes,
        };
        let span = Span { start, end: last.end.max(start) };
        self.place(Built { node: tagged(tag, Node { value, span }), size, depth }, anchor)
    }

    fn place(&mut self, built: Built, anchor: usize) -> Result<(), Diagnostic> {
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.depth = parent.depth.max(built.depth + 1);
                parent.children.push(built.node);
            }
            // A stray `---` at either end makes an empty document, which is harmless.
            None if built.node.is_unset() => {}
            None if self.documents.is_empty() || self.author == Author::AnotherTool => {
                let first_key = built.node.entries().next().map(|(_, entry)| entry.key_span);
                self.documents.push(Node { span: first_key.unwrap_or(built.node.span), ..built.node });
            }
            None => {
                let at = Span { start: built.node.span.start, end: built.node.span.start };
                let fix = "remove the `---` above, or give each stack its own file";
                return Err(self.error(at, "the file holds a second YAML document", fix));
            }
        }
        Ok(())
    }

    fn grow(&mut self, size: Size, depth: usize, span: Span) -> Result<(), Diagnostic> {
        self.total = Size { values: self.total.values + size.values, bytes: self.total.bytes + size.bytes };
        let limit = if self.open.len() + depth > limits::DEPTH {
            format!("{} levels of nesting", limits::DEPTH)
        } else if self.total.values > limits::FILE_VALUES {
            format!("{} keys and values, with aliases written out", limits::FILE_VALUES)
        } else if self.total.bytes > limits::EXPANDED_BYTES {
            format!("{} MiB of text, with aliases written out", limits::EXPANDED_BYTES / MIB)
        } else {
            return Ok(());
        };
        let fix = "nest less, use fewer aliases inside anchors, or split the stack";
        Err(self.error(span, format!("the file passes the limit of {limit}"), fix))
    }

    /// A map with an unreadable key or merge is given up, or what it seems to lack would be reported too.
    fn pair_up(&mut self, children: &[Node]) -> Option<Entries> {
        let mut entries = Entries::with_capacity(children.len() / 2);
        for [key, value] in children.as_chunks().0 {
            let name = self.key_name(key)?;
            if let Some(first) = entries.get(&name) {
                self.duplicate(&name, first.key_span, key.span);
            } else {
                let span = if self.is_shown_by_key(value) { key.span } else { value.span };
                entries.insert(name, Entry { key_span: key.span, node: Node { span, ..value.clone() } });
            }
        }
        if let Some(merge) = entries.shift_remove("<<") {
            self.merge(&mut entries, &merge.node)?;
        }
        Some(entries)
    }

    fn is_shown_by_key(&self, value: &Node) -> bool {
        let written = self.source.text().get(value.span.start..value.span.end).unwrap_or_default();
        match value.value {
            Value::Blank => true,
            Value::Map(_) | Value::List(_) if !written.starts_with(['{', '[']) => true,
            _ => self.source.line(value.span.start) != self.source.line(value.span.end),
        }
    }

    fn key_name(&mut self, key: &Node) -> Option<Arc<str>> {
        match &key.value {
            Value::Text(name, _) if name.len() <= limits::KEY_BYTES => return Some(name.clone()),
            Value::Text(..) => {
                let message = format!("this key passes the limit of {} KiB", limits::KEY_BYTES / KIB);
                self.refuse(key.span, &message, "shorten it");
            }
            Value::Invalid => {}
            Value::Map(_) => {
                let message = "a key cannot be a map, which is how YAML reads `{{ ... }}`";
                self.refuse(key.span, message, "write `${VARIABLE}`, or put the value in quotes");
            }
            _ => {
                drop(self.refuse(key.span, "a key must be text", "write a name before the colon, in quotes"))
            }
        }
        None
    }

    fn duplicate(&mut self, name: &str, first: Span, second: Span) {
        if self.report.is_full() {
            return;
        }
        let message =
            format!("{} is set twice, first on line {}", quoted(name), self.source.line(first.start));
        let fix = if name == "<<" { "merge both at once: `<<: [*first, *second]`" } else { "keep only one" };
        self.report.add(Diagnostic::error(&self.path().key(name), second, message, fix));
    }

    /// Applies `<<`. A map's own keys win, then the earlier of the merged maps.
    fn merge(&mut self, entries: &mut Entries, merged: &Node) -> Option<()> {
        let maps =
            if let Value::List(items) = &merged.value { &items[..] } else { std::slice::from_ref(merged) };
        for map in maps {
            if !matches!(map.value, Value::Map(_) | Value::Invalid) {
                self.refuse(
                    map.span,
                    "`<<` merges only maps",
                    "write `<<: *anchor`, where the anchor is on a map",
                );
            }
            for (name, inherited) in map.as_map()? {
                match entries.get_mut(name).map(|own| &mut own.node.value) {
                    Some(own @ Value::Null) => *own = Value::Removed,
                    Some(_) => {}
                    None => drop(entries.insert(name.clone(), inherited.clone())),
                }
            }
        }
        Some(())
    }

    /// The path of the node being built.
    fn path(&self) -> KeyPath {
        let step = |open: &Collection| match (open.is_map, open.children.len()) {
            (false, index) => Some(Step::Index(index)),
            (true, count) if count % 2 == 0 => None,
            (true, count) => match &open.children[count - 1].value {
                Value::Text(key, _) => Some(Step::Key(key.clone())),
                _ => None,
            },
        };
        KeyPath(self.open.iter().filter_map(step).collect())
    }

    fn error(&self, span: Span, message: impl Into<String>, fix: &str) -> Diagnostic {
        Diagnostic::error(&self.path(), span, message, fix)
    }

    fn refuse(&mut self, span: Span, message: &str, fix: &str) -> Value {
        if !self.report.is_full() {
            self.report.add(self.error(span, message, fix));
        }
        Value::Invalid
    }
}

/// A tag that is not YAML's own.
fn own_tag(tag: Option<&Tag>) -> Option<Arc<str>> {
    let tag = tag.filter(|tag| tag.core_suffix().is_none() && tag.suffix() != "merge")?;
    Some(format!("!{}", tag.suffix()).into())
}

fn tagged(tag: Option<Arc<str>>, node: Node) -> Node {
    match tag.filter(|_| !node.is_invalid()) {
        Some(tag) => Node::map([(tag, Entry { key_span: node.span, node: node.clone() })].into(), node.span),
        None => node,
    }
}
