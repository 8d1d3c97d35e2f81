//! A server's parameters. A group serves one family of versions, so an upgrade makes another.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::{elasticache, only, rds};
use ecsmith_ecs::wire_tags;
use ecsmith_engine::{Id, Ids, Kind, Link, Pause, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::Provider;

const ABOUT: &str = "Made by ecsmith";
const MOST_IN_A_CALL: usize = 20;
/// RDS's advice, before a database is made with a group that has just been changed.
const SPREAD: Duration = Duration::from_mins(5);
/// The starts of the parameters that count only as a database is made.
const FOUNDING: [&str; 3] = ["character_set_", "collation_", "lower_case_table_names"];

#[derive(Clone, Debug, Serialize)]
pub struct ParameterGroup {
    pub name: String,
    pub family: String,
    pub parameters: BTreeMap<String, String>,
    #[serde(skip)]
    pub provider: Provider,
    /// Those that take effect without a restart. They are read only for a group that differs.
    #[serde(skip)]
    pub dynamic: BTreeSet<String>,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

impl Resource for ParameterGroup {
    const KIND: Kind = Kind("parameter_group");
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (group, tags) = (self.clone(), steps.tags());
        let step = match self.provider {
            Provider::Rds => steps.write(
                "create",
                Write::add(move |_| {
                    only!(rds::CreateDBParameterGroup {
                        db_parameter_group_name: &group.name,
                        db_parameter_group_family: &group.family,
                        description: ABOUT,
                        tags: wire_tags(&tags)
                    })
                }),
            ),
            Provider::ElastiCache => steps.write(
                "create",
                Write::add(move |_| {
                    only!(elasticache::CreateCacheParameterGroup {
                        cache_parameter_group_name: &group.name,
                        cache_parameter_group_family: &group.family,
                        description: ABOUT,
                        tags: wire_tags(&tags)
                    })
                }),
            ),
        };
        step.after(&self.needs);
        let empty = Self { parameters: BTreeMap::new(), ..self.clone() };
        self.update(&empty, &empty, steps);
        if self.parameters.keys().any(|name| FOUNDING.iter().any(|start| name.starts_with(start))) {
            let pause = |_: &Ids| Pause { duration: SPREAD, waiting_for: "RDS to spread the parameters" };
            steps.run("let it take effect", pause).takes_about(SPREAD);
        }
    }

    fn update(&self, have: &Self, _: &Self, steps: &mut Steps<'_>) {
        let (set, reset): (Vec<_>, Vec<_>) =
            self.differing(have).partition(|it| self.parameters.contains_key(*it));
        if self.provider == Provider::ElastiCache {
            let values = set.into_iter().map(|name| {
                only!(elasticache::ParameterNameValue {
                    parameter_name: name,
                    parameter_value: &self.parameters[name]
                })
            });
            let request = only!(elasticache::ModifyCacheParameterGroup {
                cache_parameter_group_name: &self.name,
                parameter_name_values: Vec::from_iter(values)
            });
            if !request.parameter_name_values.is_empty() {
                steps.write("set parameters", Write::fixed(request));
            }
            return;
        }
        let wire = |names: &[&String]| {
            Vec::from_iter(names.iter().map(|&name| {
                let is_dynamic = have.dynamic.contains(name);
                only!(rds::Parameter {
                    parameter_name: name,
                    parameter_value: self.parameters.get(name).cloned(),
                    apply_method: if is_dynamic {
                        rds::ApplyMethod::Immediate
                    } else {
                        rds::ApplyMethod::PendingReboot
                    }
                })
            }))
        };
        for names in set.chunks(MOST_IN_A_CALL) {
            let request = only!(rds::ModifyDBParameterGroup {
                db_parameter_group_name: &self.name,
                parameters: wire(names)
            });
            steps.write("set parameters", Write::fixed(request));
        }
        for names in reset.chunks(MOST_IN_A_CALL) {
            let request = only!(rds::ResetDBParameterGroup {
                db_parameter_group_name: &self.name,
                reset_all_parameters: false,
                parameters: wire(names)
            });
            steps.write("reset parameters", Write::fixed(request));
        }
    }

    fn retag(arn: &Id, live: &Self, change: TagChange, steps: &mut Steps<'_>) {
        live.provider.retag(arn, change, steps);
    }

    fn delete(_: &Id, Self { provider, name, .. }: &Self, steps: &mut Steps<'_>) {
        match provider {
            Provider::Rds => steps.write(
                "delete",
                Write::remove(only!(rds::DeleteDBParameterGroup { db_parameter_group_name: name })),
            ),
            Provider::ElastiCache => steps.write(
                "delete",
                Write::remove(only!(elasticache::DeleteCacheParameterGroup {
                    cache_parameter_group_name: name
                })),
            ),
        };
    }
}

impl ParameterGroup {
    /// The name of a server's group for this family.
    pub fn name_for(server: &str, family: &str) -> String {
        format!("{server}-{}", family.replace('.', "-"))
    }

    pub(super) fn differing<'a>(&'a self, have: &'a Self) -> impl Iterator<Item = &'a String> {
        let names = BTreeSet::from_iter(self.parameters.keys().chain(have.parameters.keys()));
        names.into_iter().filter(|name| self.parameters.get(*name) != have.parameters.get(*name))
    }
}
