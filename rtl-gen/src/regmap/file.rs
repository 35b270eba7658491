//! A register map as hardware.

use super::counters::{Counter, counter_bank};
use super::{Access, Register, RegisterField, RegisterMap, SCAN_CLOCKS};
use crate::amba::lite_port::axi_lite_port;
use crate::rtl::{Module, Signal, any, bits_for, concat, lit, one_hot_mux, pack, zeros};

/// What a write puts on the bus.
#[derive(Clone, Copy)]
struct Write {
    data: Signal,
    /// One for each byte; low unless the access is a write.
    strobes: Signal,
}

impl RegisterMap {
    /// The register file: an AXI4-Lite port `s_axil`, and a port for each field, as [`Access`] describes.
    pub(crate) fn module(&self) -> Module {
        let name = if self.name.is_empty() {
            "link"
        } else {
            self.name
        };
        let m = Module::new(
            format!("{name}_regs"),
            format!("{} An unmapped address gets DECERR.", self.doc),
        )
        .latency(format!(
            "5 clocks from address to response, and up to {} more for a counter",
            SCAN_CLOCKS + 5
        ));
        let bus = m
            .instance("bus", axi_lite_port(self.address_bits))
            .export(&["s_axil_*"]);
        let (word, writing) = (bus.port("word"), bus.port("writing"));
        let decoded = m.delay("decoded", bus.port("start")).reset(0);
        let strobes = m
            .delay(
                "strobes",
                bus.port("write_strobes").gated(bus.port("start") & writing),
            )
            .reset(0);
        let write = Write {
            data: bus.port("write_data"),
            strobes,
        };
        m.unused(concat([write.data, write.strobes]));

        let (mut reads, mut counters, mut counter_hits) = (Vec::new(), Vec::new(), Vec::new());
        for register in &self.registers {
            let (port, hit) = (register.name.to_lowercase(), word.eq(register.offset / 4));
            if let [
                RegisterField {
                    access:
                        Access::Counter {
                            step_bits,
                            max_per_scan,
                        },
                    bits,
                    ..
                },
            ] = register.fields[..]
            {
                counters.push(Counter {
                    port,
                    slot: register.offset / 4 % SCAN_CLOCKS,
                    step_bits,
                    max_per_scan,
                });
                counter_hits.push((register.offset / 4, bits.width));
                continue;
            }
            m.comment(&format!(
                "{:#05x} {}: {}",
                register.offset, register.name, register.doc
            ));
            let selected = m.delay(&format!("{port}_selected"), hit);
            let fields = register.fields.iter().map(|field| {
                (
                    field.bits,
                    self::field(&m, register, field, selected, write),
                )
            });
            reads.push((selected, pack(32, fields.collect::<Vec<_>>())));
        }

        let mut done = decoded;
        if let Some(&(first_word, width)) = counter_hits.first() {
            m.comment("Counters");
            let slot = word.low(bits_for(SCAN_CLOCKS - 1));
            let present = m.constant(
                "COUNTER_SLOTS",
                SCAN_CLOCKS,
                counters
                    .iter()
                    .map(|counter| 1u32 << counter.slot)
                    .sum::<u32>(),
            );
            let selected = m.delay(
                "counter_selected",
                word.above(slot.width()).eq(first_word / SCAN_CLOCKS) & present.window(slot, 1),
            );
            let bank = m.instance("counters", counter_bank(name, &counters, width));
            bank.drive("start", decoded & selected)
                .drive("slot", slot)
                .drive("clear", writing);
            for counter in &counters {
                bank.export(&[&counter.port]);
            }
            done = decoded & !selected | bank.port("done");
            reads.push((selected, bank.port("total").extend(32)));
        }

        m.comment("The answer");
        let mapped = any(reads.iter().map(|&(selected, _)| selected));
        bus.drive("done", m.delay("done", done).reset(0))
            .drive("refused", m.delay("refused", !mapped))
            .drive("read_data", m.delay("read_data", one_hot_mux(reads)));
        m
    }
}

/// Builds one field, and returns what it reads as.
fn field(
    m: &Module,
    register: &Register,
    field: &RegisterField,
    selected: Signal,
    write: Write,
) -> Signal {
    let (name, bits) = (register.field_name(field).to_lowercase(), field.bits);
    let doc = if field.doc.is_empty() {
        &register.doc
    } else {
        &field.doc
    };
    let bytes = bits.low / 8..=(bits.end() - 1) / 8;
    // For each byte that the field touches: whether it is written, and the field's bits in it.
    let parts = bytes.map(|byte| {
        let (low, end) = (bits.low.max(8 * byte), bits.end().min(8 * byte + 8));
        (
            selected & write.strobes.bit(byte),
            write.data.slice(low, end - low),
        )
    });
    let ones_written = || concat(parts.clone().map(|(written, data)| data.gated(written)));
    match field.access {
        Access::ReadOnly => m.old_input(&name, bits.width).doc(doc),
        Access::Constant(value) => lit(bits.width, value),
        Access::ReadWrite(reset) => {
            let (several, mut below) = (parts.clone().count() > 1, 0);
            let pieces = parts.enumerate().map(|(byte, (written, data))| {
                let name = if several {
                    format!("{name}_byte{byte}")
                } else {
                    name.clone()
                };
                below += data.width();
                m.capture(&name, written, data)
                    .reset(lit(bits.width, reset).slice(below - data.width(), data.width()))
            });
            m.old_output(&name, concat(pieces.collect::<Vec<_>>()))
                .doc(doc)
        }
        Access::Pulse => {
            m.old_output(&name, m.delay(&name, ones_written()).reset(0))
                .doc(doc);
            zeros(bits.width)
        }
        Access::Sticky => {
            let pending = m.reg(&name, bits.width).reset(0);
            m.next(
                pending,
                pending & !ones_written() | m.old_input(&name, bits.width).doc(doc),
            );
            m.old_output(&format!("{name}_pending"), pending)
        }
        Access::Counter { .. } => zeros(bits.width),
    }
}
