//! The transaction layer: `nvl_axi`. docs/transactions.md defines the protocol.

pub(crate) mod format;
mod layer;
mod packet_gate;
mod registers;
mod requester;
mod session;
mod target;

pub(crate) use registers::register_map;

use crate::Config;
use crate::amba::lite::AxiLite;
use crate::link::{PacketStream as Flits, domains, link_core};
use crate::proof::{Method, Proof};
use crate::rtl::{Instance, Module, OldBundle, Width, concat};

/// Every AXI and stream output obeys its handshake, at the default sizes and whatever the inputs do.
pub(crate) fn proofs() -> Vec<Proof> {
    let mut proofs = vec![proof("axi_lite_splitter", registers::splitter)];
    let config = Config::default();
    let id_width = config.axi().id_width();
    proofs.extend(requester::proofs(id_width, config.read_buffer_flits()));
    proofs.extend(target::proofs(id_width));
    proofs
}

/// The FIFOs in `subject` are there in full, but their own properties have proofs of their own.
pub(crate) fn proof(name: &str, subject: impl FnOnce() -> Module + 'static) -> Proof {
    Proof::new(name, Method::Induction(4), subject).leaving_out(&["fifo", "block_fifo"])
}

pub(crate) fn axi(config: &Config) -> Module {
    let m = Module::new(
        "axi",
        "AXI4 over a link: an access on `s_axi` comes out of the partner's `m_axi`.",
    );
    let m = described(m);
    let bridge = link_with_bridge(&m, config, config.axi().id_width()).drive("atomic_grant", 1);
    m.unused(concat([
        bridge.port("atomic_request"),
        bridge.port("timed_out"),
    ]));
    m
}

/// `nvl_axi` with the ports that several links to one memory need: `atomic_request` is high from before an atomic's
/// read until after its write, and the read waits for `atomic_grant`; `timed_out` says that accesses fail at once.
pub(crate) fn axi_core(config: &Config, id_width: Width) -> Module {
    let m = described(Module::new(
        "axi_core",
        "One of several links with an AXI4 bridge, which share a memory.",
    ));
    link_with_bridge(&m, config, id_width).export(&["atomic_*", "timed_out"]);
    m
}

fn described(m: Module) -> Module {
    m.latency("a read takes two crossings of the link, and about 17 clocks in the bridges")
        .duty("Reset the managers and subordinates on both AXI4 ports together with this module.")
}

/// Fills `m` with everything that the two modules above share, and returns the bridge.
fn link_with_bridge<'m>(m: &'m Module, config: &Config, id_width: Width) -> Instance<'m> {
    let link = m.instance_across("link", link_core(config), &domains(m, config));
    link.export(&[
        "lane_*",
        "phy_down",
        "rx_reset_req",
        "link_up",
        "peer_reset",
    ]);
    let bridge = m
        .instance("bridge", layer::bridge(config, id_width))
        .export(&["s_axi_*", "m_axi_*"]);
    bridge.drive_from(link, &["link_up", "peer_reset"]);
    link.drive_from(bridge, &["restart_req"]);
    for (vc, name) in ["requests", "responses"].into_iter().enumerate() {
        m.join::<Flits>(
            bridge.old_bundle(&format!("{name}_out")),
            link.old_bundle(&format!("s_axis_vc{vc}")),
        );
        m.join::<Flits>(
            link.old_bundle(&format!("m_axis_vc{vc}")),
            bridge.old_bundle(&format!("{name}_in")),
        );
    }
    for vc in 2..config.vcs() {
        link.export(&[&format!("s_axis_vc{vc}_*"), &format!("m_axis_vc{vc}_*")]);
    }

    let splitter = m.instance("splitter", registers::splitter());
    splitter.export(&["s_axil_*"]);
    m.join::<AxiLite>(splitter.old_bundle("m_axil0"), bridge.old_bundle("s_axil"));
    m.join::<AxiLite>(splitter.old_bundle("m_axil1"), link.old_bundle("s_axil"));
    m.old_output("irq", link.port("irq") | bridge.port("irq"));
    bridge
}

/// Joins the bundles of one name on two children.
fn pipe<B: OldBundle>(m: &Module, name: &str, source: Instance, sink: Instance) {
    m.join::<B>(source.old_bundle(name), sink.old_bundle(name));
}
