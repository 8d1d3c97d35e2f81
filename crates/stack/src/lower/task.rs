//! All that a task needs in order to run: its definition, roles, log, storage and network.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_ecs::revision::logs::creates_log_group;
use ecsmith_ecs::revision::{LOG_GROUP_OPTION, LOG_REGION_OPTION};
use ecsmith_ecs::{EcrImage, text};
use ecsmith_engine::{ByName, Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::building::Image;
use ecsmith_kinds::building::existing::Image as ExistingImage;
use ecsmith_kinds::ecs::service_settings::Network;
use ecsmith_kinds::ecs::{Cluster, TaskDefinition};
use ecsmith_kinds::iam::ServiceLinkedRole;
use ecsmith_kinds::iam::grants::is_cached;
use ecsmith_kinds::logs::LogGroup;
use ecsmith_kinds::logs::existing::LogGroup as ExistingLogGroup;
use ecsmith_kinds::network::MAIN;
use ecsmith_kinds::network::existing::Exit;
use ecsmith_kinds::paths::pools_of;
use ecsmith_kinds::records::Memo;
use ecsmith_manifest::{Logs, Retention};

use super::blueprint::{Blueprint, Source};
use super::endpoints::HTTPS_PORT;
use super::groups::task_group_name;
use super::network::{Place, subnets_of};
use super::task_roles::Holder;
use super::{Lowering, int, is_on_fargate};

use ecsmith_manifest as manifest;

pub(super) struct Launch {
    pub definition: Link,
    /// Only for a task with an interface of its own.
    pub network: Option<Network>,
    /// Those that its traffic passes through.
    pub groups: Vec<Link>,
    /// What must be ready before it starts.
    pub needs: Vec<Link>,
}

impl Place {
    fn cuts_off(&self, network: &Network) -> bool {
        self.exit == Exit::Nowhere || self.exit == Exit::InternetGateway && !network.public_ip
    }
}

impl Lowering<'_> {
    /// Unless `must_exist`, another tool supplies the images.
    pub(super) fn launch(
        &mut self,
        holder: Holder<'_>,
        blueprint: &Blueprint,
        proxy_logs: Option<&ecs::LogConfiguration>,
        must_exist: bool,
    ) -> Launch {
        let groups = self.groups_of(holder.name, holder.task, blueprint);
        let mut storage = self.storage(holder, &groups);
        self.reach_stores(holder, &groups, &mut storage);
        let mut needs = self.way_out();
        needs.extend([Cluster::link(MAIN), ServiceLinkedRole::ECS.as_link()]);
        needs.extend(self.pool_needs(holder.task).into_iter().chain(storage.needs).chain(groups.clone()));
        let mut egress = storage.egress;
        needs.extend(self.connections(holder, &groups, &mut egress));

        let (network, places) = self.task_network(holder, blueprint, egress);
        self.check_existing_storage(&blueprint.request, &places, &blueprint.origin);
        self.check_images(blueprint, must_exist);
        self.check_platform_version(holder);
        self.check_way_out(holder, blueprint, network.as_ref(), &places);
        let is_cut_off = network.as_ref().is_some_and(|it| {
            let group = self.desired.network.security_groups.by_name(&task_group_name(holder.name));
            let is_open =
                |rule: &Permission| rule.covers_tcp(HTTPS_PORT.into()) && matches!(rule.peer, Peer::Ipv4(_));
            let is_shut = it.security_groups.len() == 1
                && group.is_some_and(|it| !it.settings.egress.iter().any(is_open));
            is_on_fargate(holder.task) && (is_shut || places.iter().any(|place| place.cuts_off(it)))
        });
        self.check_helper_image(holder, blueprint, is_cut_off);
        let definition = match &blueprint.source {
            Source::Unread(id) => Link::to(id),
            Source::Existing(revision) => {
                self.desired.existing_definitions.insert(holder.name.to_owned(), blueprint.request.clone());
                Link::to(revision)
            }
            Source::Own => {
                let mut request = blueprint.request.clone();
                self.complete_secrets(&mut request, blueprint.origin.of(""));
                needs.extend(self.log_groups(holder, blueprint, proxy_logs));
                let roles = self.task_roles(holder, &mut request, proxy_logs, &storage.blanks);
                needs.extend(roles.clone());
                self.task_definition(holder.name, request, roles, storage.blanks, blueprint.origin.clone())
            }
        };
        Launch { definition, network, groups, needs }
    }

    fn task_definition(
        &mut self,
        name: &str,
        request: ecs::RegisterTaskDefinition,
        mut needs: Vec<Link>,
        blanks: Vec<Link>,
        origin: Origin,
    ) -> Link {
        let family = text(&request.family).to_owned();
        if family != self.site.family_name(name) {
            needs.push(self.remember(Memo::Family { key: name.to_owned(), name: family }));
        }
        let mut definition = TaskDefinition::new(request);
        (definition.needs, definition.blanks) = (needs, blanks);
        for image in &self.desired.building.images {
            definition.pin_once_built(image.settings.tagged(), Image::link(&image.name));
        }
        self.add(name, origin, definition)
    }

    /// Makes the task's own group if anything writes to it, and checks any other.
    fn log_groups(
        &mut self,
        holder: Holder<'_>,
        blueprint: &Blueprint,
        proxy_logs: Option<&ecs::LogConfiguration>,
    ) -> Option<Link> {
        let (own, mut link) = (self.site.log_group_name(holder.name), None);
        let containers =
            blueprint.request.container_definitions.iter().filter_map(|it| it.log_configuration.as_ref());
        for logs in
            containers.chain(proxy_logs).filter(|logs| logs.log_driver == Some(ecs::LogDriver::Awslogs))
        {
            let option = |name: &str| logs.options.as_ref()?.get(name).map(String::as_str);
            let elsewhere = option(LOG_REGION_OPTION).filter(|region| *region != self.site.region.as_str());
            match (option(LOG_GROUP_OPTION), &holder.task.logs) {
                (Some(group), Logs::Own(retention)) if group == own => {
                    if let Some(region) = elsewhere.filter(|_| !creates_log_group(logs)) {
                        self.warn(
                            &holder.at.key("logs"),
                            format!("its log group is made in {}, but its tasks look for it in {region}, and will not start without it", self.site.region),
                            "remove `awslogs-region`, or give a `group` that exists there",
                        );
                    }
                    let retention_days =
                        if let Retention::Days(days) = retention { Some(int(*days)) } else { None };
                    let origin =
                        Origin::new(holder.at.clone()).with("retentionInDays", &["logs", "retention"]);
                    link =
                        Some(self.add(holder.name, origin, LogGroup { name: own.clone(), retention_days }));
                }
                (Some(group), _) if !creates_log_group(logs) && elsewhere.is_none() => {
                    self.existing.get::<ExistingLogGroup>(
                        group,
                        blueprint.origin.of("containerDefinitions[0].logConfiguration"),
                    );
                }
                _ => {}
            }
        }
        link
    }

    /// Adds a rule to each group in `connects_to`, and returns those rules.
    fn connections(
        &mut self,
        holder: Holder<'_>,
        groups: &[Link],
        egress: &mut Vec<Permission>,
    ) -> Vec<Link> {
        let mut rules = Vec::new();
        for (index, rule) in holder.task.connects_to.iter().enumerate() {
            let (manifest::Peer::SecurityGroup(id), at) =
                (&rule.peer, holder.at.key("connects_to").index(index))
            else {
                continue;
            };
            self.need_groups(groups, "let them in", &at);
            let host = self.existing_group(id, false, &at);
            for permission in self.permissions(rule, &[], &at) {
                for group in self.with_room_for(groups, 1, &at) {
                    rules.push(self.admit(&host, permission.with_peer(Peer::Group(group.clone())), &at));
                }
                egress.push(permission);
            }
        }
        rules
    }

    /// `implied` is the way out to what the task is known to use.
    fn task_network(
        &mut self,
        holder: Holder<'_>,
        blueprint: &Blueprint,
        implied: Vec<Permission>,
    ) -> (Option<Network>, Vec<Place>) {
        let Holder { name, task, at } = holder;
        if !blueprint.has_own_interface() {
            let keys = [
                ("subnets", task.subnets.is_some()),
                ("public_ip", task.public_ip.is_some()),
                ("security_groups", !task.security_groups.is_empty()),
                ("egress", task.egress.is_some()),
            ];
            for (key, _) in keys.into_iter().filter(|(_, is_set)| *is_set) {
                self.refuse(
                    &at.key(key),
                    "outside `awsvpc` a task has its host's network",
                    "set this on the pool, or use `network_mode: awsvpc`",
                );
            }
            return (None, Vec::new());
        }
        let attached = task.security_groups.iter().enumerate();
        let mut security_groups: BTreeSet<_> = attached
            .map(|(index, id)| self.existing_group(id, true, &at.key("security_groups").index(index)))
            .collect();
        if task.create_security_group {
            let egress = self.egress(holder, blueprint, implied);
            security_groups.insert(self.group(
                &task_group_name(name),
                name,
                "The tasks of an ecsmith service",
                egress,
                at,
            ));
        }
        let places = self.places(task.subnets.as_ref(), self.workload_tier(), at);
        // Only Fargate gives a task's own interface a public address.
        let needs_one = is_on_fargate(task) && places.iter().all(|place| place.exit == Exit::InternetGateway);
        (
            Some(Network {
                subnets: subnets_of(&places),
                security_groups,
                public_ip: task.public_ip.unwrap_or(needs_one),
            }),
            places,
        )
    }

    /// Guide, "AWS Fargate Linux platform version deprecation": the earlier ones are retired.
    fn check_platform_version(&mut self, Holder { task, at, .. }: Holder<'_>) {
        let current = if task.windows.is_some() { "1.0.0" } else { "1.4.0" };
        let version = task.platform_version.as_deref().filter(|_| is_on_fargate(task));
        let Some(version) = version.filter(|it| !["LATEST", current].contains(it)) else { return };
        let (at, fix) = (at.key("platform_version"), format!("remove it, or use {current}"));
        let numbers =
            |version: &str| version.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<u32>>>();
        if task.windows.is_none() && numbers(version) > numbers(current) {
            self.warn(&at, "ecsmith does not know this platform version, and ECS may refuse it", fix);
        } else {
            self.refuse(&at, "Fargate does not run this task on that platform version", fix);
        }
    }

    fn egress(
        &mut self,
        holder: Holder<'_>,
        blueprint: &Blueprint,
        implied: Vec<Permission>,
    ) -> BTreeSet<Permission> {
        let Some(rules) = &holder.task.egress else { return [Permission::everything()].into() };
        let at = holder.at.key("egress");
        let mut egress = BTreeSet::new();
        for (index, rule) in rules.iter().enumerate() {
            let listening = if let manifest::Peer::Service(name) = &rule.peer {
                self.listening(name)
            } else {
                Vec::new()
            };
            egress.extend(self.permissions(rule, &listening, &at.index(index)));
        }
        let has_https =
            |rules: &BTreeSet<Permission>| rules.iter().any(|it| it.covers_tcp(HTTPS_PORT.into()));
        let is_shut =
            is_on_fargate(holder.task) && holder.task.security_groups.is_empty() && !has_https(&egress);
        egress.extend(self.egress_to_endpoints(&at));
        let images = blueprint.request.container_definitions.iter().map(|it| text(&it.image));
        let mut elsewhere = images.filter(|it| !it.contains(".dkr.ecr.") && !it.contains('<'));
        if is_shut && !has_https(&egress) {
            let message = "a Fargate task pulls its image and writes its log through this group, and nothing here allows HTTPS";
            self.warn(&at, message, "add `{to: 0.0.0.0/0, port: 443}`, or use `network.endpoints`");
        } else if let Some(image) = elsewhere.next().filter(|_| is_shut) {
            let message = format!("nothing here allows HTTPS, and no endpoint serves the image {image}");
            self.warn(&at, message, "add `{to: 0.0.0.0/0, port: 443}`, or copy the image to ECR");
        }
        egress.extend(implied);
        egress
    }

    fn check_images(&mut self, blueprint: &Blueprint, must_exist: bool) {
        for (index, container) in blueprint.request.container_definitions.iter().enumerate() {
            let (image, at) = (
                text(&container.image),
                blueprint.origin.of(&format!("containerDefinitions[{index}].image")),
            );
            match EcrImage::parse(image).filter(|found| found.region == self.site.region.as_str()) {
                _ if self.desired.building.images.iter().any(|built| built.settings.tagged() == image) => {
                    None
                }
                Some(found) if must_exist && !is_cached(found.repository) => {
                    self.existing.get::<ExistingImage>(image, at)
                }
                Some(_) => self.existing.get_if_there::<ExistingImage>(image, at),
                None => None,
            };
        }
    }

    /// AWS accepts a service whose tasks can reach nothing, and then none of them starts.
    fn check_way_out(
        &mut self,
        holder: Holder<'_>,
        blueprint: &Blueprint,
        network: Option<&Network>,
        places: &[Place],
    ) {
        let Some(network) = network else { return };
        let Some(place) = places.iter().find(|it| it.cuts_off(network)) else { return };
        if pools_of(holder.task).next().is_some() {
            let message = "a task with its own interface on a host gets no public address, so without NAT it cannot reach the internet";
            return self.warn(&holder.at.key("capacity"), message, "use `network_mode: bridge`, or NAT");
        }
        let mut images =
            blueprint.request.container_definitions.iter().map(|container| text(&container.image));
        let has_endpoints = self.desired.network.endpoints.iter().any(|endpoint| endpoint.name == "ecr.dkr");
        if is_on_fargate(holder.task)
            && !(has_endpoints && images.all(|image| EcrImage::parse(image).is_some()))
        {
            let message = format!(
                "a task in {} has no way to the internet, so it may not be able to pull its image",
                place.subnet
            );
            self.warn(
                &holder.at.key("subnets"),
                message,
                "give it NAT or `public_ip` in a public subnet, or use VPC endpoints and images in ECR",
            );
        }
    }
}
