//! What all EC2 resources share: ids, tags, filters, pages, and being unknown for a moment after creation.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use ecsmith_aws::{List, ec2 as api};
use serde::{Deserialize, Serialize};

use super::{COMBINATION, INVALID};
use crate::context::Env;
use crate::ids::Ids;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{glob, text};
use crate::time::Time;

/// A filter's name, and the values that a resource has for it.
pub type Filter<T> = (&'static str, fn(&Entry<T>) -> Vec<String>);

pub trait Kind: Sized + 'static {
    const PREFIX: &'static str;
    /// Its `ResourceType` in a tag specification.
    const RESOURCE_TYPE: &'static str;
    /// Guide, "Error codes for the Amazon EC2 API".
    const NOT_FOUND: &'static str;
    const MALFORMED: &'static str;
    const NOUN: &'static str;
    const LARGEST_PAGE: i32 = 1000;
    /// Model: the `Filters` member of its describe call.
    const FILTERS: &'static [Filter<Self>];

    fn name(&self) -> Option<&str> {
        None
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry<T> {
    pub id: String,
    pub tags: Tags,
    visible_at: Time,
    state: T,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Table<T>(BTreeMap<String, Entry<T>>);

/// The members that every describe call has.
pub struct Query<'a> {
    pub ids: &'a [String],
    pub filters: &'a [api::Filter],
    pub size: Option<i32>,
    pub token: &'a Option<String>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Kind> Table<T> {
    pub fn insert(&mut self, env: &Env, ids: &mut Ids, tags: Tags, state: T) -> Entry<T>
    where
        T: Clone,
    {
        let entry = Entry { id: ids.ec2(T::PREFIX), tags, visible_at: env.visible_at(), state };
        self.0.insert(entry.id.clone(), entry.clone());
        entry
    }

    /// For what has had its id for a long time.
    pub fn insert_as(&mut self, id: String, tags: Tags, state: T) {
        self.0.insert(id.clone(), Entry { id, tags, visible_at: Time(i64::MIN), state });
    }

    /// For an entry that nothing refers to yet.
    pub fn rename(&mut self, old: &str, new: &str) {
        if let Some(entry) = self.0.remove(old) {
            self.insert_as(new.to_owned(), entry.tags, entry.state);
        }
    }

    pub fn remove(&mut self, id: &str) -> Option<()> {
        self.0.remove(id).map(drop)
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|_, entry| keep(entry));
    }

    pub fn get(&self, id: &str) -> Option<&Entry<T>> {
        self.0.get(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Entry<T>> {
        self.0.get_mut(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry<T>> {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry<T>> {
        self.0.values_mut()
    }

    /// Looks up an id that a caller gave. Guide, "Eventual consistency in the Amazon EC2 API": a new one
    /// may not be found.
    pub fn find(&self, env: &Env, id: &str) -> Reply<&Entry<T>> {
        self.0.get(id).filter(|entry| entry.is_visible(env)).ok_or_else(|| unknown::<T>(id))
    }

    pub fn find_mut(&mut self, env: &Env, id: &str) -> Reply<&mut Entry<T>> {
        self.0.get_mut(id).filter(|entry| entry.is_visible(env)).ok_or_else(|| unknown::<T>(id))
    }

    /// One unknown id fails the whole call, while a filter that matches nothing gives an empty list.
    pub fn describe<R>(
        &self,
        env: &Env,
        query: Query,
        render: impl Fn(&Entry<T>) -> R,
    ) -> Reply<(List<R>, Option<String>)> {
        // Guide, "Pagination in the Amazon EC2 API".
        ensure!(
            query.ids.is_empty() || query.size.is_none(),
            COMBINATION,
            "The parameter MaxResults cannot be used with a list of IDs"
        );
        for id in query.ids {
            self.find(env, id)?;
        }
        query.filters.iter().try_for_each(check_filter::<T>)?;
        let selected = self.iter().filter(|entry| {
            entry.is_visible(env)
                && (query.ids.is_empty() || query.ids.contains(&entry.id))
                && query.filters.iter().all(|filter| accepts(filter, &entry.values(text(&filter.name))))
        });
        let paging = Paging { default: i32::MAX, allowed: 5..=T::LARGEST_PAGE, code: INVALID };
        let (page, token) = paging.page(selected, query.size, query.token)?;
        Ok((page.into_iter().map(render).collect(), token))
    }
}

impl<T: Kind> Entry<T> {
    pub fn is_visible(&self, env: &Env) -> bool {
        self.visible_at <= env.now
    }

    /// EC2 leaves the tag set out when it is empty.
    pub fn api_tags(&self) -> List<api::Tag> {
        if self.tags.is_empty() {
            return List::default();
        }
        self.tags
            .iter()
            .map(|(key, value)| api::Tag { key: Some(key.clone()), value: Some(value.clone()) })
            .collect()
    }

    fn values(&self, filter: &str) -> Vec<String> {
        tag_values(&self.tags, filter).unwrap_or_else(|| {
            T::FILTERS
                .iter()
                .filter(|(name, _)| *name == filter)
                .flat_map(|(_, values)| values(self))
                .collect()
        })
    }
}

/// `None` unless the filter is on tags.
pub fn tag_values(tags: &Tags, filter: &str) -> Option<Vec<String>> {
    match (filter, filter.strip_prefix("tag:")) {
        (_, Some(key)) => Some(tags.get(key).cloned().into_iter().collect()),
        ("tag-key", _) => Some(tags.keys().cloned().collect()),
        ("tag-value", _) => Some(tags.values().cloned().collect()),
        _ => None,
    }
}

impl<T> Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.state
    }
}

impl<T> DerefMut for Entry<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.state
    }
}

fn unknown<T: Kind>(id: &str) -> Refusal {
    if id.split_once('-').is_some_and(|(prefix, _)| prefix == T::PREFIX) {
        refusal!(T::NOT_FOUND, "The {} '{id}' does not exist", T::NOUN)
    } else {
        refusal!(T::MALFORMED, "Invalid id: \"{id}\" (expecting \"{}-...\")", T::PREFIX)
    }
}

fn check_filter<T: Kind>(filter: &api::Filter) -> Reply<()> {
    let name = text(&filter.name);
    let on_tags = tag_values(&Tags::new(), name).is_some();
    if !on_tags && !T::FILTERS.iter().any(|(known, _)| *known == name) {
        return Err(unknown_filter(name));
    }
    ensure!(
        filter.values.len() <= 200,
        "FilterLimitExceeded",
        "The maximum number of filter values specified on a single call is 200"
    );
    Ok(())
}

pub fn unknown_filter(name: &str) -> Refusal {
    refusal!(INVALID, "The filter '{name}' is invalid, or the ecsmith sandbox does not simulate it")
}

pub fn accepts(filter: &api::Filter, values: &[String]) -> bool {
    filter.values.iter().any(|pattern| values.iter().any(|value| glob(pattern, value)))
}

/// Applies filters to things that are in no table. `values` gives `None` for a filter that it does not know.
pub fn filtered<T>(
    mut items: Vec<T>,
    filters: &[api::Filter],
    values: impl Fn(&T, &str) -> Option<Vec<String>>,
) -> Reply<Vec<T>> {
    for filter in filters {
        let name = text(&filter.name);
        if items.first().is_some_and(|item| values(item, name).is_none()) {
            return Err(unknown_filter(name));
        }
        items.retain(|item| accepts(filter, &values(item, name).unwrap_or_default()));
    }
    Ok(items)
}

/// The value of a filter on a single attribute.
pub fn one(value: impl ToString) -> Vec<String> {
    vec![value.to_string()]
}
