//! A stack's graph in the languages of two drawing tools.

use ecsmith_engine::Key;
use ecsmith_ops::Graph;

pub fn mermaid(graph: &Graph) -> String {
    // Mermaid reads Markdown and HTML in a label, but not in a character's code.
    let escaped = |text: &str| {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || " .-:/".contains(it);
        text.chars()
            .map(|it| if is_plain(it) { it.to_string() } else { format!("#{};", u32::from(it)) })
            .collect::<String>()
    };
    let node = |id, key: &Key| format!("n{id}[\"{}<br>{}\"]", key.kind.noun(), escaped(&key.name));
    format!("flowchart LR\n{}", statements(graph, node, "-->"))
}

pub fn dot(graph: &Graph) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"");
    let node = |id, key: &Key| format!("n{id} [label=\"{}\\n{}\"]", key.kind.noun(), escaped(&key.name));
    format!("digraph {{\n  rankdir=LR\n  node [shape=box]\n{}}}", statements(graph, node, "->"))
}

fn statements(Graph { nodes, edges }: &Graph, node: impl Fn(usize, &Key) -> String, arrow: &str) -> String {
    let id = |key| nodes.binary_search(key).unwrap_or_default();
    let declared = nodes.iter().enumerate().map(|(id, key)| node(id, key));
    let linked = edges.iter().map(|edge| format!("n{} {arrow} n{}", id(&edge.from), id(&edge.to)));
    declared.chain(linked).map(|statement| format!("  {statement}\n")).collect()
}
