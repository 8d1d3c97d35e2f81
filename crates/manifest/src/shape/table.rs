//! Maps whose keys we name: how a key is declared, and how such a map is read.

use std::mem;
use std::rc::Rc;

use super::{Form, Place, Reader, Shape, suggest};
use crate::Diagnostic;
use crate::path::quoted;
use crate::yaml::{Entry, Node, Value};

/// Reads a value into its field, and says whether it could.
type Setter<T> = Box<dyn Fn(&mut T, &Place<'_>, &mut Reader<'_>) -> bool>;

/// The keys of a `T`. Those that the file leaves out keep the value from `T::default()`.
#[derive(Default)]
pub struct Table<T> {
    layout: Layout,
    setters: Vec<Setter<T>>,
}

/// All that is known about a table, apart from the type that it fills.
#[derive(Default)]
pub struct Layout {
    pub keys: Vec<Key>,
    pub foreign: Option<Foreign>,
    /// The key that a lone scalar in place of the table stands for.
    pub shorthand: Option<&'static str>,
    /// A line to start with, for a table that has no one required key.
    pub example: Option<&'static str>,
    /// A key that may bring in the required ones from elsewhere.
    pub inherits_through: Option<&'static str>,
    /// The top level has `x-*` keys, and is kept whatever is wrong in it.
    pub is_top_level: bool,
}

/// Keys of a similar table, which have no meaning in this one.
pub struct Foreign {
    pub names: Vec<&'static str>,
    pub problem: &'static str,
    pub fix: &'static str,
}

pub struct Key {
    pub name: &'static str,
    pub form: Form,
    pub doc: &'static str,
    pub default: Option<serde_json::Value>,
    /// What other tools call it. These are suggested, never accepted.
    pub other_names: &'static [&'static str],
    /// For a required key, an example of its value.
    pub required: Option<&'static str>,
    /// The siblings that each do in place of a required key.
    pub alternatives: &'static [&'static str],
    is_vital: bool,
    is_switch: bool,
    needs: Option<(&'static str, &'static str)>,
}

impl Key {
    /// What editors show for the key.
    pub fn doc(&mut self, doc: &'static str) -> &mut Self {
        self.doc = doc;
        self
    }

    pub fn default(&mut self, value: impl Into<serde_json::Value>) -> &mut Self {
        self.default = Some(value.into());
        self
    }

    pub fn elsewhere_called(&mut self, names: &'static [&'static str]) -> &mut Self {
        self.other_names = names;
        self
    }

    pub fn required(&mut self, example: &'static str) -> &mut Self {
        self.required = Some(example);
        self.vital()
    }

    pub fn required_unless(&mut self, siblings: &'static [&'static str], example: &'static str) -> &mut Self {
        self.alternatives = siblings;
        self.required(example)
    }

    /// A mistake here drops the whole table, because the default could set off a false error in later rules.
    pub fn vital(&mut self) -> &mut Self {
        self.is_vital = true;
        self
    }

    /// The key turns something on just by being there, so a blank value is refused rather than guessed at.
    pub fn switch(&mut self) -> &mut Self {
        self.is_switch = true;
        self
    }

    /// The key means nothing without `sibling`, which must be declared before it.
    pub fn needs(&mut self, sibling: &'static str, fix: &'static str) -> &mut Self {
        self.needs = Some((sibling, fix));
        self
    }

    fn is_left_out(&self, node: &Node) -> bool {
        match node.value {
            Value::Null | Value::Removed => true,
            Value::Blank => {
                !self.is_switch && matches!(self.form, Form::Map { .. } | Form::Table(_) | Form::Free)
            }
            _ => false,
        }
    }
}

impl Layout {
    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.name == name)
    }
}

impl<T: Default + 'static> Table<T> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add<V: 'static>(&mut self, name: &'static str, shape: Shape<V>, set: fn(&mut T, V)) -> &mut Key {
        let form = shape.form.clone();
        self.setters.push(Box::new(move |target, place, reader| {
            shape.read(place, reader).map(|value| set(target, value)).is_some()
        }));
        self.layout.keys.push_mut(Key {
            name,
            form,
            doc: "",
            default: None,
            other_names: &[],
            required: None,
            alternatives: &[],
            is_vital: false,
            is_switch: false,
            needs: None,
        })
    }

    /// Adds the keys of a field, as if they were this table's own.
    pub fn inline<U: 'static>(&mut self, inner: Table<U>, field: fn(&mut T) -> &mut U) {
        self.layout.keys.extend(inner.layout.keys);
        for set in inner.setters {
            self.setters.push(Box::new(move |target, place, reader| set(field(target), place, reader)));
        }
    }

    pub fn refuses(&mut self, foreign: Foreign) {
        self.layout.foreign = Some(foreign);
    }

    pub fn shorthand_for(&mut self, name: &'static str) {
        self.layout.shorthand = Some(name);
    }

    pub fn starts_like(&mut self, example: &'static str) {
        self.layout.example = Some(example);
    }

    pub fn inherits_through(&mut self, name: &'static str) {
        self.layout.inherits_through = Some(name);
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.layout.keys.iter().map(|key| key.name).collect()
    }

    pub fn top_level(&mut self) {
        self.layout.is_top_level = true;
    }

    pub fn shape(self) -> Shape<T> {
        let (layout, setters) = (Rc::new(self.layout), self.setters);
        Shape::new(Form::Table(layout.clone()), move |place, reader| match place.node.value {
            Value::Map(_) => read_keys(&layout, &setters, place, reader),
            _ => read_shorthand(&layout, &setters, place, reader),
        })
    }
}

fn read_shorthand<T: Default>(
    layout: &Layout,
    setters: &[Setter<T>],
    place: &Place<'_>,
    reader: &mut Reader<'_>,
) -> Option<T> {
    let position = layout.keys.iter().position(|key| Some(key.name) == layout.shorthand);
    let Some(position) = position.filter(|_| place.node.as_text().is_some()) else {
        return reader.mismatch(place, "a map", suggest::for_table(layout, &place.path));
    };
    let mut target = T::default();
    setters[position](&mut target, place, reader).then_some(target)
}

fn read_keys<T: Default>(
    layout: &Layout,
    setters: &[Setter<T>],
    place: &Place<'_>,
    reader: &mut Reader<'_>,
) -> Option<T> {
    let mut progress = Progress::default();
    for (name, entry) in place.node.entries() {
        if layout.key(name).is_none() && !(layout.is_top_level && name.starts_with("x-")) {
            progress.refuse_stranger(layout, name, entry, place, reader);
        }
    }
    if layout.is_top_level {
        reader.misspelt_sections.clone_from(&progress.failed);
    }
    let mut target = T::default();
    for (key, set) in layout.keys.iter().zip(setters) {
        if key.is_vital && !layout.is_top_level && progress.try_slip(key, set, &mut target, place, reader) {
            continue;
        }
        let Some(node) = place.node.get(key.name).filter(|node| !key.is_left_out(node)) else {
            progress.note_absent(key, place, reader);
            continue;
        };
        let child = Place { node, path: place.path.key(key.name) };
        // Without the sibling that it needs, a value is still checked, but not kept.
        let is_usable = progress.has_sibling(key, &child, reader);
        let is_read =
            if is_usable { set(&mut target, &child, reader) } else { set(&mut T::default(), &child, reader) };
        if is_usable && is_read { progress.read.push(key.name) } else { progress.failed.push(key.name) }
    }
    let lost_a_vital_key = layout.keys.iter().any(|key| key.is_vital && progress.failed.contains(&key.name));
    (layout.is_top_level || !(lost_a_vital_key || progress.is_unclear)).then_some(target)
}

/// Reads a value that may not be meant for this key, so its errors are not reported.
fn reads_cleanly<T>(set: &Setter<T>, target: &mut T, place: &Place<'_>, reader: &mut Reader<'_>) -> bool {
    let (report, guesses) = (mem::take(reader.report), mem::take(&mut reader.guesses));
    let is_read = set(target, place, reader);
    reader.guesses = guesses;
    mem::replace(reader.report, report).finish().is_empty() && is_read
}

/// What has become of one map's keys, so that one mistake gives one error.
#[derive(Default)]
struct Progress {
    read: Vec<&'static str>,
    /// Keys that were bad, missing or misspelt, and have been reported.
    failed: Vec<&'static str>,
    /// The keys that unknown ones were a slip for, each with its value.
    slips: Vec<(&'static str, Node)>,
    /// The map has a mistake that might account for any missing key.
    is_unclear: bool,
}

impl Progress {
    fn refuse_stranger(
        &mut self,
        layout: &Layout,
        name: &str,
        entry: &Entry,
        map: &Place<'_>,
        reader: &mut Reader<'_>,
    ) {
        if reader.report.is_full() {
            self.is_unclear = true;
            return;
        }
        // In `NAME=value` or `name:value`, the rest is a value.
        let shown = name.split_inclusive(['=', ':']).next().unwrap_or(name);
        let (message, fix) =
            if let Some(foreign) = layout.foreign.as_ref().filter(|foreign| foreign.names.contains(&name)) {
                // A `null` takes away what an anchor brought.
                if entry.node.is_removed() {
                    return;
                }
                (format!("{} {}", quoted(name), foreign.problem), foreign.fix.to_owned())
            } else if let Some(meant) = reader.guesses.get(&entry.key_span) {
                return self.excuse(*meant, layout, name, entry);
            } else {
                let advice = suggest::for_key(layout, name, &entry.node, &map.path, reader.root);
                reader.guesses.insert(entry.key_span, advice.meant);
                self.excuse(advice.meant, layout, name, entry);
                (format!("unknown key {}", quoted(shown)), advice.fix)
            };
        reader.report.add(Diagnostic::error(&map.path.key(shown), entry.key_span, message, fix));
    }

    fn excuse(&mut self, meant: Option<&'static str>, layout: &Layout, written: &str, entry: &Entry) {
        let Some(meant) = meant.filter(|name| !self.failed.contains(name)) else { return };
        self.failed.push(meant);
        self.is_unclear |= layout.inherits_through == Some(meant);
        // Another tool's name for a key may not mean quite the same.
        if suggest::slip_for(layout, written) == Some(meant) {
            self.slips.push((meant, entry.node.clone()));
        }
    }

    /// Saves the table from a misspelling of `key` where its meaning is plain, so that later rules can check the
    /// rest. Says whether the misspelt key's value has been read in its place.
    fn try_slip<T: Default>(
        &mut self,
        key: &Key,
        set: &Setter<T>,
        target: &mut T,
        map: &Place<'_>,
        reader: &mut Reader<'_>,
    ) -> bool {
        let Some((_, node)) = self.slips.iter().find(|(meant, _)| *meant == key.name) else { return false };
        let slip = Place { node, path: map.path.key(key.name) };
        let is_absent = map.node.get(key.name).is_none();
        let is_plain = if is_absent {
            key.needs.is_none_or(|(sibling, _)| self.read.contains(&sibling))
                && reads_cleanly(set, target, &slip, reader)
        } else {
            // A value that fits may be meant to override an inherited one.
            map.node.has(key.name) && !reads_cleanly(set, &mut T::default(), &slip, reader)
        };
        if is_plain {
            self.failed.retain(|name| *name != key.name);
            self.read.extend(is_absent.then_some(key.name));
        }
        is_plain && is_absent
    }

    fn note_absent(&mut self, key: &Key, map: &Place<'_>, reader: &mut Reader<'_>) {
        let Some(example) = key.required.filter(|_| !self.is_explained(key.name)) else { return };
        if key.alternatives.iter().any(|sibling| map.node.has(sibling) || self.is_explained(sibling)) {
            return;
        }
        let span = map.node.get(key.name).unwrap_or(map.node).span;
        let message = format!("{} has no `{}`", map.path.subject(), key.name);
        let fix = format!("add it, like `{}: {example}`", key.name);
        reader.report.add(Diagnostic::error(&map.path.key(key.name), span, message, fix));
        self.failed.push(key.name);
    }

    fn has_sibling(&self, key: &Key, place: &Place<'_>, reader: &mut Reader<'_>) -> bool {
        let Some((sibling, fix)) = key.needs.filter(|(sibling, _)| !self.read.contains(sibling)) else {
            return true;
        };
        // A sibling indented too far is reported where it stands.
        if !self.is_explained(sibling) && place.node.get(sibling).is_none() {
            reader.refuse::<()>(place, &format!("needs `{sibling}`"), fix);
        }
        false
    }

    fn is_explained(&self, name: &str) -> bool {
        self.is_unclear || self.failed.contains(&name)
    }
}
