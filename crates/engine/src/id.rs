//! What AWS knows a resource by, and what a resource keeps from being deleted.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use ecsmith_aws::Given;
use serde::Serialize;

/// A resource's id or ARN, or its name in AWS where it has neither. It is never its name in the stack.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Id(String);

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Id {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Id {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<&Id> for Id {
    fn from(id: &Id) -> Self {
        id.clone()
    }
}

/// Replies give ids as text, and requests take them so.
macro_rules! on_the_wire {
    (from $($text:ty),*; to $($id:ty),*) => {
        $(impl From<$text> for Id {
            fn from(text: $text) -> Self {
                Self(text.into())
            }
        }

        impl PartialEq<$text> for Id {
            fn eq(&self, text: &$text) -> bool {
                self.0 == text[..]
            }
        })*

        $(impl From<$id> for String {
            fn from(id: $id) -> Self {
                id.0.clone()
            }
        }

        impl Given<Option<String>> for $id {
            fn given(self) -> Option<String> {
                Some(self.into())
            }
        })*
    };
}

on_the_wire!(from String, &String, &str; to Id, &Id);

impl PartialEq<Id> for String {
    fn eq(&self, id: &Id) -> bool {
        *self == id.0
    }
}

impl PartialEq<str> for Id {
    fn eq(&self, text: &str) -> bool {
        self.0 == text
    }
}

/// The ids that may be deleted only once a resource is gone, or has let go of them.
#[derive(Clone, Debug, Default)]
pub struct Holds(Vec<Id>);

impl Holds {
    pub fn of(ids: impl IntoIterator<Item = impl Into<Id>>) -> Self {
        Self::from_iter(ids)
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.iter().any(|held| held == id)
    }

    pub fn push(&mut self, id: impl Into<Id>) {
        self.0.push(id.into());
    }
}

impl Deref for Holds {
    type Target = [Id];

    fn deref(&self) -> &[Id] {
        &self.0
    }
}

impl<T: Into<Id>> FromIterator<T> for Holds {
    fn from_iter<I: IntoIterator<Item = T>>(ids: I) -> Self {
        Self(ids.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Id>> Extend<T> for Holds {
    fn extend<I: IntoIterator<Item = T>>(&mut self, ids: I) {
        self.0.extend(ids.into_iter().map(Into::into));
    }
}

impl IntoIterator for Holds {
    type Item = Id;
    type IntoIter = std::vec::IntoIter<Id>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Holds {
    type Item = &'a Id;
    type IntoIter = std::slice::Iter<'a, Id>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
