//! An RDS instance: what is compared, and which steps a difference calls for.

pub(super) mod offers;
mod procedures;
mod requests;

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, only, rds};
use ecsmith_ecs::{Harm, if_exists, read_tags, text};
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, Steps, TagChange, digest};
use serde::Serialize;

use self::procedures::{Act, Converge, Create, Delete, Once, Pending};
use super::credentials::{Address, Server};
use super::{Due, Provider};
use crate::cost::{Bill, Item};

pub const POSTGRES: &str = "postgres";
pub const MYSQL: &str = "mysql";
/// A database may be deleted when no manifest has it.
pub const NO_FINAL_SNAPSHOT: &str = "ecsmith:no-final-snapshot";
const RESTORED_FROM: &str = "ecsmith:restored-from";
const PENDING_REBOOT: &str = "pending-reboot";
const USUAL_TIME: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, Serialize)]
pub struct Database {
    pub identifier: String,
    pub engine: String,
    /// The major version.
    pub version: String,
    pub class: String,
    pub storage_gib: i32,
    /// `None` if it does not grow.
    pub max_storage_gib: Option<i32>,
    pub multi_az: bool,
    pub backup_days: i32,
    pub public: bool,
    pub deletion_protection: bool,
    pub security_groups: BTreeSet<Link>,
    pub parameter_group: String,
    pub snapshot: Option<String>,
    pub due: BTreeSet<Due>,
    /// Only for a wanted one.
    #[serde(skip)]
    pub server: Option<Server>,
}

pub struct LiveDatabase {
    pub instance: rds::DBInstance,
    pub due: BTreeSet<Due>,
    /// The whole version that an upgrade to the wanted major one goes to.
    pub upgrade: Option<String>,
    pub leaves_a_snapshot: bool,
}

impl Resource for Database {
    const KIND: Kind = Kind("database");
    const HOLDS_DATA: bool = true;
    type Live = LiveDatabase;

    fn read(live: &LiveDatabase, ids: &Ids) -> Self {
        Self { due: live.due.clone(), ..Self::of(&live.instance, ids) }
    }

    fn read_for(&self, live: &LiveDatabase, ids: &Ids) -> Self {
        Self { due: live.due.clone(), ..self.view_of(&live.instance, ids) }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.identifier.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let Some(server) = &self.server else { return };
        let (database, secret, mut tags) = (self.clone(), server.secret.clone(), steps.tags());
        tags.extend(self.snapshot.clone().map(|snapshot| (RESTORED_FROM.to_owned(), snapshot)));
        let create = move |ids: &Ids| Create {
            database: database.with(ids),
            secret: secret.clone(),
            tags: tags.clone(),
        };
        steps.run(if self.snapshot.is_some() { "restore" } else { "create" }, create).after(&server.needs);
        self.converge("wait until available", Pending::Awaited, steps);
        // A restore keeps the snapshot's password, and takes its parameters only with a restart.
        if self.snapshot.is_some() {
            self.once(Act::SetPassword(server.secret.clone()), steps);
            self.once(Act::RestartIfDue, steps);
        }
        self.publish(server, steps);
    }

    fn update(&self, have: &Self, live: &LiveDatabase, steps: &mut Steps<'_>) {
        let Some(server) = &self.server else { return };
        let change = self.modification(have, &live.instance, &Ids::default());
        self.describe(have, change.as_ref(), live, steps);
        let changes = change.is_some() || self.version != have.version;
        if !changes && have.due.is_empty() && procedures::is_serving(&live.instance) {
            return;
        }
        steps.start_after(server.needs.clone());
        if let Some(version) = live.upgrade.as_ref().filter(|_| changes) {
            self.once(Act::Upgrade(Box::new(self.upgrade(version, have))), steps);
        }
        match changes {
            true => self.converge("update", Pending::Awaited, steps),
            false => self.converge("wait until available", Pending::LeftAlone, steps),
        }
        if have.due.contains(&Due::Restart) {
            self.once(Act::Restart, steps);
        } else if have.parameter_group != self.parameter_group {
            self.once(Act::RestartIfDue, steps);
        }
        if have.due.contains(&Due::Credentials) {
            self.once(Act::SetPassword(server.secret.clone()), steps);
            self.publish(server, steps);
        }
    }

    fn retag(arn: &Id, _: &LiveDatabase, change: TagChange, steps: &mut Steps<'_>) {
        Provider::Rds.retag(arn, change, steps);
    }

    fn delete(
        _: &Id,
        LiveDatabase { instance, leaves_a_snapshot, .. }: &LiveDatabase,
        steps: &mut Steps<'_>,
    ) {
        let id = text(&instance.db_instance_identifier).to_owned();
        let snapshot = format!("{id}-final-{}", digest(&[text(&instance.dbi_resource_id)], 6));
        let snapshot = (*leaves_a_snapshot && procedures::can_be_snapshotted(instance)).then_some(snapshot);
        steps.note(match &snapshot {
            Some(name) => format!("its automated backups go with it, and it leaves the snapshot {name}"),
            None => "its automated backups go with it, and it leaves no snapshot".to_owned(),
        });
        steps
            .run("delete", move |_| Delete { id: id.clone(), snapshot: snapshot.clone() })
            .takes_about(USUAL_TIME);
    }
}

impl Database {
    /// As it will be once what is pending has been applied.
    fn of(instance: &rds::DBInstance, ids: &Ids) -> Self {
        let pending = instance.pending_modified_values.clone().unwrap_or_default();
        let (engine, version) =
            (text(&instance.engine), pending.engine_version.or(instance.engine_version.clone()));
        let groups = instance.vpc_security_groups.iter().filter(|it| text(&it.status) != "removing");
        let parameters =
            instance.db_parameter_groups.last().and_then(|it| it.db_parameter_group_name.clone());
        Self {
            identifier: text(&instance.db_instance_identifier).to_owned(),
            engine: engine.to_owned(),
            version: major_of(engine, text(&version)),
            class: pending.db_instance_class.or(instance.db_instance_class.clone()).unwrap_or_default(),
            storage_gib: storage_of(instance),
            max_storage_gib: instance.max_allocated_storage,
            multi_az: pending.multi_az.or(instance.multi_az).unwrap_or_default(),
            backup_days: pending
                .backup_retention_period
                .or(instance.backup_retention_period)
                .unwrap_or_default(),
            public: instance.publicly_accessible.unwrap_or_default(),
            deletion_protection: instance.deletion_protection.unwrap_or_default(),
            security_groups: groups.map(|it| ids.link(text(&it.vpc_security_group_id))).collect(),
            parameter_group: parameters.unwrap_or_default(),
            snapshot: read_tags(&instance.tag_list).remove(RESTORED_FROM),
            due: BTreeSet::new(),
            server: None,
        }
    }

    /// The same, where storage that has grown is no difference, nor is a snapshot that is no longer named.
    fn view_of(&self, instance: &rds::DBInstance, ids: &Ids) -> Self {
        let have = Self::of(instance, ids);
        let is_as_good = have.max_storage_gib == self.ceiling_over(self.storage_after(instance));
        Self {
            storage_gib: have.storage_gib.min(self.storage_gib),
            max_storage_gib: if is_as_good { self.max_storage_gib } else { have.max_storage_gib },
            snapshot: have.snapshot.clone().filter(|_| self.snapshot.is_some()),
            ..have
        }
    }

    /// RDS grows storage by a tenth at least.
    fn storage_after(&self, instance: &rds::DBInstance) -> i32 {
        let present = storage_of(instance);
        if self.storage_gib > present { self.storage_gib.max(a_tenth_above(present)) } else { present }
    }

    /// A ceiling that leaves no room for one such step is none.
    fn ceiling_over(&self, storage: i32) -> Option<i32> {
        self.max_storage_gib.filter(|ceiling| *ceiling >= a_tenth_above(storage))
    }

    fn with(&self, ids: &Ids) -> Self {
        let security_groups = self.security_groups.iter().map(|it| Link::to(ids.of(it))).collect();
        Self { security_groups, ..self.clone() }
    }

    fn describe(
        &self,
        have: &Self,
        change: Option<&rds::ModifyDBInstance>,
        live: &LiveDatabase,
        steps: &mut Steps<'_>,
    ) {
        let pending = live.instance.pending_modified_values.clone().unwrap_or_default();
        let sets_off =
            change.is_some() && (pending.db_instance_class.is_some() || pending.engine_version.is_some());
        let is_upgrade = self.version != have.version;
        let causes = [
            (is_upgrade, "it is upgraded"),
            (self.class != have.class, "it changes class"),
            ((self.backup_days == 0) != (have.backup_days == 0), "its backups are turned on or off"),
            (!self.security_groups.is_subset(&have.security_groups), "it changes security groups"),
            (have.due.contains(&Due::Restart), "it restarts for its parameters"),
            (!is_upgrade && self.parameter_group != have.parameter_group, "it restarts for its parameters"),
            (have.due.contains(&Due::NewPassword), "its tasks have the old password"),
            (sets_off, "the changes that were waiting for its maintenance window are applied too"),
        ];
        let causes = BTreeSet::from_iter(causes.into_iter().filter(|it| it.0).map(|(_, cause)| cause));
        causes.into_iter().for_each(|cause| Harm::DropsConnections(cause).show(steps));
        if self.backup_days < have.backup_days {
            Harm::Expires("backups").show(steps);
        }
        if let Some(storage) = change.and_then(|it| it.allocated_storage).filter(|it| *it != self.storage_gib)
        {
            steps.note(format!("RDS grows storage by a tenth at least, so it gets {storage} GiB"));
        }
    }

    fn converge(&self, action: &str, pending: Pending, steps: &mut Steps<'_>) {
        let database = self.clone();
        let start = move |ids: &Ids| Converge { database: database.with(ids), pending };
        steps.run(action, start).takes_about(USUAL_TIME);
    }

    fn once(&self, act: Act, steps: &mut Steps<'_>) {
        let (id, action) = (self.identifier.clone(), act.name());
        steps.run(action, move |_| Once { id: id.clone(), act: act.clone() });
        self.converge("wait until available", Pending::LeftAlone, steps);
    }

    fn publish(&self, server: &Server, steps: &mut Steps<'_>) {
        let id = self.identifier.clone();
        server.publish(steps, move |aws| {
            let id = id.clone();
            async move { Ok(describe(&aws, &id).await?.as_ref().and_then(address_of)) }
        });
    }

    pub(super) fn bill(&self) -> Bill {
        let (engine, is_multi_az) = (self.engine.clone(), self.multi_az);
        vec![
            (Item::Database { engine: engine.clone(), class: self.class.clone(), is_multi_az }, 1),
            (Item::DatabaseStorage { engine, is_multi_az }, self.storage_gib.into()),
        ]
    }
}

impl LiveDatabase {
    pub fn address(&self) -> Option<Address> {
        address_of(&self.instance)
    }

    pub fn is_serving(&self) -> bool {
        procedures::is_serving(&self.instance)
    }
}

pub fn port_of(engine: &str) -> u16 {
    if engine == MYSQL { 3306 } else { 5432 }
}

pub(super) fn a_tenth_above(storage: i32) -> i32 {
    storage.saturating_add(storage.saturating_add(9) / 10)
}

fn storage_of(instance: &rds::DBInstance) -> i32 {
    let pending = instance.pending_modified_values.as_ref().and_then(|it| it.allocated_storage);
    pending.or(instance.allocated_storage).unwrap_or_default()
}

fn major_of(engine: &str, version: &str) -> String {
    Vec::from_iter(version.split('.').take(if engine == MYSQL { 2 } else { 1 })).join(".")
}

fn major_in_force(instance: &rds::DBInstance) -> String {
    major_of(text(&instance.engine), text(&instance.engine_version))
}

pub(super) fn awaits_restart(instance: &rds::DBInstance) -> bool {
    instance.db_parameter_groups.iter().any(|it| text(&it.parameter_apply_status) == PENDING_REBOOT)
}

fn address_of(instance: &rds::DBInstance) -> Option<Address> {
    let (endpoint, is_mysql) = (instance.endpoint.as_ref()?, text(&instance.engine) == MYSQL);
    Some(Address {
        scheme: if is_mysql { MYSQL } else { "postgresql" }.to_owned(),
        host: endpoint.address.clone()?,
        port: endpoint.port?,
        user: text(&instance.master_username).to_owned(),
        // A snapshot may come from an instance that was made without one.
        name: instance.db_name.as_deref().unwrap_or(if is_mysql { "" } else { POSTGRES }).to_owned(),
        incarnation: text(&instance.dbi_resource_id).to_owned(),
    })
}

pub async fn describe(aws: &Aws, id: &str) -> Result<Option<rds::DBInstance>, Error> {
    let reply = if_exists(aws.call(only!(rds::DescribeDBInstances { db_instance_identifier: id })).await)?;
    Ok(reply.and_then(|it| it.db_instances.into_iter().next()))
}
