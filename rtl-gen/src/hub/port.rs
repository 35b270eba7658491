//! Everything that a hub has once for each link.

use super::copy::{Job, Way, job_shape, mover};
use super::flush::{TAG_BITS, flush_tracker, tag};
use crate::amba::axi4::{Address, Axi4, ReadData, WriteResponse};
use crate::amba::channel::decouple;
use crate::amba::mux::axi_mux;
use crate::bridge::axi_core;
use crate::bridge::format::{Operation, USER_BITS};
use crate::rtl::{Domain, Instance, Module, concat, lit, mux};
use crate::{Clocking, Config};

/// The ports of a link that reach the top unchanged but for a prefix.
pub(super) fn link_ports(config: &Config) -> Vec<&'static str> {
    let spare_vcs = if config.vcs() > 2 {
        &["s_axis_*", "m_axis_*"][..]
    } else {
        &[]
    };
    [
        &[
            "lane_tx",
            "lane_rx",
            "phy_down",
            "rx_reset_req",
            "peer_reset",
        ],
        spare_vcs,
    ]
    .concat()
}

/// The clocks of a module that holds a link: the core's, and a receive clock `{name}_clk` if it has one.
pub(super) fn link_clocks(m: &Module, config: &Config, name: &str) -> Vec<Domain> {
    let receive = (config.clocking() == Clocking::Async).then(|| m.clock_input(name));
    [Domain::CORE].into_iter().chain(receive).collect()
}

pub(super) fn port(config: &Config) -> Module {
    let m = Module::new(
        "hub_port",
        "One link of the hub with its two movers, which share the link with `s_axi` and the memory port \
         with the partner.",
    )
    .latency("that of the link");
    let core = m.instance_across(
        "core",
        axi_core(config, TAG_BITS),
        &link_clocks(&m, config, "rx"),
    );
    core.export(&link_ports(config)).export(&[
        "link_up",
        "timed_out",
        "irq",
        "atomic_*",
        "s_axil_*",
        "s_axi_buser",
    ]);
    let link_mux = m
        .instance("link_mux", axi_mux())
        .export_as("s0_axi_*", "s_axi_*");
    let memory_mux = m.instance("memory_mux", axi_mux());

    let link = m
        .old_input("link", config.hub().links())
        .doc("This link, as one bit");
    let job: Job = m.old_inputs("job", job_shape(link.width()));
    let [push, _] = [
        (Way::Push, memory_mux, link_mux),
        (Way::Pull, link_mux, memory_mux),
    ]
    .map(|(way, from, to)| {
        let mover = m
            .instance(way.name(), mover(config.hub(), way))
            .drive("link", link);
        m.join(job, mover.old_bundle("job"));
        for port in ["start", "busy", "done", "local_error", "remote_error"] {
            mover.export_as(
                port,
                &format!(
                    "{}_{port}",
                    if way == Way::Push { "pusher" } else { "puller" }
                ),
            );
        }
        let (own, from, to) = (
            Axi4::of(mover, "m_axi"),
            Axi4::of(from, "s1_axi"),
            Axi4::of(to, "s1_axi"),
        );
        connect(
            &m,
            own,
            Axi4 {
                ar: from.ar,
                r: from.r,
                ..to
            },
        );
        mover
    });
    connect_link(&m, link_mux, core, push);
    connect_partner(&m, Axi4::of(core, "m_axi"), Axi4::of(memory_mux, "s0_axi"));

    m.comment("The mux's READY depends on a response's ID, and AXI allows no such path from an input to an output.");
    let (shared, memory) = (Axi4::of(memory_mux, "m_axi"), Axi4::manager(&m, "m_axi", 1));
    m.join(shared.aw, memory.aw);
    m.join(shared.w, memory.w);
    m.join(shared.ar, memory.ar);
    decouple(&m, "b", memory.b, shared.b);
    decouple(&m, "r", memory.r, shared.r);
    m
}

pub(super) fn connect(m: &Module, manager: Axi4, subordinate: Axi4) {
    m.join(manager.aw, subordinate.aw);
    m.join(manager.w, subordinate.w);
    m.join(subordinate.b, manager.b);
    m.join(manager.ar, subordinate.ar);
    m.join(subordinate.r, manager.r);
}

fn connect_link(m: &Module, link_mux: Instance, core: Instance, push: Instance) {
    m.comment(
        "On the link, the ID of a write also tells the flush tracker what its response means.",
    );
    let (near, link) = (Axi4::of(link_mux, "m_axi"), Axi4::of(core, "s_axi"));
    let of_mover = lit(USER_BITS, Operation::Flush as u8).gated(push.port("flush"));
    let user = m.wire(
        "awuser",
        mux(near.aw.id, of_mover, m.old_input("s_axi_awuser", USER_BITS)),
    );
    core.drive("s_axi_awuser", user);
    let tracker = m.instance("flush_tracker", flush_tracker());
    tracker
        .drive("answered", link.b.valid & link.b.ready)
        .drive("tag", link.b.id)
        .drive("link_resp", link.b.resp);
    let aw = Address {
        id: tag(near.aw.id, near.aw.cache, user),
        ..near.aw
    };
    let ar = Address {
        id: near.ar.id.extend(TAG_BITS),
        ..near.ar
    };
    let b = WriteResponse {
        id: link.b.id.low(1),
        resp: tracker.port("resp"),
        ..link.b
    };
    let r = ReadData {
        id: link.r.id.low(1),
        ..link.r
    };
    m.unused(link.r.id);
    connect(m, Axi4 { aw, ar, ..near }, Axi4 { b, r, ..link });
}

fn connect_partner(m: &Module, partner: Axi4, memory: Axi4) {
    m.comment("The partner's accesses all have ID 0.");
    let [aw, ar] = [partner.aw, partner.ar].map(|channel| Address {
        id: channel.id.low(1),
        ..channel
    });
    m.unused(concat([partner.aw.id, partner.ar.id]));
    let b = WriteResponse {
        id: memory.b.id.extend(TAG_BITS),
        ..memory.b
    };
    let r = ReadData {
        id: memory.r.id.extend(TAG_BITS),
        ..memory.r
    };
    connect(m, Axi4 { aw, ar, ..partner }, Axi4 { b, r, ..memory });
}
