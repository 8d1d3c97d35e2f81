//! Keys that AWS may not take together. Whatever mix the plan passes must come up.

use ecsmith_sim::{Sandbox, World};
use fastrand::Rng;

use crate::campaign::Reach;
use crate::rig::{Command, Rig, UP, Verdict};
use crate::rounds::PLATFORM;
use crate::{Finding, simulate};

type Choices = &'static [&'static str];

const STACK: &[Choices] = &[
    &[
        "network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}",
        "network: {nat: none}",
    ],
    &[
        "",
        "load_balancers: {public: {allow: [pl-0ff1ce]}}",
        "load_balancers: {public: {allow: [pl-3b927c52]}}",
        "load_balancers: {public: {allow: [{from: pl-3b927c52, port: 443}]}}",
    ],
];

const POOL: Choices = &[
    "capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 4}}",
    "capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 4, os: bottlerocket}}",
    "capacity: {hosts: {instance_type: m6g.xlarge, min: 1, max: 4, spot: true}}",
    "capacity: {hosts: {instance_type: m6i.xlarge, managed: true}}",
];

const SERVICE: &[Choices] = &[
    &["", "", "", "os: windows-2022-core", "architecture: arm64"],
    &[
        "",
        "capacity: fargate-spot",
        "capacity: hosts, memory: 512",
        "capacity: hosts, memory: 512, network_mode: bridge",
        "capacity: hosts, memory: 512, network_mode: host",
        "capacity: hosts, memory: 512, network_mode: none",
    ],
    &[
        "port: 80",
        "port: 80",
        "port: 53/udp",
        "port: 53/udp, ports: [8080]",
        "port: 53, ports: [53/udp]",
        "port: 80, ports: [9000-9010]",
    ],
    &[
        "",
        "",
        "allow: [pl-0ff1ce]",
        "allow: [pl-3b927c52]",
        "egress: [{to: pl-0ff1ce, port: 443}, {to: 0.0.0.0/0, port: 443}]",
    ],
    &[
        "",
        "",
        "count: 2",
        "singleton: true",
        "count: daemon",
        "deploy: {strategy: blue-green, bake: 0m}",
        "deploy: {strategy: canary, interval: 1m, bake: 0m}",
        "deploy: {controller: codedeploy, strategy: blue-green, bake: 0m}",
    ],
    &["", "", "", "discovery: true", "service_connect: true"],
    &[
        "",
        "",
        "",
        "exec: true",
        "volumes: {files: {efs: true}}, mounts: {files: /files}",
        "volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}",
    ],
];

const HTTP: &[Choices] = &[
    &["", "public: true"],
    &["", "", "host: a.example.com, certificate: '${CERTIFICATE}'", "domain: b.example.com"],
    &["", "", "stickiness: 1h"],
    &["", "", "", "protocol: grpc", "protocol: http2", "protocol: https"],
];

const NLB: &[Choices] = &[
    &["", "public: true"],
    &["", "", "protocol: tcp", "protocol: udp", "protocol: tcp_udp", "protocol: tls"],
    &["", "", "certificate: '${CERTIFICATE}'"],
    &["", "stickiness: true"],
    &["", "", "health_check: {port: 8080}", "health_check: {port: 8080, path: /up}"],
];

fn pick(all: &[Choices], random: &mut Rng) -> Vec<&'static str> {
    all.iter().map(|choices| choices[random.usize(..choices.len())]).filter(|it| !it.is_empty()).collect()
}

fn manifest(random: &mut Rng) -> String {
    let mut keys = pick(SERVICE, random).join(", ");
    match random.usize(..5) {
        0 => {}
        1 | 2 => keys += &format!(", http: {{{}}}", pick(HTTP, random).join(", ")),
        _ => keys += &format!(", nlb: {{{}}}", pick(NLB, random).join(", ")),
    }
    let mut lines = pick(STACK, random);
    lines.extend(keys.contains("capacity: hosts").then(|| POOL[random.usize(..POOL.len())]));
    format!("name: shop\n{}\nservices:\n  web: {{image: 'nginx:1', {keys}}}\n", lines.join("\n"))
}

/// Tries the seed's first mix that `check` passes.
pub fn run(seed: u64, is_verbose: bool) -> Result<Reach, Finding> {
    simulate(async {
        let world: World = serde_saphyr::from_str(PLATFORM).map_err(|error| error.to_string())?;
        let mut rig = Rig::new(Sandbox::new(World { seed, ..world }).snapshot(), None);
        rig.is_verbose = is_verbose;
        let mut random = Rng::with_seed(seed);
        let mut mixes = std::iter::repeat_with(|| manifest(&mut random));
        let manifest = mixes.find(|it| rig.accepts(it)).unwrap_or_default();
        try_out(&rig, &manifest).await.map_err(|finding| format!("mix {seed}: {finding}\n{manifest}"))
    })
}

async fn try_out(rig: &Rig, manifest: &str) -> Result<Reach, Finding> {
    if let Err(Verdict::Refused(why)) = rig.plan(manifest).await {
        return Ok(Reach { refusals: why.lines().take(1).map(str::to_owned).collect(), ..Reach::default() });
    }
    rig.succeed(&UP, manifest).await?;
    rig.check_settled(manifest).await?;
    rig.succeed(&Command::Down, manifest).await?;
    rig.check_conduct()?;
    Ok(Reach::default().with(rig.journal.take()))
}
