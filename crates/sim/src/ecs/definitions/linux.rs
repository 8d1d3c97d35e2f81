//! What RegisterTaskDefinition refuses in a container's kernel settings.
//!
//! Model: LinuxParameters, KernelCapabilities, Tmpfs, Ulimit and SystemControl.

use ecsmith_aws::ecs::{self as api, ContainerDefinition, TaskDefinition};

use super::containers::check_range;
use crate::ecs::{CLIENT, check_enum};
use crate::refusal::Reply;
use crate::text::text;

const CAPABILITIES: &str = "ALL AUDIT_CONTROL AUDIT_WRITE BLOCK_SUSPEND CHOWN DAC_OVERRIDE DAC_READ_SEARCH \
    FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN \
    NET_BIND_SERVICE NET_BROADCAST NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_ADMIN SYS_BOOT SYS_CHROOT \
    SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG SYSLOG \
    WAKE_ALARM";
const MOUNT_OPTIONS: &str = "defaults ro rw suid nosuid dev nodev exec noexec sync async dirsync remount \
    mand nomand atime noatime diratime nodiratime bind rbind unbindable runbindable private rprivate shared \
    rshared slave rslave relatime norelatime strictatime nostrictatime mode uid gid nr_inodes nr_blocks mpol";
const IPC_CONTROLS: &str = "kernel.msgmax kernel.msgmnb kernel.msgmni kernel.sem kernel.shmall \
    kernel.shmmax kernel.shmmni kernel.shm_rmid_forced";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

pub fn check(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    for limit in &container.ulimits {
        let name = limit.name.as_ref().map_or("", |name| name.as_str());
        check_enum("name", Some(name), api::UlimitName::VALUES)?;
        // A limit of -1 is none at all.
        let [soft, hard] = [limit.soft_limit, limit.hard_limit].map(|it| it.unwrap_or(0).cast_unsigned());
        ensure!(soft <= hard, CLIENT, "The soft limit of ulimit '{name}' is greater than its hard limit.");
    }
    container.system_controls.iter().try_for_each(|control| check_control(task, text(&control.namespace)))?;
    container.linux_parameters.as_ref().map_or(Ok(()), check_parameters)
}

fn check_control(task: &TaskDefinition, name: &str) -> Reply<()> {
    let (setting, shared_with_host) = if name.starts_with("net.") {
        ("networkMode", task.network_mode == Some(api::NetworkMode::Host))
    } else if name.starts_with("fs.mqueue.") || is_among(IPC_CONTROLS, name) {
        ("ipcMode", task.ipc_mode == Some(api::IpcMode::Host))
    } else {
        refuse!(CLIENT, "The 'systemControls' namespace {name} is not a network or IPC kernel parameter.")
    };
    ensure!(
        !shared_with_host,
        CLIENT,
        "The 'systemControls' namespace {name} is not supported when {setting}=host."
    );
    Ok(())
}

fn check_parameters(linux: &api::LinuxParameters) -> Reply<()> {
    for capability in linux.capabilities.iter().flat_map(|given| given.add.iter().chain(&given.drop)) {
        ensure!(is_among(CAPABILITIES, capability), CLIENT, "Unrecognized Linux capability: {capability}");
    }
    for device in &linux.devices {
        ensure!(
            !text(&device.host_path).is_empty(),
            CLIENT,
            "A device's 'hostPath' cannot be null or blank."
        );
        for permission in &device.permissions {
            check_enum("permissions", Some(permission), api::DeviceCgroupPermission::VALUES)?;
        }
    }
    for mount in &linux.tmpfs {
        ensure!(
            text(&mount.container_path).starts_with('/') && mount.size > Some(0),
            CLIENT,
            "A tmpfs mount needs an absolute 'containerPath' and a positive 'size'."
        );
        for option in mount.mount_options.iter().filter_map(|option| option.split('=').next()) {
            ensure!(is_among(MOUNT_OPTIONS, option), CLIENT, "Unrecognized tmpfs mount option: {option}");
        }
    }
    check_range(linux.max_swap, "maxSwap", 0..=i32::MAX)?;
    check_range(linux.swappiness, "swappiness", 0..=100)
}
