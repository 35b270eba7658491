//! The bridge's registers. They lie above the link's, behind the same AXI4-Lite port.

use super::session::TIMEOUT_BITS;
use super::target::Window;
use crate::Config;
use crate::amba::axi4::PAGE_BITS;
use crate::amba::lite_splitter::{Region, lite_splitter};
use crate::regmap::{Access, Register, RegisterMap, SCAN_CLOCKS};
use crate::rtl::{Instance, Module, Width, concat};

const ADDRESS_BITS: Width = 12;
/// The link's registers have the offsets below 2^10.
const LINK_OFFSET_BITS: Width = 10;

/// What is counted and can interrupt: name, meaning, and whether it interrupts after a reset.
pub(super) const EVENTS: [(&str, &str, bool); 5] = [
    (
        "POSTED_FAILED_REMOTE",
        "A posted request of this end failed at the partner",
        true,
    ),
    (
        "POSTED_FAILED_LOCAL",
        "A posted request of the partner failed here",
        true,
    ),
    ("REFUSED", "A request lay outside the windows", false),
    ("MALFORMED", "A request or response was malformed", false),
    (
        "SESSIONS_LOST",
        "The requester went from online to offline",
        false,
    ),
];

pub(crate) fn register_map(config: &Config) -> RegisterMap {
    let mut status = Register::new("IRQ_STATUS", 0x408, "Events since they were last cleared");
    let mut enable = Register::new("IRQ_ENABLE", 0x40C, "The events that raise irq");
    let mut counters = Vec::new();
    for (bit, (name, meaning, enabled)) in (0..).zip(EVENTS) {
        status = status.field(name, bit, 1, Access::Sticky, meaning);
        enable = enable.field(name, bit, 1, Access::ReadWrite(enabled.into()), meaning);
        let count = Register::new(name, 0x410 + 4 * bit, format!("Count: {meaning}"));
        let two_at_once = Access::Counter {
            step_bits: 2,
            max_per_scan: 2 * SCAN_CLOCKS,
        };
        counters.push(match name {
            "MALFORMED" => count.value(config.counter_bits(), two_at_once),
            _ => count.counter(config.counter_bits()),
        });
    }
    let mut registers = vec![
        Register::new("STATUS", 0x400, "State of the requester")
            .field(
                "ONLINE",
                0,
                1,
                Access::ReadOnly,
                "The partner has sent READY in this session",
            )
            .field("TIMED_OUT", 1, 1, Access::ReadOnly, "Accesses fail at once"),
        Register::new(
            "TIMEOUT",
            0x404,
            "Clocks without a link before accesses fail; 0 waits for ever",
        )
        .value(TIMEOUT_BITS, Access::ReadWrite(config.axi().timeout())),
        status,
        enable,
    ];
    registers.extend(counters);
    for (index, window) in (0..).zip(config.axi().windows()) {
        registers.extend(window_registers(index, window));
    }
    RegisterMap {
        name: "axi",
        doc: "The registers of the AXI bridge.".into(),
        address_bits: ADDRESS_BITS,
        registers,
    }
}

/// Leads to the bridge's registers on `m_axil0`, and to the link's on `m_axil1`.
pub(super) fn splitter() -> Module {
    let link = Region {
        base: 0,
        size_bits: LINK_OFFSET_BITS,
        address_bits: ADDRESS_BITS,
    };
    lite_splitter("axi_lite_splitter", ADDRESS_BITS, &[link])
}

fn window_registers(index: u32, window: &crate::Window) -> Vec<Register> {
    let register = |name: &str, word: u32, doc: String| {
        Register::new(
            format!("WINDOW{index}_{name}"),
            0x500 + 0x20 * index + 4 * word,
            doc,
        )
    };
    let mut registers = Vec::new();
    for (word, end, address) in [(0, "first", window.first()), (2, "last", window.last())] {
        let name = end.to_uppercase();
        let low = Access::ReadWrite(address as u32 >> PAGE_BITS);
        registers.extend([
            register(
                &format!("{name}_LO"),
                word,
                format!("The {end} page of window {index}"),
            )
            .field("PAGE", PAGE_BITS, 32 - PAGE_BITS, low, "Address bits 31:12"),
            register(
                &format!("{name}_HI"),
                word + 1,
                format!("Address bits 63:32 of the {end} page of window {index}"),
            )
            .value(32, Access::ReadWrite((address >> 32) as u32)),
        ]);
    }
    registers.push(
        register(
            "ACCESS",
            4,
            format!("What the partner may do in window {index}"),
        )
        .field(
            "READ",
            0,
            1,
            Access::ReadWrite(window.readable().into()),
            "Read",
        )
        .field(
            "WRITE",
            1,
            1,
            Access::ReadWrite(window.writable().into()),
            "Write",
        ),
    );
    registers
}

/// The register file's outputs for one window.
pub(super) fn window(registers: Instance, index: usize) -> Window {
    let port = |name: &str| registers.port(&format!("window{index}_{name}"));
    let [first, last] = ["first", "last"]
        .map(|end| concat([port(&format!("{end}_lo_page")), port(&format!("{end}_hi"))]));
    Window {
        first,
        last,
        readable: port("access_read"),
        writable: port("access_write"),
    }
}
