//! DescribeInstanceTypes and DescribeInstanceTypeOfferings.

use ecsmith_aws::ec2 as api;

use super::INVALID;
use super::hardware::{Accelerator, Hardware, Maker};
use super::table::{filtered, one};
use super::zones::zones;
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};

fn render_gpus(device: Accelerator, count: i32) -> api::GpuInfo {
    let gpu = api::GpuDeviceInfo {
        name: Some(device.name.to_owned()),
        manufacturer: Some(if device.maker == Maker::Amd { "AMD" } else { "NVIDIA" }.to_owned()),
        count: Some(count),
        memory_info: Some(api::GpuDeviceMemoryInfo { size_in_mi_b: Some(device.memory) }),
        ..Default::default()
    };
    api::GpuInfo { gpus: [gpu].into(), total_gpu_memory_in_mi_b: Some(device.memory * count) }
}

fn render_neuron(device: Accelerator, count: i32) -> api::NeuronInfo {
    let neuron = api::NeuronDeviceInfo {
        name: Some(device.name.to_owned()),
        count: Some(count),
        core_info: Some(api::NeuronDeviceCoreInfo { count: Some(2), version: Some(2) }),
        memory_info: Some(api::NeuronDeviceMemoryInfo { size_in_mi_b: Some(device.memory) }),
    };
    api::NeuronInfo {
        neuron_devices: [neuron].into(),
        total_neuron_device_memory_in_mi_b: Some(device.memory * count),
    }
}

fn render(hardware: &Hardware) -> api::InstanceTypeInfo {
    let (accelerator, threads) = (hardware.family.accelerator, if hardware.is_arm() { 1 } else { 2 });
    api::InstanceTypeInfo {
        instance_type: Some(hardware.name.to_owned()),
        current_generation: Some(true),
        supported_usage_classes: ["on-demand".into(), "spot".into()].into(),
        supported_root_device_types: ["ebs".into()].into(),
        supported_virtualization_types: ["hvm".into()].into(),
        bare_metal: Some(false),
        hypervisor: Some("nitro".into()),
        burstable_performance_supported: Some(hardware.is_burstable()),
        processor_info: Some(api::ProcessorInfo {
            supported_architectures: [hardware.architecture().into()].into(),
            manufacturer: Some(hardware.family.processor.to_owned()),
            ..Default::default()
        }),
        v_cpu_info: Some(api::VCpuInfo {
            default_v_cpus: Some(hardware.vcpus),
            default_cores: Some(hardware.vcpus / threads),
            default_threads_per_core: Some(threads),
            ..Default::default()
        }),
        memory_info: Some(api::MemoryInfo { size_in_mi_b: Some(hardware.memory.into()) }),
        network_info: Some(api::NetworkInfo {
            maximum_network_interfaces: Some(hardware.interfaces),
            ena_support: Some("required".into()),
            ..Default::default()
        }),
        gpu_info: accelerator
            .filter(|device| device.maker != Maker::Aws)
            .map(|device| render_gpus(device, hardware.devices)),
        neuron_info: accelerator
            .filter(|device| device.maker == Maker::Aws)
            .map(|device| render_neuron(device, hardware.devices)),
        ..Default::default()
    }
}

/// One unknown type fails the whole call. Reported text.
pub fn describe(_: &mut Cx, request: api::DescribeInstanceTypes) -> Reply<api::DescribeInstanceTypesOutput> {
    let names = &request.instance_types;
    ensure!(names.len() <= 100, INVALID, "At most 100 instance types can be described at a time.");
    let unknown: Vec<_> = names.iter().filter(|name| Hardware::named(name).is_none()).cloned().collect();
    ensure!(
        unknown.is_empty(),
        "InvalidInstanceType",
        "The following supplied instance types do not exist: [{}]",
        unknown.join(", ")
    );
    let named = Hardware::all()
        .iter()
        .filter(|hardware| names.is_empty() || names.iter().any(|name| name == hardware.name));
    let selected = filtered(named.collect(), &request.filters, |hardware, filter| match filter {
        "instance-type" => Some(one(hardware.name)),
        "processor-info.supported-architecture" => Some(one(hardware.architecture())),
        "vcpu-info.default-vcpus" => Some(one(hardware.vcpus)),
        "memory-info.size-in-mib" => Some(one(hardware.memory)),
        _ => None,
    })?;
    let paging = Paging { default: 100, allowed: 5..=100, code: INVALID };
    let (page, next_token) = paging.page(selected, request.max_results, &request.next_token)?;
    Ok(api::DescribeInstanceTypesOutput {
        instance_types: page.into_iter().map(render).collect(),
        next_token,
    })
}

pub fn describe_offerings(
    cx: &mut Cx,
    request: api::DescribeInstanceTypeOfferings,
) -> Reply<api::DescribeInstanceTypeOfferingsOutput> {
    let kind = request.location_type.unwrap_or(api::LocationType::Region);
    let (zones, mut offerings) = (zones(cx.env.region), Vec::new());
    for hardware in Hardware::all() {
        let offering = zones.iter().filter(|zone| hardware.is_offered_in(&zone.name));
        let locations: Vec<&str> = match kind {
            api::LocationType::Region => offering.take(1).map(|_| cx.env.region).collect(),
            api::LocationType::AvailabilityZone => offering.map(|zone| zone.name.as_str()).collect(),
            api::LocationType::AvailabilityZoneId => offering.map(|zone| zone.id.as_str()).collect(),
            _ => return Err(Refusal::not_simulated(format_args!("the location type {kind}"))),
        };
        offerings.extend(locations.into_iter().map(|location| (hardware.name, location)));
    }
    let selected = filtered(offerings, &request.filters, |(name, location), filter| match filter {
        "instance-type" => Some(one(name)),
        "location" => Some(one(location)),
        _ => None,
    })?;
    let paging = Paging { default: 1000, allowed: 5..=1000, code: INVALID };
    let (page, next_token) = paging.page(selected, request.max_results, &request.next_token)?;
    let render = |(name, location): (&str, &str)| api::InstanceTypeOffering {
        instance_type: Some(name.to_owned()),
        location_type: Some(kind.clone()),
        location: Some(location.to_owned()),
    };
    Ok(api::DescribeInstanceTypeOfferingsOutput {
        instance_type_offerings: page.into_iter().map(render).collect(),
        next_token,
    })
}
