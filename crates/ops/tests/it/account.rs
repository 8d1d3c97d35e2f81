//! A simulated account, and the commands as a user would run them in it.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::{Aws, Operation, Structure, autoscaling, ec2, ecs, ssm};
use ecsmith_engine::{DeleteData, Ending, Plan, PlanOptions, Report};
use ecsmith_manifest::Source;
use ecsmith_ops::{Consent, Error, Input, Outputs, Proposal, Stack};
use ecsmith_sim::{CallRecord, Item, Sandbox, Served, Simulator, World};
use serde_json::json;

pub const SHOP: &str = r#"
name: shop
tags:
  team: checkout
services:
  web:
    image: nginx:1
    port: 80
    count: 2
    env: {MODE: production}
    http: {path: /*, public: true}
  worker:
    image: busybox:1
    command: [sleep, infinity]
"#;

pub const VISION: &str = r#"
name: shop
tags:
  team: ml
capacity:
  gpu:
    instance_type: g5.xlarge
    min: 1
    max: 5
services:
  model:
    image: model:1
    capacity: gpu
    gpu: 1
    memory: 8GiB
    port: 80
    count: 2
    http: {path: /*, public: true}
"#;

/// [`VISION`] with more keys on its pool.
pub fn pool_with(keys: &str) -> String {
    edit(VISION, "    max: 5\n", &format!("    max: 5\n    {keys}\n"))
}

pub const DELETE_DATA: PlanOptions<'static> =
    PlanOptions { delete_data: DeleteData::All, no_wait: false, show_values: false, no_services: false };
pub const NO_WAIT: PlanOptions<'static> =
    PlanOptions { delete_data: DeleteData::Nothing, no_wait: true, show_values: false, no_services: false };

/// `manifest` with one piece of it replaced.
pub fn edit(manifest: &str, from: &str, to: &str) -> String {
    assert!(manifest.contains(from), "{from:?} is not in {manifest}");
    manifest.replacen(from, to, 1)
}

#[derive(Clone)]
pub struct Account {
    pub sandbox: Sandbox,
    region: &'static str,
    env: Option<&'static str>,
    refresh_ami: bool,
    /// How many of the account's incidents were the test's own doing.
    excused: Cell<usize>,
    /// What the world held before any command ran.
    found: Vec<Item>,
    variables: Rc<Variables>,
}

type Variables = dyn Fn(&str) -> Option<String>;

impl Account {
    pub fn new() -> Self {
        Self::with(World::default())
    }

    pub fn with(world: World) -> Self {
        let (variables, sandbox) = (world.variables.clone(), Sandbox::new(world));
        Self {
            found: sandbox.with(|simulator| simulator.inventory()),
            variables: Rc::new(move |name| variables.get(name).cloned()),
            sandbox,
            region: "us-east-1",
            env: None,
            refresh_ami: false,
            excused: Cell::new(0),
        }
    }

    pub fn resuming(simulator: Simulator) -> Self {
        Self { sandbox: Sandbox::resume(simulator.clone()), ..Self::with(simulator.world().clone()) }
    }

    pub async fn running(manifest: &str) -> Self {
        let account = Self::new();
        account.converge(manifest).await;
        account
    }

    pub fn in_region(&self, region: &'static str) -> Self {
        Self { region, ..self.clone() }
    }

    pub fn in_env(&self, env: &'static str) -> Self {
        Self { env: Some(env), ..self.clone() }
    }

    pub fn as_instance(&self, instance: &str) -> Self {
        let (others, instance) = (self.variables.clone(), instance.to_owned());
        let variables =
            move |name: &str| if name == "ECSMITH_INSTANCE" { Some(instance.clone()) } else { others(name) };
        Self { variables: Rc::new(variables), ..self.clone() }
    }

    pub fn refreshing_amis(&self) -> Self {
        Self { refresh_ami: true, ..self.clone() }
    }

    /// A separate account in the state that this one is in now.
    pub fn fork(&self) -> Self {
        Self { sandbox: Sandbox::resume(self.sandbox.snapshot()), ..self.clone() }
    }

    pub fn aws(&self) -> Aws {
        self.sandbox.aws(self.region)
    }

    /// A call made by hand, behind ecsmith's back.
    pub async fn call<O: Operation>(&self, request: O) -> O::Output {
        let before = self.incidents().len();
        let reply = self.aws().call(request).await.unwrap();
        self.excused.set(self.excused.get() + self.incidents().len() - before);
        pass(3).await;
        reply
    }

    pub fn change_world(&self, change: impl FnOnce(&mut World)) {
        self.sandbox.with(|simulator| change(simulator.world_mut()));
    }

    pub async fn stack(&self, manifest: &str) -> Result<Stack, Error> {
        let source = Source::new("ecsmith.yaml", manifest);
        Stack::connect(self.aws(), &ecsmith_ops::identify(self.input(&source))?).await
    }

    pub async fn try_plan(&self, manifest: &str, options: PlanOptions<'_>) -> Result<Proposal, Error> {
        let source = Source::new("ecsmith.yaml", manifest);
        let mut prepared = ecsmith_ops::prepare(self.input(&source))?;
        prepared.refresh_ami = self.refresh_ami;
        prepared.builder = Some(Rc::new(crate::builds::Pusher(self.sandbox.clone())));
        self.stack(manifest).await?.plan_up(&prepared, options).await
    }

    pub async fn plan(&self, manifest: &str) -> Plan {
        self.try_plan(manifest, PlanOptions::default()).await.unwrap().plan
    }

    pub async fn plan_down(&self, manifest: &str, options: PlanOptions<'_>) -> Proposal {
        let source = Source::new("ecsmith.yaml", manifest);
        self.stack(manifest).await.unwrap().plan_down(Some(self.input(&source)), options).await.unwrap()
    }

    pub async fn apply(
        &self,
        manifest: &str,
        proposal: Proposal,
        interrupt: impl Future<Output = ()>,
    ) -> Report {
        let approved = proposal.approve(Consent { allow_downtime: true }).unwrap();
        self.stack(manifest).await.unwrap().apply(approved, None, interrupt, &|_| {}).await
    }

    pub async fn up_with(&self, manifest: &str, options: PlanOptions<'_>) -> Report {
        self.apply(manifest, self.try_plan(manifest, options).await.unwrap(), pending()).await
    }

    pub async fn up(&self, manifest: &str) -> Report {
        self.up_with(manifest, PlanOptions::default()).await
    }

    pub async fn down(&self, manifest: &str, options: PlanOptions<'_>) -> Report {
        self.apply(manifest, self.plan_down(manifest, options).await, pending()).await
    }

    /// `up` must succeed and do no harm, and the next plan must be empty.
    pub async fn converge(&self, manifest: &str) -> Report {
        let report = self.up(manifest).await;
        assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
        let plan = self.plan(manifest).await;
        assert_eq!(plan.changes, [], "the plan after `up` is not empty");
        assert_eq!(plan.steps().collect::<Vec<_>>(), Vec::<&ecsmith_engine::StepInfo>::new());
        self.assert_no_incidents();
        report
    }

    /// As `converge`, while `url` is requested every simulated second and must always answer.
    pub async fn converge_serving(&self, manifest: &str, url: &str) {
        let outages = RefCell::new(Vec::new());
        let watch = async {
            loop {
                outages.borrow_mut().extend(self.browse(url).err());
                pass(1).await;
            }
        };
        tokio::select! {
            biased;
            _ = self.converge(manifest) => {}
            () = watch => {}
        }
        assert_eq!(outages.borrow().first(), None, "down for {} s with {manifest}", outages.borrow().len());
    }

    /// Does `work`, during which `service` must have `count` healthy tasks every simulated second.
    pub async fn keeping<T>(&self, service: &str, count: usize, work: impl Future<Output = T>) -> T {
        let watch = async {
            loop {
                let healthy =
                    self.sandbox.with(|simulator| simulator.healthy_tasks(self.region, "shop", service));
                assert!(healthy >= count, "{service} is down to {healthy} healthy tasks");
                pass(1).await;
            }
        };
        tokio::select! {
            biased;
            done = work => done,
            never = watch => never,
        }
    }

    pub fn offline_warnings(&self, manifest: &str) -> String {
        let source = ecsmith_manifest::Source::new("ecsmith.yaml", manifest);
        let warnings = ecsmith_ops::prepare(self.input(&source)).unwrap().warnings;
        warnings.iter().map(|it| format!("{}\n", it.message)).collect()
    }

    pub async fn warnings(&self, manifest: &str) -> String {
        let warnings = self.try_plan(manifest, PlanOptions::default()).await.unwrap().warnings;
        warnings.iter().map(|it| format!("{}: {}; {}\n", it.path, it.message, it.fix)).collect()
    }

    /// The instances that are running.
    pub async fn hosts(&self) -> Vec<ec2::Instance> {
        let running =
            ec2::Filter { name: Some("instance-state-name".into()), values: ["running".to_owned()].into() };
        let reply =
            self.aws().all(ec2::DescribeInstances { filters: [running].into(), ..Default::default() }).await;
        reply.unwrap().reservations.into_iter().flat_map(|reservation| reservation.instances).collect()
    }

    pub async fn group(&self) -> autoscaling::AutoScalingGroup {
        let reply = self.aws().call(autoscaling::DescribeAutoScalingGroups::default()).await;
        reply.unwrap().auto_scaling_groups.into_vec().remove(0)
    }

    pub async fn parameter(&self, name: &str) -> String {
        by_hand::<ssm::GetParameter>(self, json!({"Name": name})).await["Parameter"]["Value"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The last request of this operation.
    pub fn sent(&self, operation: &str) -> serde_json::Value {
        self.writes()
            .into_iter()
            .rfind(|call| call.operation == operation)
            .unwrap_or_else(|| panic!("no {operation}"))
            .input
    }

    pub fn of_kind(&self, kind: &str) -> Vec<Item> {
        self.inventory().into_iter().filter(|item| item.kind == kind).collect()
    }

    /// `down --delete-data` must succeed in one pass, and leave only what the world began with.
    pub async fn remove(&self, manifest: &str) {
        let report = self.down(manifest, DELETE_DATA).await;
        assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
        let now = self.inventory();
        let made: Vec<_> =
            now.iter().filter(|item| !self.found.contains(item) && !is_validation_record(item)).collect();
        let lost: Vec<_> = self.found.iter().filter(|item| !now.contains(item)).collect();
        assert_eq!((made, lost), (vec![], vec![]));
        self.assert_no_incidents();
    }

    pub async fn outputs(&self, manifest: &str) -> Outputs {
        self.stack(manifest).await.unwrap().outputs().await.unwrap()
    }

    pub async fn url(&self, manifest: &str) -> String {
        self.outputs(manifest).await.url.unwrap()
    }

    pub async fn service(&self, name: &str) -> ecs::Service {
        let request = ecs::DescribeServices {
            cluster: Some("shop".into()),
            services: [name.to_owned()].into(),
            ..Default::default()
        };
        self.aws().call(request).await.unwrap().services.into_vec().remove(0)
    }

    pub fn browse(&self, url: &str) -> Result<Served, String> {
        self.sandbox.with(|simulator| simulator.browse(url))
    }

    pub fn inventory(&self) -> Vec<Item> {
        self.sandbox.with(|simulator| simulator.inventory())
    }

    /// The keys of all that exists, with any duplicates. Revisions count as their family.
    pub fn keys(&self) -> Vec<String> {
        let keys =
            self.inventory().into_iter().map(|mut item| item.tags.remove("ecsmith:key").unwrap_or(item.id));
        let mut keys: Vec<_> = keys.collect();
        keys.sort();
        keys.dedup_by(|a, b| a == b && a.starts_with("task_definition/"));
        keys
    }

    /// The id or ARN of the resource with this key.
    pub fn id(&self, key: &str) -> Option<String> {
        let has_key = |item: &Item| item.tags.get("ecsmith:key").is_some_and(|tagged| tagged == key);
        Some(self.inventory().into_iter().find(has_key).unwrap_or_else(|| panic!("no {key}")).id)
    }

    pub fn writes(&self) -> Vec<CallRecord> {
        self.sandbox.calls().into_iter().filter(|call| call.is_write).collect()
    }

    pub fn operations_written(&self) -> Vec<String> {
        self.writes().into_iter().map(|call| call.operation.to_string()).collect()
    }

    pub fn assert_no_incidents(&self) {
        assert_eq!(self.incidents()[self.excused.get()..], [""; 0]);
    }

    fn incidents(&self) -> Vec<String> {
        self.sandbox.with(|simulator| simulator.incidents())
    }

    pub fn input<'a>(&'a self, source: &'a Source) -> Input<'a> {
        Input { source, env: self.env, variables: &*self.variables, region: None }
    }
}

/// All of an account's certificates for one name share it, so no stack deletes it.
pub fn is_validation_record(item: &Item) -> bool {
    item.kind == "dns-record" && item.name.starts_with('_')
}

/// [`Account::call`] in the JSON that the AWS CLI takes and prints.
pub async fn by_hand<O: Operation>(account: &Account, request: serde_json::Value) -> serde_json::Value {
    account.call(O::from_json(request).unwrap()).await.to_json()
}

/// These tests kill a run at every third write. `cargo xtask sweep` takes the examples through them all.
pub const KILL_STRIDE: usize = 3;

/// Completes as soon as AWS has taken this many writes, before the last one's reply is back.
pub async fn after_writes(account: &Account, count: usize) {
    account.sandbox.clear_calls();
    let mut seen = 0;
    while seen < count {
        tokio::time::sleep(Duration::from_millis(30)).await;
        seen += account.writes().iter().filter(|call| call.error.is_none()).count();
        account.sandbox.clear_calls();
    }
}

pub async fn pass(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

/// Each change as `action kind/name`.
pub fn changes(plan: &Plan) -> Vec<String> {
    plan.changes.iter().map(|change| format!("{:?} {}", change.action, change.key).to_lowercase()).collect()
}

/// Each changed field as `kind/name path: before -> after`.
pub fn fields(plan: &Plan) -> Vec<String> {
    let fields =
        plan.changes.iter().flat_map(|change| change.fields.iter().map(move |field| (&change.key, field)));
    fields.map(|(key, field)| format!("{key} {}: {} -> {}", field.path, field.before, field.after)).collect()
}

pub fn failures(report: &Report) -> String {
    report.failures.iter().map(|(step, failure)| format!("{step}: {failure}\n")).collect()
}

/// The words of a command that stopped before it changed anything.
pub fn refusal<T>(result: Result<T, Error>) -> String {
    match result.err().expect("the command was not refused") {
        Error::Refused(failures) => failures.iter().map(|failure| format!("{failure}\n")).collect(),
        Error::Aws(failure) | Error::Held(failure) => failure.to_string(),
        Error::Manifest(found) => {
            found.iter().map(|it| format!("{}: {}; {}\n", it.path, it.message, it.fix)).collect()
        }
    }
}

#[track_caller]
pub fn assert_says(text: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(text.contains(fragment), "{fragment:?} is not in:\n{text}");
    }
}

/// An example's text, with the paths in it made whole.
pub fn example(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let text = std::fs::read_to_string(format!("{folder}/{name}.yaml")).unwrap();
    text.replace("context: site", &format!("context: {folder}/site"))
        .replace(": app/", &format!(": {folder}/app/"))
}
