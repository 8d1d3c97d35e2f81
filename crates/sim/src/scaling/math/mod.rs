//! CloudWatch's metric math, for one minute at a time.
//!
//! Guide: CloudWatch's "Using math expressions with CloudWatch metrics".

mod parse;

use std::collections::BTreeMap;

use ecsmith_aws::application_autoscaling as api;

use self::parse::{Expression, Function, Operator};
use super::INVALID;
use crate::refusal::Reply;
use crate::text::text;

#[derive(Clone, Copy)]
enum Value {
    Scalar(f64),
    /// `None` where the series has no data point.
    Series(Option<f64>),
}

type Values<'a> = BTreeMap<&'a str, Value>;

/// The data point of the query that returns data. Whether this is refused does not depend on the data.
pub fn evaluate(
    queries: &[api::TargetTrackingMetricDataQuery],
    measure: impl Fn(&api::TargetTrackingMetricStat) -> Option<f64>,
) -> Reply<Option<f64>> {
    let (mut values, mut waiting) = (Values::new(), Vec::new());
    for query in queries {
        let id = text(&query.id);
        match &query.metric_stat {
            Some(stat) => drop(values.insert(id, Value::Series(measure(stat)))),
            None => waiting.push((id, parse::parse(id, text(&query.expression))?)),
        }
    }
    while let Some((first, expression)) = waiting.first() {
        let Some(ready) = waiting.iter().position(|(_, expression)| expression.unknown(&values).is_none())
        else {
            let name = expression.unknown(&values).unwrap_or_default();
            refuse!(INVALID, "Error in expression '{first}': '{name}' is not an id, or refers back to it.");
        };
        let (id, expression) = waiting.remove(ready);
        let value = expression
            .value(&values)
            .map_err(|why| refusal!(INVALID, "Error in expression '{id}': {why}"))?;
        values.insert(id, value);
    }
    let returned = queries.iter().find(|query| query.return_data == Some(true));
    match returned.and_then(|query| values.get(text(&query.id))) {
        Some(Value::Series(point)) => Ok(*point),
        _ => refuse!(INVALID, "The expression that returns data must give a time series, not a scalar."),
    }
}

impl Value {
    fn point(self) -> Option<f64> {
        match self {
            Self::Scalar(number) => Some(number),
            Self::Series(point) => point,
        }
    }
}

impl Expression<'_> {
    /// An id that it uses and that has no value yet.
    fn unknown(&self, values: &Values) -> Option<&str> {
        match self {
            Self::Number(_) => None,
            Self::Id(id) => Some(*id).filter(|id| !values.contains_key(id)),
            Self::Binary(_, sides) => sides.iter().find_map(|side| side.unknown(values)),
            Self::Call(_, arguments) => arguments.iter().find_map(|argument| argument.unknown(values)),
        }
    }

    fn value(&self, values: &Values) -> Result<Value, &'static str> {
        match self {
            Self::Number(number) => Ok(Value::Scalar(*number)),
            Self::Id(id) => values.get(id).copied().ok_or("unknown id"),
            Self::Binary(operator, sides) => {
                Ok(operator.combine(sides[0].value(values)?, sides[1].value(values)?))
            }
            Self::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.value(values));
                function.call(&arguments.collect::<Result<Vec<_>, _>>()?)
            }
        }
    }
}

impl Operator {
    /// A series that lacks a point counts as 0 beside one that has it. Division by zero drops the point.
    fn combine(self, left: Value, right: Value) -> Value {
        if let (Value::Scalar(left), Value::Scalar(right)) = (left, right) {
            return Value::Scalar(self.apply(left, right));
        }
        let has_point = [left, right].iter().any(|side| matches!(side, Value::Series(Some(_))));
        let result = self.apply(left.point().unwrap_or(0.0), right.point().unwrap_or(0.0));
        Value::Series((has_point && result.is_finite()).then_some(result))
    }

    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Or => (left != 0.0 || right != 0.0).into(),
            Self::And => (left != 0.0 && right != 0.0).into(),
            Self::Equal => (left == right).into(),
            Self::Unequal => (left != right).into(),
            Self::AtMost => (left <= right).into(),
            Self::AtLeast => (left >= right).into(),
            Self::Less => (left < right).into(),
            Self::Greater => (left > right).into(),
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => left.powf(right),
        }
    }
}

impl Function {
    fn call(self, arguments: &[Value]) -> Result<Value, &'static str> {
        use Value::{Scalar, Series};
        Ok(Series(match (self, arguments) {
            (Self::If, [condition, then]) => choose(*condition, *then, Series(None)),
            (Self::If, [condition, then, otherwise]) => choose(*condition, *then, *otherwise),
            (Self::Fill, [Series(point), filler]) => point.or(filler.point()),
            (Self::Abs, [Series(point)]) => point.map(f64::abs),
            (Self::Ceil, [Series(point)]) => point.map(f64::ceil),
            (Self::Floor, [Series(point)]) => point.map(f64::floor),
            (Self::TimeSeries, [Scalar(number)]) => Some(*number),
            _ => return Err("Unsupported operand type(s) for a function."),
        }))
    }
}

/// Guide, "Using IF expressions": a missing condition drops the point, as does a missing value for false. A
/// missing value for true gives 0.
fn choose(condition: Value, then: Value, otherwise: Value) -> Option<f64> {
    match (condition, condition.point()? != 0.0) {
        (_, false) => otherwise.point(),
        (Value::Scalar(_), true) => then.point(),
        (Value::Series(_), true) => then.point().or(Some(0.0)),
    }
}
