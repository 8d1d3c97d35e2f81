//! The least simulated time in which each scenario can go up, take a release and come down, from AWS's side alone.
//!
//! The bound is that of a tool that plans in no time, hears of each change at once, and always draws the
//! least jitter. It keeps these rules:
//!
//! - It does not know the delays, so it starts a thing only once what that needs is ready.
//! - It keeps the settings that the manifest and its documented defaults fix.
//! - It makes the waits that AWS's docs call for.
//! - It reports success only once each task has been up for a minute.
//! - A task's host outlives it, and roles, storage and the way out outlive tasks and hosts.

use std::time::Duration;

use super::chain::{Chain, longest, shortest};
use super::delays::*;

/// Documented defaults.
const TARGET_CHECK_INTERVAL: Duration = Duration::from_secs(10);
const CONTAINER_CHECK_INTERVAL: Duration = Duration::from_secs(30);
const DRAIN: Duration = Duration::from_secs(30);
const PROVEN_AGE: Duration = Duration::from_secs(60);
/// EFS's guide says to wait this long for a new mount target's name, though the simulator does not need it.
const MOUNT_TARGET_DNS: Duration = Duration::from_secs(90);
/// AWS's default, on a target group that is not the stack's to change.
const FOREIGN_DRAIN: Duration = Duration::from_secs(300);

/// One of the simulator's token buckets: its burst, and the milliseconds in which it regains a token.
struct Limit(&'static str, u32, u64);

const BALANCER_WRITES: Limit = Limit("ELB's rate limit", 20, 333);
const DEFINITION_WRITES: Limit = Limit("ECS's rate limit", 20, 1000);
const EC2_WRITES: Limit = Limit("EC2's rate limit", 50, 200);
const IAM_WRITES: Limit = Limit("IAM's rate limit", 40, 100);

pub struct Bounds {
    /// Until every deployment is complete, every target healthy and every task proven.
    pub up: Chain,
    /// Of this service, or with none named of all, until that holds again and the old tasks have stopped.
    pub deploy: (&'static [&'static str], Chain),
    /// Until everything is gone.
    pub down: Chain,
}

pub fn web() -> Bounds {
    let launch = scheduled(&longest([nat_gateway(), roles()]));
    Bounds {
        up: longest([serving(&pulled(&launch), &new_balancer()), counted(&pulled(&launch))]),
        deploy: (&["web"], rolled(&pulled(&scheduled(&start())), DRAIN)),
        down: network_gone(&stopped(&start())),
    }
}

/// ECS starts the first tasks itself, so CodeDeploy adds nothing to `up`. It moves traffic only to proven tasks.
pub fn codedeploy() -> Bounds {
    let launch = scheduled(&longest([nat_gateway(), roles()]));
    let steps = |from: &Chain, what, count: u32| {
        from.then_next(what, CODEDEPLOY_PERIOD).then(what, CODEDEPLOY_PERIOD * (count - 1))
    };
    let launched = scheduled(&steps(&start(), "two steps to the task set", 2));
    let settled = healthy(&pulled(&launched), &start()).then("task set steady", TASK_SET_SETTLES);
    let ready = longest([steps(&settled, "four steps to be ready", 4), proven(&pulled(&launched))]);
    let baked = steps(&ready, "four steps of shifting", 4).then("bake", Duration::from_secs(60));
    Bounds {
        up: serving(&pulled(&launch), &new_balancer()),
        deploy: (&["api"], steps(&baked, "termination", 1)),
        down: network_gone(&stopped(&start())),
    }
}

/// A first deployment shifts all its traffic in one step, but goes through every stage and bakes.
pub fn canary() -> Bounds {
    let job = job_exited(&longest([nat_gateway(), roles()]));
    let launch = scheduled(&scheduled(&job).then("stage before scaling up", DEPLOYMENT_STAGE));
    let baked = healthy(&pulled(&launch), &new_balancer())
        .then("six stages of shifting", DEPLOYMENT_STAGE * 6)
        .then("bake", Duration::from_secs(60));
    let up = scheduled(&baked).then("clean-up stage", DEPLOYMENT_STAGE);
    let schedules = start().then("schedule group deleted", SCHEDULE_GROUP_DELETION);
    let launch =
        scheduled(&scheduled(&job_exited(&start())).then("stage before scaling up", DEPLOYMENT_STAGE));
    let baked = healthy(&pulled(&launch), &start())
        .then("eight stages of shifting", DEPLOYMENT_STAGE * 8)
        .then("interval", Duration::from_secs(120))
        .then("bake", Duration::from_secs(60));
    Bounds {
        up,
        deploy: (&["api"], retired(&scheduled(&baked), DRAIN)),
        down: longest([network_gone(&stopped(&start())), schedules]),
    }
}

/// The database is the slowest to come and the cache the slowest to go. Nothing may use either too early or too late.
pub fn app() -> Bounds {
    let database = vpc()
        .then("subnet visible", STALE_READS)
        .then("database created", DATABASE_CREATION)
        .then("first backup", FIRST_BACKUP);
    let cache = stopped(&start())
        .then("cache deleted", CACHE_DELETION)
        .then("its interface released", DATASTORE_INTERFACE_LINGERS);
    let snapshot = stopped(&start())
        .then("final snapshot", DATABASE_SNAPSHOT)
        .then("database deleted", DATABASE_DELETION)
        .then("its interface released", DATASTORE_INTERFACE_LINGERS);
    let with_files = |launch: &Chain| pulled(launch).then("two helpers", INIT_CONTAINER * 2);
    let migrated = |launch: &Chain| {
        with_files(launch).then("running", TASK_ACTIVATION).then("job exited", ONE_OFF_COMMAND)
    };
    Bounds {
        up: serving(&with_files(&scheduled(&migrated(&database))), &new_balancer()),
        deploy: (&["web"], rolled(&with_files(&scheduled(&migrated(&start()))), DRAIN)),
        down: longest([cache, snapshot]),
    }
}

pub fn existing() -> Bounds {
    let drained = scheduled(&start()).then("drain", FOREIGN_DRAIN);
    Bounds {
        up: serving(&pulled(&scheduled(&roles())), &Chain::default()),
        deploy: (&["api"], rolled(&pulled(&scheduled(&start())), FOREIGN_DRAIN)),
        down: task_interfaces_gone(&deprovisioned(&drained)),
    }
}

pub fn rails() -> Bounds {
    let migrated = job_exited(&roles());
    // ACM looks once a period from the request, and the first look comes too soon for the record.
    let in_dns = start().then("validation record", VALIDATION_RECORDS).then("DNS", DNS_PROPAGATION);
    let certificate = in_dns.then_next("certificate issued", VALIDATION_PERIOD);
    let balancer = start().then("balancer active", BALANCER_PROVISIONING);
    let web = serving(&pulled(&scheduled(&longest([migrated.clone(), certificate]))), &balancer);
    Bounds {
        up: longest([web, counted(&pulled(&scheduled(&migrated)))]),
        deploy: (&["web"], rolled(&pulled(&scheduled(&job_exited(&start()))), DRAIN)),
        down: longest([
            task_interfaces_gone(&stopped(&start())),
            balancer_gone(),
            start().then("certificate released", CERTIFICATE_RELEASE),
        ]),
    }
}

pub fn multi_container() -> Bounds {
    let launch = scheduled(&longest([nat_gateway(), roles(), mount_targets(), namespace()]));
    let started = |launch: &Chain| {
        pulled(launch).then("php up", TASK_ACTIVATION).then("php healthy", CONTAINER_CHECK_INTERVAL)
    };
    let stopped = stopped(&start());
    Bounds {
        up: serving(&started(&launch), &new_balancer()),
        deploy: (&["site"], rolled(&started(&scheduled(&start())), DRAIN)),
        down: longest([network_gone(&stopped), storage_gone(&stopped), namespace_gone()]),
    }
}

/// Both hosts start together, since the two tasks are known to need them. A release needs two more.
pub fn gpu() -> Bounds {
    let more_hosts = joined(&scheduled(&start()).then_next("managed scaling", SCALING_PERIOD));
    Bounds {
        up: serving(&pulled(&hosts()), &new_balancer()),
        deploy: (&["model"], rolled(&pulled(&more_hosts), DRAIN)),
        down: pool_gone(&stopped(&start())),
    }
}

/// A bridged task has no interface to provision or to release. ECS completes a daemon's deployment
/// while it has no hosts, so its tasks need only be running.
pub fn bridge() -> Bounds {
    let jenkins = scheduled(&longest([hosts(), mount_targets(), namespace()])).then("pull", IMAGE_PULL);
    let filebeat = proven(&hosts().then("pull", IMAGE_PULL));
    let stopped = scheduled(&start()).then("containers stopped", TASK_STOPPING);
    let replaced = serving(&scheduled(&start()).then("pull", IMAGE_PULL), &start());
    Bounds {
        up: longest([serving(&jenkins, &new_balancer()), filebeat]),
        deploy: (&["jenkins"], longest([replaced, retired(&scheduled(&start()), DRAIN)])),
        down: longest([pool_gone(&stopped), storage_gone(&stopped), namespace_gone()]),
    }
}

/// Each has a role and its policy, a security group and its rule, a target group with its attributes, a
/// listener rule and a task definition.
pub fn fargate_services(count: u32) -> Bounds {
    let launch = scheduled(&longest([
        nat_gateway(),
        admitted(&start(), IAM_WRITES, 2 * count).then("IAM", IAM_PROPAGATION),
        admitted(&vpc(), EC2_WRITES, 2 * count),
        admitted(&vpc(), BALANCER_WRITES, 3 * count),
        admitted(&start(), DEFINITION_WRITES, count),
    ]));
    // It takes a write on each target group to be spared its drain time.
    let stopped = shortest([
        stopped(&admitted(&start(), BALANCER_WRITES, count)),
        deprovisioned(&scheduled(&start()).then("drain", DRAIN)),
    ]);
    Bounds {
        up: serving(&pulled(&launch), &new_balancer()),
        deploy: (&[], rolled(&pulled(&scheduled(&admitted(&start(), DEFINITION_WRITES, count))), DRAIN)),
        down: longest([network_gone(&stopped), admitted(&start(), DEFINITION_WRITES, count)]),
    }
}

fn start() -> Chain {
    Chain::default().then("first request", NETWORK_LATENCY)
}

fn admitted(from: &Chain, Limit(what, burst, refill): Limit, requests: u32) -> Chain {
    from.then(what, Duration::from_millis(refill) * requests.saturating_sub(burst))
}

fn scheduled(from: &Chain) -> Chain {
    from.then_next("scheduler", SCHEDULER_PERIOD)
}

fn roles() -> Chain {
    start().then("IAM", IAM_PROPAGATION)
}

fn vpc() -> Chain {
    start().then("VPC visible", STALE_READS)
}

fn nat_gateway() -> Chain {
    vpc().then("subnet visible", STALE_READS).then("NAT available", NAT_CREATION)
}

fn new_balancer() -> Chain {
    vpc().then("balancer active", BALANCER_PROVISIONING)
}

fn mount_targets() -> Chain {
    start()
        .then("file system", FILE_SYSTEM_CREATION)
        .then("mount targets", MOUNT_TARGET_CREATION)
        .then("their names", MOUNT_TARGET_DNS)
}

fn namespace() -> Chain {
    vpc().then("namespace", NAMESPACE_OPERATION)
}

fn hosts() -> Chain {
    joined(&longest([nat_gateway(), roles().then("provider attached", PROVIDER_ATTACHMENT_UPDATE)]))
}

fn joined(asked: &Chain) -> Chain {
    asked
        .then_next("Auto Scaling", GROUP_PERIOD)
        .then("host running", INSTANCE_PENDING)
        .then("host joined", INSTANCE_BOOT)
}

/// From the launch of a task with its own interface until its containers can start.
fn pulled(launch: &Chain) -> Chain {
    launch.then("provisioning", TASK_PROVISIONING).then("pull", IMAGE_PULL)
}

fn job_exited(launch: &Chain) -> Chain {
    pulled(launch).then("running", TASK_ACTIVATION).then("job exited", ONE_OFF_COMMAND)
}

fn proven(containers_started: &Chain) -> Chain {
    containers_started.then("running", TASK_ACTIVATION).then("proven", PROVEN_AGE)
}

fn serving(containers_started: &Chain, balancer: &Chain) -> Chain {
    longest([healthy(containers_started, balancer), proven(containers_started)])
}

/// A target that is checked before its balancer is active has to wait for a later check. A task
/// whose first check happens to come just after that can be up to one interval sooner.
fn healthy(containers_started: &Chain, balancer: &Chain) -> Chain {
    let checked = containers_started.then("health check", FIRST_HEALTH_CHECK);
    if checked.end() >= balancer.end() {
        scheduled(&checked)
    } else {
        scheduled(&balancer.then_next("health check", TARGET_CHECK_INTERVAL))
    }
}

/// The old tasks are told to stop once the new ones are healthy.
fn rolled(containers_started: &Chain, drain: Duration) -> Chain {
    longest([retired(&healthy(containers_started, &start()), drain), proven(containers_started)])
}

/// ECS completes a deployment only once the old tasks' containers have stopped.
fn retired(told_to_stop: &Chain, drain: Duration) -> Chain {
    told_to_stop.then("drain", drain).then("containers stopped", TASK_STOPPING)
}

/// For a task that has no health check.
fn counted(containers_started: &Chain) -> Chain {
    let counted = containers_started.then("running", TASK_ACTIVATION).then("counted", UNCHECKED_TASK_COUNTS);
    longest([scheduled(&counted), proven(containers_started)])
}

/// With no drain time, since the balancer is going too.
fn stopped(service_deleted: &Chain) -> Chain {
    deprovisioned(&scheduled(service_deleted))
}

fn deprovisioned(drained: &Chain) -> Chain {
    drained.then("containers stopped", TASK_STOPPING).then("task stopped", TASK_DEPROVISIONING)
}

fn task_interfaces_gone(tasks_stopped: &Chain) -> Chain {
    tasks_stopped.then("task's interface released", TASK_INTERFACE_LINGERS)
}

fn balancer_gone() -> Chain {
    start().then("balancer's interfaces released", BALANCER_INTERFACE_LINGERS)
}

fn network_gone(unused: &Chain) -> Chain {
    longest([unused.then("NAT deleted", NAT_DELETION), balancer_gone()])
}

fn storage_gone(tasks_stopped: &Chain) -> Chain {
    tasks_stopped
        .then("mount targets deleted", MOUNT_TARGET_DELETION)
        .then("file system deleted", FILE_SYSTEM_DELETION)
}

fn namespace_gone() -> Chain {
    scheduled(&start())
        .then("instances deregistered", REGISTRY_OPERATION)
        .then("namespace deleted", NAMESPACE_OPERATION)
}

fn pool_gone(tasks_stopped: &Chain) -> Chain {
    let hosts = tasks_stopped.then("hosts terminated", INSTANCE_SHUTDOWN);
    let provider = scheduled(&start().then("service drained", SERVICE_DRAINING))
        .then("provider detached", PROVIDER_ATTACHMENT_UPDATE)
        .then("provider deleted", PROVIDER_DELETION);
    longest([network_gone(&hosts), hosts.then_next("group deleted", GROUP_PERIOD), provider])
}
