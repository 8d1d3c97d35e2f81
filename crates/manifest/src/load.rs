//! From text to model: parse, apply the environment and each `from`, then read the keys, expanding variables on the way.

use crate::concealed::Concealed;
use crate::diagnostic::Report;
use crate::keys::{self, ENVIRONMENTS, VERSION};
use crate::lookups::Pending;
use crate::shape::{Form, Place, Reader, Shape, suggest};
use crate::size::Budget;
use crate::variables::Expander;
use crate::yaml::{self, Node};
use crate::{
    Diagnostic, Identity, KeyPath, Manifest, PendingLookup, Source, SourceMap, Span, Variables, inherit,
    limits, overlay,
};

/// Stands in for a bad `name`, so that later rules can still check the rest.
const UNNAMED: &str = "unnamed";

#[derive(Clone, Debug)]
pub struct Loaded {
    /// As much as could be read, so that later rules can report in the same run. Parts with errors are left out
    /// or at their defaults, so it must never be applied while [`Loaded::has_errors`].
    pub manifest: Option<Manifest>,
    pub map: SourceMap,
    /// In file order.
    pub diagnostics: Vec<Diagnostic>,
    /// The lookups that had no answer, each once. While there are any, the manifest holds stand-ins, and must
    /// never be applied.
    pub lookups: Vec<PendingLookup>,
}

impl Loaded {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// The names of the file's environments, in file order. There are none if it does not parse, or has too many.
pub fn environments(source: &Source) -> Vec<String> {
    let root = yaml::parse(source, &mut Report::default());
    if overlay::excess(&root).is_some() {
        return Vec::new();
    }
    overlay::names(&root).into_iter().map(str::to_owned).collect()
}

/// Reads the whole manifest, as `env` sees it.
pub fn load(source: &Source, env: Option<&str>, variables: Variables<'_>) -> Loaded {
    let (shape, mut report) = (keys::manifest(), Report::default());
    let mut budget = Budget::default();
    // Anchors and environments have done their work, and need not be weighed or kept.
    let root = resolve(source, env, &shape.form, &mut report)
        .map(|root| root.filter(|key| key != ENVIRONMENTS && !key.starts_with("x-")))
        .filter(|root| budget.spend_on_file(root).is_some())
        .map(|root| {
            inherit::apply(&root, &shape.form, Expander::new(source, variables), &mut budget, &mut report)
        });
    let (manifest, Pending { lookups, spans, stand_ins, .. }, concealed) = match &root {
        Some(root) => read(root, &shape, env, Expander::new(source, variables), &mut budget, &mut report),
        None => Default::default(),
    };
    let map = SourceMap { root: root.unwrap_or_default(), pending: spans, stand_ins, concealed };
    if let Some(PendingLookup { path, .. }) = lookups.get(limits::LOOKUPS) {
        let message = format!("the stack passes the limit of {} lookups in AWS", limits::LOOKUPS);
        budget.refuse(path, map.span(path), message, "name parameters under `secrets`, or split the stack");
    }
    let manifest = manifest.map(|manifest| Manifest { size: budget.spent, ..manifest });
    match budget.refusal {
        Some(refusal) => Loaded { manifest: None, map, diagnostics: vec![refusal], lookups: Vec::new() },
        None => Loaded { manifest, map, diagnostics: report.finish(), lookups },
    }
}

/// Reads only which stack the file means, so other variables may be unset and other keys may be wrong.
pub fn identify(
    source: &Source,
    env: Option<&str>,
    variables: Variables<'_>,
) -> Result<Identity, Vec<Diagnostic>> {
    read_identity(source, env, variables, &keys::identity().names())
}

/// A key that says where a stack is.
#[derive(Clone, Copy, Debug)]
pub enum Locator {
    Account,
    Region,
}

/// Reads that key alone, so even the stack's name may be wrong.
pub fn locate(
    source: &Source,
    env: Option<&str>,
    variables: Variables<'_>,
    key: Locator,
) -> Result<Option<String>, Vec<Diagnostic>> {
    Ok(match key {
        Locator::Account => read_identity(source, env, variables, &["account"])?.account,
        Locator::Region => read_identity(source, env, variables, &["region"])?.region,
    })
}

fn read_identity(
    source: &Source,
    env: Option<&str>,
    variables: Variables<'_>,
    wanted: &[&str],
) -> Result<Identity, Vec<Diagnostic>> {
    let (shape, mut report) = (keys::manifest(), Report::default());
    let Some(root) = resolve(source, env, &shape.form, &mut report) else { return Err(report.finish()) };
    // A misspelt `region` or `account` counts: passing over it could aim `down` at the wrong place.
    let identifies = |key: &str| {
        let meant =
            if shape.form.child(key).is_some() { Some(key) } else { suggest::meant_key(&shape.form, key) };
        meant.is_some_and(|key| key == VERSION || wanted.contains(&key))
    };
    report.retain(|diagnostic| match diagnostic.path.keys().collect::<Vec<_>>()[..] {
        [] => true,
        [ENVIRONMENTS] => env.is_some(),
        [ENVIRONMENTS, name] => Some(name) == env,
        [ENVIRONMENTS, name, key, ..] => Some(name) == env && (key == "<<" || identifies(key)),
        [key, ..] => identifies(key),
    });
    let (expander, mut budget) = (Expander::new(source, variables), Budget::default());
    let (manifest, ..) = read(&root.filter(identifies), &shape, env, expander, &mut budget, &mut report);
    report.retain(|diagnostic| wanted.contains(&"name") || diagnostic.path != KeyPath::root().key("name"));
    budget.refusal.into_iter().for_each(|refusal| report.add(refusal));
    match (manifest, report.finish()) {
        (Some(manifest), diagnostics) if diagnostics.is_empty() => Ok(manifest.identity),
        (_, diagnostics) => Err(diagnostics),
    }
}

/// The tree with the environment applied.
fn resolve(source: &Source, env: Option<&str>, form: &Form, report: &mut Report) -> Option<Node> {
    let root = Some(yaml::parse(source, report)).filter(|root| !root.is_invalid())?;
    if root.as_map().is_none() {
        let message = if root.is_unset() { "the file is empty" } else { "the file is not a map of keys" };
        let fix = "start it with a line like `name: shop`, or run `ecsmith init`";
        let start = Span { start: root.span.start, end: root.span.start };
        report.add(Diagnostic::error(&KeyPath::root(), start, message, fix));
        return None;
    }
    if let Some(refusal) = overlay::excess(&root) {
        report.add(refusal);
        return None;
    }
    overlay::check(&root, report);
    match env {
        Some(name) => overlay::apply(&root, name, form, report),
        None => Some(root),
    }
}

fn read(
    root: &Node,
    shape: &Shape<Manifest>,
    env: Option<&str>,
    expander: Expander<'_>,
    budget: &mut Budget,
    report: &mut Report,
) -> (Option<Manifest>, Pending, Concealed) {
    let mut reader = Reader::new(root, &shape.form, expander, budget, report);
    (read_keys(root, shape, env, &mut reader), reader.pending, reader.concealed)
}

fn read_keys(
    root: &Node,
    shape: &Shape<Manifest>,
    env: Option<&str>,
    reader: &mut Reader<'_>,
) -> Option<Manifest> {
    // In another format, every other error would be noise.
    if let Some(node) = root.get(VERSION).filter(|node| !node.is_unset()) {
        keys::version().read(&Place { node, path: KeyPath::root().key(VERSION) }, reader)?;
    }
    let mut manifest = shape.read(&Place { node: root, path: KeyPath::root() }, reader)?;
    manifest.identity.env = env.map(str::to_owned);
    manifest.identity.instance = reader.expander.instance();
    if manifest.identity.name.is_empty() {
        manifest.identity.name = UNNAMED.to_owned();
    }
    Some(manifest)
}
