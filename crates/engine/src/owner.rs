//! Ownership. Names only find candidates; these tags, set in the create call, decide.

use crate::{Key, Kind, Tags};

const STACK: &str = "ecsmith:stack";
const ENV: &str = "ecsmith:env";
const INSTANCE: &str = "ecsmith:instance";
const KEY: &str = "ecsmith:key";
const FORMAT: &str = "ecsmith:format";

/// The version of the names and tags that this release writes, and the newest that it reads.
const FORMAT_VERSION: u32 = 1;

/// The stack on whose behalf resources are read and written.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub stack: String,
    pub env: Option<String>,
    /// Set if it is one of many stacks of its environment. Its name then ends in this.
    pub instance: Option<String>,
}

/// What a resource's tags say about who owns it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Ours, under this name.
    Ours(String),
    /// Made by hand or by another tool.
    Unowned,
    OtherStack(String),
    /// `shop-prod` and `shop` with `--env prod` are different manifests with one stack name.
    OtherEnv(Option<String>),
    /// And so are `shop-a`, and `shop` with `--instance a`.
    OtherInstance(Option<String>),
    /// Ours, but written in a format that this release cannot read.
    Format(String),
}

impl Owner {
    /// The key of the tag that names a resource's stack.
    pub const STACK_TAG: &str = STACK;

    /// The stack that these tags name, if they name one.
    pub fn of(tags: &Tags) -> Option<Self> {
        let [env, instance] = [ENV, INSTANCE].map(|key| tags.get(key).cloned());
        Some(Self { stack: tags.get(STACK)?.clone(), env, instance })
    }

    /// A stack of which only the name is known.
    pub fn named(stack: &str) -> Self {
        Self { stack: stack.to_owned(), ..Self::default() }
    }

    /// For an instance, the start of its name, which it shares with the others of its environment.
    pub fn instance_of(&self) -> Option<&str> {
        self.stack.strip_suffix(self.instance.as_ref()?)?.strip_suffix('-')
    }

    /// The tag, as key and value, that every resource of the stack has.
    pub fn stack_tag(&self) -> (&'static str, &str) {
        (STACK, &self.stack)
    }

    pub fn is_ownership_tag(key: &str) -> bool {
        [STACK, ENV, INSTANCE, KEY].contains(&key)
    }

    pub fn tags(&self, key: &Key) -> Tags {
        let env = self.env.clone().map(|env| (ENV, env));
        [(STACK, self.stack.clone()), (KEY, key.to_string()), (FORMAT, FORMAT_VERSION.to_string())]
            .into_iter()
            .chain(env)
            .chain(self.instance.clone().map(|instance| (INSTANCE, instance)))
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }

    /// All that a resource is made with, given the tags that the manifest declares for it.
    pub fn tags_with(&self, key: &Key, declared: &Tags) -> Tags {
        let mut tags = crate::tags::with_record(declared);
        tags.extend(self.tags(key));
        tags
    }

    /// Whether these tags give a resource another key than this one.
    pub(crate) fn is_misnamed(tags: &Tags, key: &Key) -> bool {
        tags.get(KEY).is_some_and(|tagged| *tagged != key.to_string())
    }

    pub fn owns(&self, kind: Kind, tags: &Tags) -> bool {
        matches!(self.claim(kind, tags), Claim::Ours(_))
    }

    pub fn claim(&self, kind: Kind, tags: &Tags) -> Claim {
        let Some(stack) = tags.get(STACK) else { return Claim::Unowned };
        if *stack != self.stack {
            return Claim::OtherStack(stack.clone());
        }
        if tags.get(ENV) != self.env.as_ref() {
            return Claim::OtherEnv(tags.get(ENV).cloned());
        }
        if tags.get(INSTANCE) != self.instance.as_ref() {
            return Claim::OtherInstance(tags.get(INSTANCE).cloned());
        }
        if let Some(format) = tags.get(FORMAT)
            && !format.parse().is_ok_and(|version: u32| version <= FORMAT_VERSION)
        {
            return Claim::Format(format.clone());
        }
        match tags.get(KEY).and_then(|key| key.split_once('/')) {
            Some((tagged, name)) if tagged == kind.0 => Claim::Ours(name.to_owned()),
            _ => Claim::Unowned,
        }
    }
}
