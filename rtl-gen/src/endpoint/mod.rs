//! `nvl_axi`: one link with its bridge, and what fits that to a SoC. Its copy engine is made of the hub's parts.

mod copier;
mod cpu;
mod operator;
mod registers;

use crate::Config;
use crate::amba::guard::Lapse;
use crate::amba::resize::Order;
use crate::bridge::format::{STREAM_BITS, UserSignals};
use crate::bridge::{self, Ids, Surroundings, front_resizer, link_with_bridge, resized_back};
use crate::link::Clocks;
use crate::regmap::RegisterMap;
use crate::rtl::{Bundle, Module, Width, concat, zeros};

/// The bridge's registers, and those of the parts for a CPU.
pub(crate) fn register_map(config: &Config) -> RegisterMap {
    let mut map = bridge::register_map(config);
    map.registers.extend(registers::registers(config.axi()));
    map
}

pub(crate) fn axi(config: &Config) -> Module {
    let m = bridge::described(
        "axi",
        "AXI4 over a link: an access on `s_axi` comes out of the partner's `m_axi`.",
    );
    let clocks = Clocks::of(&m, config);
    m.within(clocks.user(), || place_parts(&m, config, &clocks));
    m
}

/// The low bits of an ID on `m_axi` that are the partner's stream. The next is high for a copy.
fn stream_bits(config: &Config) -> Width {
    let axi = config.axi();
    match axi.orders_by_id() {
        true => STREAM_BITS.min(axi.id_width() - u32::from(axi.copy_engine())),
        false => 0,
    }
}

fn place_parts(m: &Module, config: &Config, clocks: &Clocks) {
    let (axi, has_cpu) = (config.axi(), cpu::is_needed(config.axi()));
    let surroundings = Surroundings {
        ids: Ids {
            s_axi: axi.id_width() + if has_cpu { cpu::OWNER_BITS } else { 0 },
            m_axi: axi.id_width(),
            streams: axi
                .orders_by_id()
                .then(|| [axi.id_width(), stream_bits(config)]),
        },
        pause: None,
        registers: has_cpu.then_some(registers::REGION),
    };
    let inner = link_with_bridge(m, config, clocks, surroundings);
    let bridge = inner.bridge;
    m.assign(bridge.atomic.grant, 1);
    m.assign(bridge.standing.may_serve, 1);
    m.unused(concat([
        bridge.standing.word(),
        bridge.atomic.request,
        bridge.timed_out,
    ]));

    let (mut s_axi, mut user, mut m_axi) = (bridge.s_axi, bridge.s_axi_user, bridge.m_axi);
    let (mut irq, mut lapse) = (zeros(1), bridge.other_lapse.map(|_| Lapse::shape()));
    if has_cpu {
        m.comment("The parts for a CPU share the bridge with the user.");
        let cpu = m.instance("cpu", cpu::cpu(config, stream_bits(config)));
        m.join(cpu.link, s_axi);
        m.join(cpu.link_user, user);
        m.join(cpu.doorbells, bridge.doorbells);
        m.join(inner.splitter.regions[1], cpu.s_axil);
        (s_axi, user, irq) = (cpu.s_axi, cpu.s_axi_user, cpu.irq);
        if let Some(copies) = cpu.copies {
            let works = inner.link.pins.link_up & bridge.standing.online;
            m.assign(copies.stalled, !works & !bridge.timed_out);
            m.join(m_axi, copies.partner);
            (m_axi, lapse) = (copies.m_axi, copies.lapse);
        }
    }
    m.join(lapse, bridge.other_lapse);

    let order = if axi.orders_by_id() {
        Order::Digits(STREAM_BITS)
    } else {
        Order::LowBits(0)
    };
    if let Some(front) = front_resizer(m, config, order) {
        m.join(front.far, s_axi);
        m.join(front.far_user, Some(user.awuser));
        s_axi = front.near;
        user = UserSignals {
            awuser: front.near_user.unwrap_or(user.awuser),
            ..user
        };
    }
    let order = Order::LowBits(stream_bits(config) + u32::from(axi.copy_engine()));
    let m_axi = resized_back(m, "back", config, m_axi, order);

    let pins = m.export("", inner.link.pins);
    m.export("s_axi", s_axi);
    m.export("s_axi", user);
    m.export("m_axi", m_axi);
    inner.export_rest(m, pins, irq);
    m.export("signals", bridge.signals);
}
