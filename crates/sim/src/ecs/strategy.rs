//! Capacity provider strategies.

use ecsmith_aws::ecs as api;

use super::{Ecs, INVALID};
use crate::refusal::Reply;
use crate::text::{first_duplicate, text};

pub const FARGATE_SPOT: &str = "FARGATE_SPOT";
/// The providers that every account has.
pub const PROVIDERS: [&str; 2] = ["FARGATE", FARGATE_SPOT];

pub type Strategy = Vec<api::CapacityProviderStrategyItem>;

/// Model, CapacityProviderStrategyItem: weight and base default to 0, one item at most has a base, one at
/// least has a weight, and each provider must be on the cluster.
pub fn read(
    ecs: &Ecs,
    items: &[api::CapacityProviderStrategyItem],
    on_cluster: &[String],
) -> Reply<Strategy> {
    let mut strategy = items.to_vec();
    for item in &mut strategy {
        ensure!(
            on_cluster.iter().any(|provider| provider == text(&item.capacity_provider)),
            INVALID,
            "The specified capacity provider strategy cannot contain a capacity provider that is not \
             associated with the cluster. Associate the capacity provider with the cluster or specify a \
             valid capacity provider and try again."
        );
        ensure!(
            (0..=1000).contains(item.weight.get_or_insert(0)),
            INVALID,
            "A weight must be between 0 and 1000."
        );
        ensure!(
            (0..=100_000).contains(item.base.get_or_insert(0)),
            INVALID,
            "A base must be between 0 and 100000."
        );
    }
    // Guide, "Amazon ECS launch types and capacity providers".
    let kinds: Vec<_> =
        strategy.iter().map(|item| ecs.provider_kind(text(&item.capacity_provider))).collect();
    ensure!(
        kinds.iter().all(Option::is_some),
        INVALID,
        "The specified capacity provider is not in an ACTIVE state."
    );
    ensure!(
        kinds.windows(2).all(|pair| pair[0] == pair[1]),
        INVALID,
        "A capacity provider strategy cannot contain a mix of capacity providers using Auto Scaling groups, \
         Managed Instances and Fargate providers. Specify one type and try again."
    );
    let distinct = first_duplicate(strategy.iter().map(|item| &item.capacity_provider)).is_none();
    ensure!(distinct, INVALID, "A capacity provider can appear only once in a strategy.");
    let bases = strategy.iter().filter(|item| item.base > Some(0)).count();
    ensure!(
        bases <= 1,
        INVALID,
        "Only one capacity provider in a capacity provider strategy can have a base defined."
    );
    ensure!(
        strategy.is_empty() || strategy.iter().any(|item| item.weight > Some(0)),
        INVALID,
        "There are no capacity providers in the capacity provider strategy with a weight value greater than \
         zero. At least one capacity provider must have a weight value greater than zero specified."
    );
    Ok(strategy)
}

/// The provider for the next task: the base is filled first, and the rest are shared out by weight.
pub fn next_provider(strategy: &Strategy, placed: impl Fn(&str) -> i32) -> Option<String> {
    let beyond_base = |item: &api::CapacityProviderStrategyItem| {
        placed(text(&item.capacity_provider)) - item.base.unwrap_or(0)
    };
    let by_weight = || {
        let weighted = strategy.iter().filter(|item| item.weight > Some(0));
        weighted.min_by_key(|item| {
            i64::from(beyond_base(item) + 1) * 1_000_000 / i64::from(item.weight.unwrap_or(1))
        })
    };
    strategy.iter().find(|item| beyond_base(item) < 0).or_else(by_weight)?.capacity_provider.clone()
}
