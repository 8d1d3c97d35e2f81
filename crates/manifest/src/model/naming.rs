//! `naming`: which parts make up the names of the stack's resources.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Naming {
    /// The parts of each kind's names, for the kinds that the file has an order for, of their own
    /// or through `order`. Each has [`Part::Name`].
    pub orders: BTreeMap<NamedKind, Vec<Part>>,
    /// `-`, `_` or nothing. Left out, `-`.
    pub delimiter: Option<String>,
    pub case: Case,
    /// At least 16.
    pub max_length: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NamedKind {
    Service,
    TaskDefinition,
    Role,
    SecurityGroup,
    LoadBalancer,
    TargetGroup,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// `name`: that of the service, pool or balancer.
    Name,
    /// `stack`, with its environment.
    Stack,
    /// `env`. Without one, it is left out.
    Env,
    Region,
    /// The value of one of `naming.labels`: letters, digits, `-` and `_`.
    Label(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    #[default]
    AsWritten,
    Lower,
    Upper,
    Title,
}
