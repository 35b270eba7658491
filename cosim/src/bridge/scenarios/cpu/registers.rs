//! Which of the optional registers exist, and what they hold after a reset.

use anyhow::Result;

use crate::bench::Registers;
use crate::bridge::testbench::Testbench;
use crate::bridge::testbench::registers::PARTNER_FEATURES;
use crate::bridge::testbench::registers::cpu::*;

/// For a pair that is online and has done nothing.
pub(in crate::bridge::scenarios) fn check(bench: &mut Testbench) -> Result<()> {
    let axi = bench.config().axi().clone();
    let (operations, copies, doorbells) = (axi.operations(), axi.copy_engine(), axi.doorbells());
    let events = [
        (operations, OP_DONE),
        (copies, COPY_DONE),
        (doorbells, RING_FAILED),
    ];
    let events: u32 = events
        .iter()
        .map(|&(exists, bit)| bit * u32::from(exists))
        .sum();
    let words =
        |offsets: &[u32], mask: u32| offsets.iter().map(|&it| (it, mask)).collect::<Vec<_>>();
    let pairs = |offsets: &[u32]| {
        offsets
            .iter()
            .flat_map(|&it| [(it, !0), (it + 4, !0)])
            .collect::<Vec<_>>()
    };
    // Each with the bits that keep what is written. Writes to the last of each group would start something.
    let groups = [
        (
            events != 0,
            [words(&[IRQ_STATUS], 0), words(&[IRQ_ENABLE], events)],
            None,
        ),
        (
            operations,
            [
                pairs(&[OP_ADDRESS, OP_OPERAND, OP_EXPECTED]),
                words(&[OP_STATUS, OP_RESULT, OP_RESULT + 4], 0),
            ],
            Some(OP_START),
        ),
        (
            doorbells,
            [
                words(&[DOORBELL_IRQ_ENABLE], !0),
                words(&[DOORBELL_STATUS, DOORBELLS], 0),
            ],
            Some(DOORBELL_RING),
        ),
        (
            copies,
            [
                pairs(&[COPY_LOCAL, COPY_REMOTE]),
                vec![(COPY_LENGTH, !0), (COPY_STATUS, 0)],
            ],
            Some(COPY_START),
        ),
    ];
    for (exists, registers, start) in groups {
        for (offset, mask) in registers.concat() {
            match (exists, mask) {
                (false, _) => bench.expect_unmapped(offset)?,
                (true, 0) => bench.expect(offset, 0)?,
                (true, _) => bench.expect_writable(offset, 0, mask)?,
            }
        }
        match start {
            Some(offset) if exists => bench.write(offset, 0)?,
            Some(offset) => bench.expect_unmapped(offset)?,
            None => {}
        }
    }
    if bench.has_partner_features() {
        bench.expect(
            PARTNER_FEATURES,
            bench.far.check.link.target.capabilities.bits(),
        )
    } else {
        bench.expect_unmapped(PARTNER_FEATURES)
    }
}
