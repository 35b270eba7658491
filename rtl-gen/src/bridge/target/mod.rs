//! The target: the partner's requests become accesses on `m_axi`, and their outcomes become responses.

mod access_check;
mod atomic_unit;
mod read_issuer;
mod request_parser;
mod response_sender;
mod strobe_decoder;
mod write_completer;
mod write_issuer;

pub(super) use access_check::Window;

use super::format::{EXTENSION_BITS, HEADER_BITS, LEN, TAG};
use super::{Flits, pipe, proof};
use crate::amba::axi4::{ADDRESS_BITS, Address, Axi4};
use crate::proof::Proof;
use crate::rtl::{Module, Signal, Width, concat, old_bundle};
use read_issuer::ReadBeat;
use request_parser::Parsed;
use strobe_decoder::WriteBeat;
use write_completer::Reply;

/// Counts reads, with room for more than the queue holds.
const STAMP_BITS: Width = TAG.width + 2;

old_bundle! {
    /// A well-framed request.
    struct Access { header: Forward, extension: Forward, valid: Forward }
}

impl Access {
    const SHAPE: Access<Width> = Access {
        header: HEADER_BITS,
        extension: EXTENSION_BITS,
        valid: 1,
    };
}

old_bundle! {
    /// A checked request. `read` or `write` is high for one clock.
    struct Command {
        address: Forward, len: Forward, size: Forward, burst: Forward, cache: Forward, prot: Forward, qos: Forward,
        tag: Forward, posted: Forward, flush: Forward, atomic: Forward, wants_result: Forward,
        /// The status, if it is an error. A flush ignores it.
        refusal: Forward,
        /// It goes to `m_axi`.
        performed: Forward,
        read: Forward, write: Forward,
    }
}

impl Command {
    const SHAPE: Command<Width> = Command {
        address: ADDRESS_BITS,
        len: LEN.width,
        size: 3,
        burst: 2,
        cache: 4,
        prot: 3,
        qos: 4,
        tag: TAG.width,
        posted: 1,
        flush: 1,
        atomic: 1,
        wants_result: 1,
        refusal: 2,
        performed: 1,
        read: 1,
        write: 1,
    };

    /// What AW or AR needs, for [`drive_address`].
    fn burst_word(self) -> Signal {
        concat([
            self.address,
            self.size,
            self.burst,
            self.cache,
            self.prot,
            self.qos,
            self.len,
        ])
    }
}

/// Drives the payload of AW or AR from a [`Command::burst_word`]. One ID for all keeps the answers in order.
fn drive_address(m: &Module, channel: Address, mut word: Signal) {
    for field in [
        channel.addr,
        channel.size,
        channel.burst,
        channel.cache,
        channel.prot,
        channel.qos,
    ] {
        m.assign(field, word.low(field.width()));
        word = word.above(field.width());
    }
    m.assign(channel.len, word.extend(channel.len.width()));
    m.assign(channel.id, 0);
    m.assign(channel.lock, 0);
}

pub(super) fn target(id_width: Width, windows: usize, atomics: bool) -> Module {
    let m = Module::new(
        format!("axi_target_id{id_width}"),
        "Performs the partner's requests as AXI4 accesses, and answers them.",
    )
    .latency("7 clocks from a read request to AR, and 2 from R to its response");
    let requests: Flits = m.old_inputs("requests", Flits::SHAPE);
    let responses: Flits = m.old_outputs("responses", Flits::SHAPE);
    let axi = Axi4::manager(&m, "m_axi", id_width);

    let parser = m.instance("parser", request_parser::request_parser(atomics));
    m.join(requests, parser.old_bundle("in"));
    let check = m
        .instance("check", access_check::access_check(windows, atomics))
        .export(&["window*", "refused"]);
    pipe::<Access>(&m, "access", parser, check);
    let strobes = m.instance("strobes", strobe_decoder::strobe_decoder(atomics));
    pipe::<Parsed>(&m, "parsed", parser, strobes);

    let writer = m.instance("writer", write_issuer::write_issuer(id_width));
    pipe::<WriteBeat>(&m, "beat", strobes, writer);
    m.join(writer.old_bundle("aw"), axi.aw);
    m.join(writer.old_bundle("w"), axi.w);
    let completer = m.instance("completer", write_completer::write_completer(id_width));
    completer.export(&["serving", "send_ready", "posted_failed"]);
    m.join(axi.b, completer.old_bundle("b"));

    let reader = m.instance("reader", read_issuer::read_issuer(id_width));
    reader.drive_from(
        completer,
        &["writes_pending", "oldest_write_known", "oldest_write_stamp"],
    );
    completer.drive_from(reader, &["stamp"]);
    m.join(reader.old_bundle("ar"), axi.ar);
    m.join(axi.r, reader.old_bundle("r"));
    for part in [writer, completer, reader] {
        pipe::<Command>(&m, "command", check, part);
    }
    parser.drive(
        "room",
        writer.port("room") & completer.port("room") & reader.port("room"),
    );

    let sender = m.instance("sender", response_sender::response_sender(atomics));
    pipe::<ReadBeat>(&m, "beat", reader, sender);
    pipe::<Reply>(&m, "reply", completer, sender);
    m.join(sender.old_bundle("out"), responses);

    let [written, answered] =
        ["atomic_written", "atomic_answered"].map(|name| completer.port(name));
    let mut busy = completer.port("writes_pending") | !reader.port("idle");
    let atomic_request = m.old_output_port("atomic_request", 1);
    let atomic_grant = m.old_input("atomic_grant", 1);
    if atomics {
        let unit = m.instance("unit", atomic_unit::atomic_unit());
        unit.drive("arrived", parser.port("atomic_arrived"))
            .drive("grant", atomic_grant)
            .drive("written", written)
            .drive("answered", answered);
        let answering = sender.port("holds_beat") | completer.port("reply_valid");
        unit.drive("drained", m.delay("drained", !busy & !answering));
        busy = busy | unit.port("busy");
        unit.drive("header", parser.port("access_header"))
            .drive("operands", parser.port("parsed_flit"));
        unit.drive_from(sender, &["loaded", "loaded_data", "loaded_status"]);
        sender.drive_from(unit, &["result"]);
        parser.drive("atomic_over", answered);
        for (part, ports) in [
            (check, ["loads", "stores", "status"]),
            (strobes, ["stores", "value", "changes"]),
        ] {
            for port in ports {
                part.drive(&format!("atomic_{port}"), unit.port(port));
            }
        }
        m.assign(atomic_request, unit.port("request"));
    } else {
        m.unused(concat([written, answered, atomic_grant]));
        m.assign(atomic_request, 0);
    }

    m.comment("The framing verdict is two clocks ahead of the check's, so that those of two requests could coincide.");
    let broken = m.delay("broken", parser.port("malformed")).reset(0);
    m.old_output(
        "malformed",
        m.delay("broken_late", broken).reset(0) | check.port("malformed"),
    );
    m.old_output("idle", m.delay("idle", !busy & !requests.tvalid).reset(0));
    m
}

pub(super) fn proofs(id_width: Width) -> [Proof; 3] {
    [
        proof("axi_ar", move || read_issuer::read_issuer(id_width)),
        proof("axi_aw_w", move || write_issuer::write_issuer(id_width)),
        proof("axi_responses", || response_sender::response_sender(true)),
    ]
}
