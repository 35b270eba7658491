//! Both halves of the bridge, and the session that they share.

use super::packet_gate::packet_gate;
use super::requester::requester;
use super::session::session;
use super::target::target;
use super::{Flits, registers};
use crate::Config;
use crate::rtl::{Instance, Module, Width, any, concat};

pub(super) fn bridge(config: &Config, id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_bridge_id{id_width}"),
        "The transaction layer: AXI4 on one side, and on the other a link's VCs for requests and responses.",
    )
    .latency("see the requester and the target");
    let windows = config.axi().windows().len();

    let session = m.instance("session", session()).export(&[
        "link_up",
        "peer_reset",
        "restart_req",
        "timed_out",
    ]);
    let requester = m.instance("requester", requester(id_width, config.read_buffer_flits()));
    requester
        .export(&["s_axi_*"])
        .drive_from(session, &["online", "timed_out"]);
    let target = m.instance("target", target(id_width, windows, config.axi().atomics()));
    target
        .export(&["m_axi_*", "atomic_*"])
        .drive_from(session, &["serving", "send_ready"]);
    session
        .drive_from(requester, &["ready_received"])
        .drive("target_idle", target.port("idle"));

    let channel = |name: &str, sender: Instance, receiver: Instance| {
        let gate = m
            .instance(&format!("{name}_gate"), packet_gate())
            .export_as("out_*", &format!("{name}_out_*"));
        gate.drive("open", session.port(&format!("{name}_open")));
        m.join::<Flits>(sender.old_bundle(name), gate.old_bundle("in"));
        receiver.export_as(&format!("{name}_*"), &format!("{name}_in_*"));
    };
    channel("requests", requester, target);
    channel("responses", target, requester);

    let file = m
        .instance("regs", registers::register_map(config).module())
        .export(&["s_axil_*"]);
    file.drive("status_online", session.port("online"))
        .drive("status_timed_out", session.port("timed_out"));
    session.drive_from(file, &["timeout"]);
    for index in 0..windows {
        m.join(
            registers::window(file, index),
            target.old_bundle(&format!("window{index}")),
        );
    }

    m.comment("The link delivers a flit a clock on each VC, so two malformed packets can be found at once.");
    let (request, response) = (target.port("malformed"), requester.port("malformed"));
    let events = [
        requester.port("posted_failed"),
        target.port("posted_failed"),
        target.port("refused"),
        m.delay(
            "malformed",
            concat([request ^ response, request & response]),
        )
        .reset(0),
        session.port("session_lost"),
    ];
    let mut raised = Vec::new();
    for ((name, ..), happens) in registers::EVENTS.into_iter().zip(events) {
        let name = name.to_lowercase();
        file.drive(&name, happens)
            .drive(&format!("irq_status_{name}"), happens.any());
        raised.push(
            file.port(&format!("irq_status_{name}_pending"))
                & file.port(&format!("irq_enable_{name}")),
        );
    }
    m.old_output("irq", m.delay("irq", any(raised)).reset(0));
    m
}
