//! A service, as CreateService takes it or DescribeServices gives it, as keys.

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use super::Fidelity;
use super::container::secrets;
use super::volumes::disks;
use crate::draft::Draft;
use crate::json::{Json, entry, minutes, pruned, seconds};
use crate::variables::{has_any, variable};

/// What ECS says about a service, as opposed to what it was asked for.
const DESCRIBED: &str = "serviceArn clusterArn cluster status runningCount pendingCount taskDefinition deployments \
    taskSets events createdAt createdBy roleArn platformFamily clientToken currentServiceDeployment \
    currentServiceRevisions resourceManagementType version runStatus extendDeploymentTimePeriod";
const STAGES: &str = "pre_scale_up post_scale_up post_test_traffic_shift pre_production_traffic_shift post_production_traffic_shift";

pub(crate) fn is_only_described(member: &str) -> bool {
    DESCRIBED.split_whitespace().any(|it| it == member)
}

impl Draft {
    pub(super) fn service(
        &mut self,
        key: &str,
        main: &str,
        mut from: Value,
        keys: &mut Value,
        fidelity: Fidelity,
    ) -> Result<(), Failure> {
        let deployments = from["deployments"].clone().items();
        if let Some(mut primary) = deployments.into_iter().find(|it| it["status"] == "PRIMARY") {
            for member in ["serviceConnectConfiguration", "volumeConfigurations", "vpcLatticeConfigurations"]
            {
                from.put(member, primary.pull(member));
            }
        }
        DESCRIBED.split_whitespace().for_each(|member| drop(from.pull(member)));
        keys.put("service_name", from.pull("serviceName"));
        let count = from.pull("desiredCount").unless(1);
        keys.put("count", if from.pull("schedulingStrategy") == "DAEMON" { "daemon".into() } else { count });
        keys.put("platform_version", from.pull("platformVersion").unless("LATEST"));
        keys.put("exec", from.pull("enableExecuteCommand").unless(false));
        keys.put("propagate_tags", from.pull("propagateTags").lower().unless("service"));
        let rebalancing = from.pull("availabilityZoneRebalancing");
        keys.put("zone_rebalancing", if rebalancing == "DISABLED" { false.into() } else { Value::Null });
        from.pull("enableECSManagedTags");
        if !from.pull("role").is_blank() {
            self.note(key, "`role` is left out: ECS's service-linked role registers the targets");
        }
        let network = from.pull("networkConfiguration.awsvpcConfiguration");
        if network.is_object() && keys["network_mode"].is_null() {
            self.network(key, network, keys);
        } else if network.is_object() {
            self.note(key, "`networkConfiguration` is left out: ECS refuses it outside `awsvpc`");
        }
        placement(&mut from, keys);
        self.deploy(key, &mut from, keys, fidelity)?;
        self.targets(key, main, &mut from, keys);
        self.discovery(key, &mut from, keys);
        let rest = disks(from.pull("volumeConfigurations"), keys);
        self.leftovers(key, rest, &[]);
        keys.put("raw.service", pruned(from));
        Ok(())
    }

    fn deploy(
        &mut self,
        key: &str,
        service: &mut Value,
        keys: &mut Value,
        fidelity: Fidelity,
    ) -> Result<(), Failure> {
        let mut from = service.pull("deploymentConfiguration");
        match service.pull("deploymentController.type").text().as_str() {
            "EXTERNAL" => {
                let failure = Failure::new(format!(
                    "{key} has the EXTERNAL deployment controller, which ecsmith does not drive"
                ));
                return Err(failure.fix("leave it with the tool that manages its task sets"));
            }
            "CODE_DEPLOY" => {
                keys.put("deploy.controller", "codedeploy");
                return Ok(());
            }
            _ => {}
        }
        let (least, most) = if keys["count"] == "daemon" { (0, 100) } else { (100, 200) };
        keys.put("deploy.min_healthy_percent", from.pull("minimumHealthyPercent").unless(least));
        keys.put("deploy.max_percent", from.pull("maximumPercent").unless(most));
        let breaker = from.pull("deploymentCircuitBreaker");
        if breaker["enable"].is_on() {
            keys.put("deploy.rollback", breaker["rollback"].clone().or(false).unless(true));
        } else if breaker.is_object() || fidelity == Fidelity::Exact {
            self.note(
                key,
                "ECS's circuit breaker is turned on, so that a failed release ends and is rolled back",
            );
        }
        let mut alarms = from.pull("alarms");
        if alarms["enable"].is_on() {
            keys.put("deploy.alarms", alarms.pull("alarmNames"));
        }
        let strategy =
            Value::from(from.pull("strategy").text().to_lowercase().replace('_', "-")).unless("rolling");
        let bake = minutes(from.pull("bakeTimeInMinutes"));
        if !strategy.is_blank() || !keys["deploy"]["alarms"].is_null() {
            keys.put("deploy.bake", bake);
        }
        let (mut canary, mut linear) = (from.pull("canaryConfiguration"), from.pull("linearConfiguration"));
        if strategy == "canary" {
            keys.put("deploy.percent", whole(canary.pull("canaryPercent")));
            keys.put("deploy.interval", minutes(canary.pull("canaryBakeTimeInMinutes")));
        } else if strategy == "linear" {
            keys.put("deploy.percent", whole(linear.pull("stepPercent")));
            keys.put("deploy.interval", minutes(linear.pull("stepBakeTimeInMinutes")));
        }
        for hook in from.pull("lifecycleHooks").items().into_iter().filter(|_| !strategy.is_blank()) {
            self.hook(key, hook, keys);
        }
        keys.put("deploy.strategy", strategy);
        service.put("deploymentConfiguration", pruned(from));
        Ok(())
    }

    fn hook(&mut self, key: &str, mut hook: Value, keys: &mut Value) {
        if hook["targetType"] == "PAUSE" {
            return keys.put("deploy.approval", true);
        }
        keys.put("iam.infrastructure_role", hook.pull("roleArn"));
        for stage in hook.pull("lifecycleStages").items().into_iter().map(|it| it.text().to_lowercase()) {
            if STAGES.split(' ').any(|known| known == stage) {
                keys.put(&format!("deploy.hooks.{stage}"), hook["hookTargetArn"].clone());
            } else {
                self.note(
                    key,
                    format!(
                        "the hook at {} is left out: `deploy.hooks` has no such stage",
                        stage.to_uppercase()
                    ),
                );
            }
        }
    }

    fn targets(&mut self, key: &str, main: &str, from: &mut Value, keys: &mut Value) {
        let (balancers, grace) =
            (from.pull("loadBalancers").items(), from.pull("healthCheckGracePeriodSeconds").or(0));
        if balancers.is_empty() {
            return from.put("healthCheckGracePeriodSeconds", grace.unless(0));
        }
        let shifts = !keys["deploy"]["strategy"].is_null();
        let mut targets = Vec::new();
        for mut balancer in balancers {
            let (mut target, arn) = (json!({}), balancer.pull("targetGroupArn"));
            target
                .put("classic", if arn.is_blank() { balancer.pull("loadBalancerName") } else { Value::Null });
            target.put("arn", arn);
            target.put("container", balancer.pull("containerName").unless(main));
            target.put("port", balancer.pull("containerPort").unless(keys["port"].clone()));
            target.put("grace", seconds(grace.clone().unless(60)));
            let mut pair = balancer.pull("advancedConfiguration");
            if shifts {
                target.put("alternate", pair.pull("alternateTargetGroupArn"));
                target.put("production_rule", pair.pull("productionListenerRule"));
                target.put("test_rule", pair.pull("testListenerRule"));
                keys.put("iam.infrastructure_role", pair.pull("roleArn"));
            }
            self.leftovers(
                key,
                json!({"advancedConfiguration": pair}),
                &[("advancedConfiguration", "a rolling release does not use it")],
            );
            targets.push(target);
        }
        keys.put("target_groups", targets);
    }

    fn discovery(&mut self, key: &str, from: &mut Value, keys: &mut Value) {
        for mut registry in from.pull("serviceRegistries").items() {
            keys.put("discovery.registry", registry.pull("registryArn"));
            keys.put("discovery.container", registry.pull("containerName"));
            keys.put("discovery.port", registry.pull("containerPort").or(registry.pull("port")));
        }
        let mut connect = from.pull("serviceConnectConfiguration");
        if !connect.pull("enabled").is_on() {
            return;
        }
        let namespace = connect.pull("namespace").or(variable("NAMESPACE"));
        // An ARN does not hold the namespace's name.
        let domain = Some(namespace.text()).filter(|it| !it.starts_with("arn:") && !has_any(it));
        let domain = domain.unwrap_or_else(|| variable("NAMESPACE_NAME"));
        match &self.manifest["namespace"]["existing"] {
            Value::Null => self.manifest.put("namespace.existing", namespace),
            other if *other != namespace => self.caution(key, "it is in another Service Connect namespace than the rest, and a stack has one; import it by itself"),
            _ => {}
        }
        let offered = connect.pull("services").items();
        if offered.iter().any(|it| it["clientAliases"][1].is_object()) {
            self.caution(
                key,
                "a port keeps only the first of its `clientAliases`, so change the callers that use another",
            );
        }
        let endpoints: Vec<_> = offered.into_iter().map(|it| endpoint(it, &domain)).collect();
        *entry(entry(keys, "service_connect"), "endpoints") = endpoints.into();
        let mut logs = connect.pull("logConfiguration");
        keys.put("service_connect.logs.driver", logs.pull("logDriver").unless("awslogs"));
        keys.put("service_connect.logs.options", logs.pull("options"));
        keys.put("service_connect.logs.secrets", secrets(logs.pull("secretOptions")));
        self.leftovers(key, json!({"serviceConnectConfiguration": connect}), &[]);
    }
}

/// With no `dnsName`, callers use the discovery name within the namespace.
fn endpoint(mut from: Value, domain: &str) -> Value {
    let (port, mut alias) = (from.pull("portName"), from["clientAliases"][0].clone());
    let name = from.pull("discoveryName").or(port.clone());
    let mut keys = json!({"port": port});
    keys.put("alias", alias.pull("dnsName").or(format!("{}.{domain}", name.text())));
    keys.put("alias_port", alias.pull("port"));
    keys.put("discovery_name", name);
    keys.put("ingress_port", from.pull("ingressPortOverride"));
    keys.put("idle_timeout", seconds(from.pull("timeout.idleTimeoutSeconds")));
    keys.put("request_timeout", seconds(from.pull("timeout.perRequestTimeoutSeconds")));
    keys.put("tls.authority", from.pull("tls.issuerCertificateAuthority.awsPcaAuthorityArn"));
    keys.put("tls.kms_key", from.pull("tls.kmsKey"));
    keys
}

fn placement(from: &mut Value, keys: &mut Value) {
    let strategies = from.pull("placementStrategy").items().into_iter().map(|it| {
        match (it["type"].text().as_str(), it["field"].text().as_str()) {
            ("spread", "attribute:ecs.availability-zone") => json!({"spread": "zone"}),
            ("spread", "instanceId") => json!({"spread": "host"}),
            ("spread", field) => json!({"spread": field}),
            ("binpack", field) => json!({"binpack": field.to_lowercase()}),
            _ => "random".into(),
        }
    });
    keys.put("placement.strategies", strategies.collect::<Value>());
    let constraints = from.pull("placementConstraints").items().into_iter().map(|mut it| {
        if it["type"] == "distinctInstance" {
            "distinct_instance".into()
        } else {
            json!({"member_of": it.pull("expression")})
        }
    });
    keys.put("placement.constraints", constraints.collect::<Value>());
}

/// ECS gives a percentage as `10.0`.
fn whole(number: Value) -> Value {
    number.number().filter(|it| it.fract() == 0.0).map_or(number, |it| (it as u64).into())
}
