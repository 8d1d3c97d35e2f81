//! As much of Terraform's language as can be worked out offline. The rest becomes variables.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl::expr::{
    BinaryOperator, ForExpr, FuncCall, ObjectKey, Operation, Traversal, TraversalOperator, UnaryOperator,
};
use hcl::template::{Element, Template};
use hcl::{Body, Expression};
use serde_json::{Map, Value, json};

use super::modules;
use crate::files;
use crate::json::Json;
use crate::variables::{has_any, variable};

/// Locals can refer to each other in circles, or so as to double at each step.
const DEEPEST: usize = 64;
const MOST_STEPS: usize = 200_000;
const LONGEST_TEXT: usize = 128 * 1024;

type Attributes = BTreeMap<String, Expression>;

#[derive(Default)]
pub struct Scope {
    folder: PathBuf,
    defaults: Attributes,
    values: Attributes,
    locals: Attributes,
    modules: BTreeMap<String, Attributes>,
    /// The names of a `for`, or of a template's file.
    bound: RefCell<Vec<(String, Value)>>,
    /// Each expression that could not be worked out, with its variable.
    unknowns: RefCell<BTreeMap<String, String>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

impl Scope {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    pub fn set_values(&mut self, body: Body) {
        self.values.extend(attributes(body));
    }

    /// Returns the names of the modules that it calls.
    pub fn declare(&mut self, body: Body) -> Vec<String> {
        let mut calls = Vec::new();
        for block in body.into_blocks() {
            let name = block.labels.first().map(|label| label.as_str().to_owned()).unwrap_or_default();
            match block.identifier.as_str() {
                "variable" => {
                    self.defaults.extend(attributes(block.body).remove("default").map(|it| (name, it)))
                }
                "locals" => self.locals.extend(attributes(block.body)),
                "module" => {
                    self.modules.insert(name.clone(), attributes(block.body));
                    calls.push(name);
                }
                _ => {}
            }
        }
        calls
    }

    pub fn source_of(&self, module: &str) -> String {
        self.modules
            .get(module)
            .and_then(|it| it.get("source"))
            .map(|it| self.value(it).text())
            .unwrap_or_default()
    }

    pub fn inputs_of(&self, module: &str) -> Value {
        let all = self.modules.get(module).into_iter().flatten();
        let inputs = all
            .filter(|(name, _)| !["source", "version", "providers", "depends_on"].contains(&name.as_str()));
        inputs.map(|(name, it)| (name.clone(), self.value(it))).collect()
    }

    pub fn unknowns(&self) -> BTreeMap<String, String> {
        self.unknowns.take()
    }

    fn value(&self, expression: &Expression) -> Value {
        self.known(expression).unwrap_or_else(|| {
            let text = hcl::format::to_string(expression).unwrap_or_default();
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let words = text
                .replace("var.", "")
                .replace("module.", "")
                .replace("local.", "")
                .replace("data.", "")
                .replace("aws_", "");
            let stand_in = variable(&words.chars().take(48).collect::<String>());
            self.unknowns.borrow_mut().insert(text.chars().take(100).collect(), stand_in.clone());
            stand_in.into()
        })
    }

    /// It may still hold variables.
    fn known(&self, expression: &Expression) -> Option<Value> {
        self.steps.update(|steps| steps + 1);
        if self.depth.get() > DEEPEST || self.steps.get() > MOST_STEPS {
            return None;
        }
        self.depth.update(|depth| depth + 1);
        let value = self.work_out(expression);
        self.depth.update(|depth| depth - 1);
        value
    }

    /// With no variable in it, as a decision needs.
    fn certain(&self, expression: &Expression) -> Option<Value> {
        self.known(expression).filter(|value| !has_any(&value.to_string()))
    }

    fn work_out(&self, expression: &Expression) -> Option<Value> {
        Some(match expression {
            Expression::Null => Value::Null,
            Expression::Bool(it) => json!(it),
            Expression::Number(it) => json!(it),
            Expression::String(it) => json!(it),
            Expression::Array(items) => items.iter().map(|it| self.value(it)).collect(),
            Expression::Object(members) => {
                members.iter().map(|(key, it)| (self.key(key), self.value(it))).collect()
            }
            Expression::Parenthesis(inner) => self.known(inner)?,
            Expression::TemplateExpr(text) => self.template(&Template::from_expr(text).ok()?)?,
            Expression::Variable(name) => {
                self.bound.borrow().iter().rfind(|(it, _)| it == name.as_str())?.1.clone()
            }
            Expression::Traversal(traversal) => self.traverse(traversal)?,
            Expression::FuncCall(call) => self.call(call)?,
            Expression::Conditional(it) => {
                self.known(if self.certain(&it.cond_expr)?.is_on() { &it.true_expr } else { &it.false_expr })?
            }
            Expression::Operation(operation) => self.operate(operation)?,
            Expression::ForExpr(each) => self.each(each)?,
            _ => return None,
        })
    }

    fn key(&self, key: &ObjectKey) -> String {
        match key {
            ObjectKey::Expression(expression) => self.value(expression).text(),
            key => key.to_string(),
        }
    }

    fn template(&self, template: &Template) -> Option<Value> {
        if let [Element::Interpolation(only)] = template.elements() {
            return Some(self.value(&only.expr));
        }
        let pieces = template.elements().iter().map(|element| match element {
            Element::Literal(text) => Some(text.clone()),
            Element::Interpolation(it) => Some(self.value(&it.expr))
                .map(|it| if it.is_array() || it.is_object() { it.to_string() } else { it.text() }),
            Element::Directive(_) => None,
        });
        pieces.collect::<Option<String>>().filter(|text| text.len() <= LONGEST_TEXT).map(Value::from)
    }

    fn traverse(&self, Traversal { expr, operators }: &Traversal) -> Option<Value> {
        let (mut value, rest) = match (expr, operators.as_slice()) {
            (Expression::Variable(root), [TraversalOperator::GetAttr(name), rest @ ..])
                if self.known(expr).is_none() =>
            {
                let name = name.as_str();
                let value = match root.as_str() {
                    "var" => self.known(self.values.get(name).or(self.defaults.get(name))?)?,
                    "local" => self.known(self.locals.get(name)?)?,
                    "module" => modules::outputs(name, self)?,
                    "path" => json!("."),
                    _ => return None,
                };
                (value, rest)
            }
            (_, all) => (self.known(expr)?, all),
        };
        for operator in rest {
            value = match operator {
                TraversalOperator::GetAttr(name) => value.get(name.as_str())?.clone(),
                TraversalOperator::LegacyIndex(index) => value.get(usize::try_from(*index).ok()?)?.clone(),
                TraversalOperator::Index(index) => element(&value, &self.certain(index)?)?,
                _ => return None,
            };
        }
        Some(value)
    }

    /// JSON stays a value, whether or not it is encoded, since the modules take both.
    fn call(&self, call: &FuncCall) -> Option<Value> {
        let name = call.name.name.as_str();
        if name == "try" {
            return self.known(call.args.first()?);
        }
        let arguments: Vec<_> = call.args.iter().map(|it| self.value(it)).collect();
        let read = |path: &Value| files::text(&self.folder.join(path.as_str()?)).ok();
        let is_plain = |text: &str| !has_any(text);
        Some(match (name, arguments.as_slice()) {
            (
                "jsonencode" | "tolist" | "toset" | "tomap" | "tonumber" | "tobool" | "sensitive"
                | "nonsensitive",
                [it],
            ) => it.clone(),
            ("jsondecode", [Value::String(text)]) => serde_json::from_str(text).ok()?,
            ("jsondecode", [it]) => it.clone(),
            ("tostring", [it]) => it.text().into(),
            ("concat", lists) => lists.iter().flat_map(|it| it.clone().items()).collect(),
            ("flatten", [Value::Array(lists)]) => lists.iter().flat_map(|it| it.clone().items()).collect(),
            ("compact", [Value::Array(items)]) => items.iter().filter(|it| !it.is_blank()).cloned().collect(),
            ("merge", maps) if maps.iter().all(|it| !it.is_string()) => {
                maps.iter().flat_map(|it| it.clone().members()).collect::<Map<_, _>>().into()
            }
            ("coalesce", all) => all.iter().find(|it| !it.is_blank())?.clone(),
            ("lookup", [Value::Object(map), key, default @ ..]) if is_plain(&key.text()) => {
                map.get(&key.text()).or(default.first())?.clone()
            }
            ("element", [list, index]) => element(list, index)?,
            ("length", [Value::Array(items)]) => items.len().into(),
            ("join", [separator, Value::Array(items)]) => {
                items.iter().map(Json::text).collect::<Vec<_>>().join(&separator.text()).into()
            }
            ("lower", [Value::String(text)]) if is_plain(text) => text.to_lowercase().into(),
            ("upper", [Value::String(text)]) if is_plain(text) => text.to_uppercase().into(),
            ("format", [form, values @ ..]) => {
                let form = form.text().replace("%d", "%s").replace("%v", "%s");
                values.iter().fold(form, |text, it| text.replacen("%s", &it.text(), 1)).into()
            }
            ("file", [path]) => read(path)?.into(),
            ("templatefile", [path, Value::Object(names)]) => {
                let template = read(path)?.parse().ok()?;
                self.with(names.clone().into_iter().collect(), || self.template(&template))?
            }
            _ => return None,
        })
    }

    fn operate(&self, operation: &Operation) -> Option<Value> {
        let binary = match operation {
            Operation::Unary(it) if it.operator == UnaryOperator::Not => {
                return Some(json!(!self.certain(&it.expr)?.is_on()));
            }
            Operation::Unary(it) => return Some(json!(self.certain(&it.expr)?.as_i64()?.checked_neg()?)),
            Operation::Binary(binary) => binary,
        };
        let (left, right) = (self.certain(&binary.lhs_expr)?, self.certain(&binary.rhs_expr)?);
        let numbers = left.as_i64().zip(right.as_i64());
        Some(match binary.operator {
            BinaryOperator::Eq => json!(left == right),
            BinaryOperator::NotEq => json!(left != right),
            BinaryOperator::And => json!(left.is_on() && right.is_on()),
            BinaryOperator::Or => json!(left.is_on() || right.is_on()),
            BinaryOperator::Greater => json!(numbers.map(|(a, b)| a > b)?),
            BinaryOperator::Less => json!(numbers.map(|(a, b)| a < b)?),
            BinaryOperator::Plus => json!(numbers.and_then(|(a, b)| a.checked_add(b))?),
            BinaryOperator::Minus => json!(numbers.and_then(|(a, b)| a.checked_sub(b))?),
            BinaryOperator::Mul => json!(numbers.and_then(|(a, b)| a.checked_mul(b))?),
            BinaryOperator::Div => json!(numbers.and_then(|(a, b)| a.checked_div(b))?),
            _ => return None,
        })
    }

    fn each(&self, each: &ForExpr) -> Option<Value> {
        let pairs: Vec<_> = match self.known(&each.collection_expr)? {
            Value::Array(items) => {
                items.into_iter().enumerate().map(|(index, it)| (json!(index), it)).collect()
            }
            Value::Object(members) => members.into_iter().map(|(name, it)| (json!(name), it)).collect(),
            _ => return None,
        };
        let mut results = Vec::new();
        for (key, value) in pairs {
            let names = each.key_var.iter().map(|name| (name.to_string(), key.clone()));
            self.with(names.chain([(each.value_var.to_string(), value)]).collect(), || {
                if each.cond_expr.as_ref().map_or(Some(true), |it| Some(self.certain(it)?.is_on()))? {
                    results.push((
                        each.key_expr.as_ref().map(|it| self.value(it).text()),
                        self.value(&each.value_expr),
                    ));
                }
                Some(())
            })?;
        }
        Some(match each.key_expr {
            Some(_) => results.into_iter().map(|(key, it)| (key.unwrap_or_default(), it)).collect(),
            None => results.into_iter().map(|(_, it)| it).collect(),
        })
    }

    fn with<T>(&self, names: Vec<(String, Value)>, work: impl FnOnce() -> T) -> T {
        let outer = self.bound.borrow().len();
        self.bound.borrow_mut().extend(names);
        let result = work();
        self.bound.borrow_mut().truncate(outer);
        result
    }
}

fn attributes(body: Body) -> Attributes {
    body.into_attributes().map(|it| (it.key.to_string(), it.expr)).collect()
}

fn element(value: &Value, index: &Value) -> Option<Value> {
    index
        .as_u64()
        .map_or_else(|| value.get(index.text()), |index| value.get(usize::try_from(index).ok()?))
        .cloned()
}
