//! The top module, which only wires the parts together.

use super::address_map::{Lookup, address_map};
use super::atomic_lock::atomic_lock;
use super::copy::{Job, dispatcher, engine};
use super::host;
use super::port::{connect, link_clocks, link_ports, port};
use super::registers::{BLOCK_BITS, MANAGEMENT_BITS, pair, register_map};
use crate::Config;
use crate::amba::axi4::Axi4;
use crate::amba::lite::AxiLite;
use crate::amba::lite_splitter::{Region, lite_splitter};
use crate::rtl::{Instance, Module, Signal, concat};

pub(crate) fn hub(config: &Config) -> Module {
    let links = config.hub().links();
    let m = Module::new(
        "hub",
        format!("A hub of {links} links, with an address map, gangs and copy engines."),
    )
    .latency("that of a link, and 2 clocks more for an address on `s_axi`")
    .duty("Let every memory port `mN_axi` reach all of local memory.");
    let s_axi = Axi4::subordinate(&m, "s_axi", config.axi().id_width());
    let place = |n: u32| {
        let port = m.instance_across(
            &format!("port{n}"),
            port(config),
            &link_clocks(&m, config, &format!("link{n}_rx")),
        );
        for name in link_ports(config) {
            port.export_as(name, &format!("link{n}_{name}"));
        }
        port.export_as("link_up", &format!("link{n}_up"))
            .export_as("m_axi_*", &format!("m{n}_axi_*"))
            .drive("link", 1u32 << n)
    };
    let ports: Vec<_> = (0..links).map(place).collect();

    let lock = m
        .instance("atomic_lock", atomic_lock(links))
        .drive("request", collect(&ports, "atomic_request"));
    distribute(&ports, "atomic_grant", lock.port("grant"));

    let registers = management(&m, config, &ports);
    let map = m.instance("map", address_map(config.hub()));
    for entry in (0..config.hub().map_entries()).map(|entry| format!("map{entry}")) {
        for address in [format!("{entry}_base"), format!("{entry}_far")] {
            map.drive(&address, pair(registers, &address));
        }
        map.drive_from(
            registers,
            &[&format!("{entry}_size"), &format!("{entry}_links")],
        );
    }
    accesses(&m, s_axi, map, &ports);
    copies(&m, config, registers, map, &ports);
    m
}

/// The same output of each instance, as one bit each.
fn collect(instances: &[Instance], port: &str) -> Signal {
    concat(instances.iter().map(|instance| instance.port(port)))
}

fn distribute(instances: &[Instance], port: &str, bits: Signal) {
    for (instance, bit) in instances.iter().zip(bits.bits()) {
        instance.drive(port, bit);
    }
}

/// Returns the hub's register file.
fn management<'m>(m: &'m Module, config: &Config, ports: &[Instance]) -> Instance<'m> {
    m.comment("Management");
    let registers = m.instance("regs", register_map(config.hub()).module());
    let block = |n: u32| Region {
        base: n << BLOCK_BITS,
        size_bits: BLOCK_BITS,
        address_bits: BLOCK_BITS,
    };
    let blocks: Vec<_> = (1..=ports.len() as u32).map(block).collect();
    let splitter = m.instance(
        "splitter",
        lite_splitter("hub_lite_splitter", MANAGEMENT_BITS, &blocks),
    );
    splitter.export(&["s_axil_*"]);
    for (index, block) in [registers].iter().chain(ports).enumerate() {
        m.join::<AxiLite>(
            splitter.old_bundle(&format!("m_axil{index}")),
            block.old_bundle("s_axil"),
        );
    }
    let link_irqs = m.wire("link_irqs", collect(ports, "irq"));
    registers
        .drive("links_up", collect(ports, "link_up"))
        .drive("links_timed_out", collect(ports, "timed_out"))
        .drive("links_irq", link_irqs);
    let copy_irqs = registers.port("copy_done_pending") & registers.port("copy_irq_enable");
    m.old_output(
        "irq",
        m.delay("irq", link_irqs.any() | copy_irqs.any()).reset(0),
    );
    registers
}

fn accesses(m: &Module, s_axi: Axi4, map: Instance, ports: &[Instance]) {
    m.comment("Accesses on s_axi");
    let (links, id_width) = (ports.len() as u32, s_axi.ar.id.width());
    let reads = m.instance("reads", host::reads(links, id_width));
    let writes = m.instance("writes", host::writes(links, id_width));
    writes
        .export_as("aw_user", "s_axi_awuser")
        .export_as("b_user", "s_axi_buser");
    m.join::<Lookup>(reads.old_bundle("map"), map.old_bundle("read"));
    m.join::<Lookup>(writes.old_bundle("map"), map.old_bundle("write"));

    let channels = |prefix: &str| Axi4 {
        aw: writes.old_bundle(&format!("{prefix}aw")),
        w: writes.old_bundle(&format!("{prefix}w")),
        b: writes.old_bundle(&format!("{prefix}b")),
        ar: reads.old_bundle(&format!("{prefix}ar")),
        r: reads.old_bundle(&format!("{prefix}r")),
    };
    connect(m, s_axi, channels(""));
    for (n, &port) in ports.iter().enumerate() {
        connect(m, channels(&format!("link{n}_")), Axi4::of(port, "s_axi"));
        port.drive("s_axi_awuser", writes.port("link_aw_user"));
        writes.drive(&format!("link{n}_b_user"), port.port("s_axi_buser"));
    }
}

fn copies(m: &Module, config: &Config, registers: Instance, map: Instance, ports: &[Instance]) {
    m.comment("Copies");
    let dispatcher = m.instance("dispatcher", dispatcher(config.hub()));
    m.join::<Lookup>(dispatcher.old_bundle("map"), map.old_bundle("copy"));
    map.drive("copy_last_page", dispatcher.port("map_last_page"));
    ports
        .iter()
        .for_each(|port| m.join::<Job>(dispatcher.old_bundle("job"), port.old_bundle("job")));
    let mut outcomes = Vec::new();
    for (way, mover) in [("push", "pusher"), ("pull", "puller")] {
        distribute(
            ports,
            &format!("{mover}_start"),
            dispatcher.port(&format!("{way}_start")),
        );
        dispatcher.drive(
            &format!("{way}_busy"),
            collect(ports, &format!("{mover}_busy")),
        );
        for field in ["done", "local_error", "remote_error"] {
            let name = format!("{way}_{field}");
            outcomes.push((
                m.wire(&name, collect(ports, &format!("{mover}_{field}"))),
                name,
            ));
        }
    }

    let place = |index: u32| {
        let name = |port: &str| format!("copy{index}_{port}");
        let engine = m.instance(&format!("engine{index}"), engine(ports.len() as u32));
        engine
            .drive("taken_by", dispatcher.port("job_gang"))
            .drive_from(dispatcher, &["refused"]);
        for (outcome, port) in &outcomes {
            engine.drive(port, *outcome);
        }
        for port in ["start_push", "start_pull"] {
            engine.drive(port, registers.port(&name(port)));
        }
        for port in [
            "status_busy",
            "status_unmapped",
            "status_local_error",
            "status_failed_links",
        ] {
            registers.drive(&name(port), engine.port(port));
        }
        for address in [name("local"), name("remote")] {
            dispatcher.drive(&address, pair(registers, &address));
        }
        dispatcher
            .drive_from(registers, &[&name("length")])
            .drive(&name("pull"), engine.port("pull"));
        engine
    };
    let engines: Vec<_> = (0..config.hub().copy_engines()).map(place).collect();
    dispatcher.drive("waiting", collect(&engines, "waiting"));
    distribute(&engines, "taken", dispatcher.port("taken"));
    registers.drive("copy_done", collect(&engines, "done"));
}
