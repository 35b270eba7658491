//! The user's AXI4 ports, where they have other widths than the bridge.

use super::format::{USER_BITS, USER_OPERATION, operation};
use crate::Config;
use crate::amba::axi4::Axi4;
use crate::amba::resize::{Inside, Order, Place, Resizer, is_needed, resizer};
use crate::link::DataPath;
use crate::rtl::{Module, Signal};

fn has_operands(awuser: Signal) -> Signal {
    awuser.field(USER_OPERATION).ne(operation::WRITE)
}

fn inside(config: &Config) -> Inside {
    Inside {
        data_bits: DataPath::of(config).bits(),
        takes_few: config.compact(),
    }
}

/// Places what goes between `s_axi` and the bridge, if anything does.
pub(crate) fn front_resizer(m: &Module, config: &Config, order: Order) -> Option<Resizer> {
    let (inside, config) = (inside(config), config.axi());
    let front = || {
        resizer(
            config,
            inside,
            config.id_width(),
            Place::Front(USER_BITS),
            order,
            has_operands,
        )
    };
    is_needed(config, inside.data_bits).then(|| *m.instance("front", front()))
}

/// `m_axi`, at the user's widths.
pub(crate) fn resized_back(
    m: &Module,
    name: &str,
    config: &Config,
    m_axi: Axi4,
    order: Order,
) -> Axi4 {
    let (inside, config) = (inside(config), config.axi());
    if !is_needed(config, inside.data_bits) {
        return m_axi;
    }
    let id_width = m_axi.reads.ar.id.width();
    let back = m.instance(
        name,
        resizer(config, inside, id_width, Place::Back, order, has_operands),
    );
    m.join(m_axi, back.near);
    back.far
}
