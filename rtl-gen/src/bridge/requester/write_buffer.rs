//! From AW and W to requests with their payloads.

use super::Request;
use super::write_intake::{Beat, write_intake};
use super::write_packer::{Packet, write_packer};
use crate::amba::axi4::{Address, PAGE_BITS, WriteData};
use crate::blocks::queue::{SHALLOW, queue};
use crate::bridge::format::{
    self, ADDRESS, FIRST_LANE, FLIT_BITS, HAS_ENABLES, KIND, Kind, LAST_LANE, LEN, MAX_BEATS,
    Operation, SIZE, USER_BITS, USER_OPERATION, USER_WANTS_RESULT, WANTS_RESULT,
};
use crate::bridge::pipe;
use crate::rtl::{Module, OldStream, Signal, Width, concat, mux, old_bundle};

old_bundle! {
    /// What all packets of a burst share.
    struct Burst {
        id: Forward, page: Forward, size: Forward, cache: Forward, prot: Forward, qos: Forward,
    }
}

pub(super) fn write_buffer(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_write_buffer_id{id_width}"),
        "Holds each packet of a write until all its strobes are known, and then offers its header.",
    )
    .latency("5 clocks from a packet's last beat");
    let accepting = m.old_input("accepting", 1);
    let aw: Address = m.old_inputs("aw", Address::of(id_width));
    let user = m.old_input("aw_user", USER_BITS);
    let w: WriteData = m.old_inputs("w", WriteData::SHAPE);
    let request: Request = m.old_outputs("request", Request::of(id_width));
    let enables_out: OldStream = m.old_outputs("enables", OldStream::of(FLIT_BITS));
    let data_out: OldStream = m.old_outputs("data", OldStream::of(FLIT_BITS));

    let intake = m
        .instance("intake", write_intake(id_width))
        .drive("aw_user", user);
    m.join(aw, intake.old_bundle("aw"));
    m.join(w, intake.old_bundle("w"));
    let packer = m.instance("packer", write_packer());
    pipe::<Beat>(&m, "beat", intake, packer);

    let page = aw.addr.above(PAGE_BITS);
    let burst = Burst {
        id: aw.id,
        page,
        size: aw.size,
        cache: aw.cache,
        prot: aw.prot,
        qos: aw.qos,
    };
    let bursts = queue(&m, "bursts", SHALLOW, aw.valid & aw.ready, burst);
    let packets = queue(
        &m,
        "packets",
        SHALLOW,
        packer.port("packet_valid"),
        packer.old_bundle::<Packet>("packet"),
    );
    let enables = queue(
        &m,
        "holes",
        SHALLOW,
        packer.port("enables_valid"),
        packer.port("enables"),
    );
    let data = queue(
        &m,
        "beats",
        4 * MAX_BEATS,
        intake.port("data_valid"),
        intake.port("data"),
    );
    intake.drive("accepting", accepting & bursts.room);
    intake.drive(
        "room",
        m.delay("room", packets.room & enables.room & data.room)
            .reset(0),
    );
    enables.feed(&m, enables_out);
    data.feed(&m, data_out);
    m.old_output("idle", bursts.empty);

    m.comment("A burst is queued before its packets, so it is there whenever one of them is.");
    let (burst, packet) = (bursts.head, packets.head);
    let address = concat([packet.offset, burst.page]);
    m.assign(request.header, header(&m, burst, packet, address));
    m.assign(
        request.extension,
        format::extension(address, burst.cache, burst.prot, burst.qos),
    );
    m.assign(request.id, burst.id);
    m.assign(request.ends_burst, packet.ends_burst);
    m.assign(request.valid, packets.valid);
    m.assign(packets.pop, request.ready);
    m.assign(
        bursts.pop,
        request.ready & packets.valid & packet.ends_burst,
    );
    m
}

fn header(m: &Module, burst: Burst, packet: Packet, address: Signal) -> Signal {
    let operation = packet.user.field(USER_OPERATION);
    let plain = m.wire("plain", operation.eq(Operation::Write.declare(m)));
    let flush = m.wire("flush", operation.eq(Operation::Flush.declare(m)));
    let [write, posted, atomic] =
        [Kind::Write, Kind::Posted, Kind::Atomic].map(|kind| kind.declare(m));
    let bufferable = burst.cache.bit(0);
    let solid = m.wire("solid", plain & !packet.has_holes);
    let access = format::header([
        KIND.is(mux(plain, mux(bufferable, posted, write), atomic)),
        HAS_ENABLES.is(packet.has_holes),
        SIZE.is(burst.size),
        WANTS_RESULT.is(packet.user.field(USER_WANTS_RESULT)),
        LEN.is(packet.len),
        LAST_LANE.is(packet.last_lane.gated(solid)),
        FIRST_LANE.is(mux(solid, packet.first_lane, operation)),
        ADDRESS.is(address.low(ADDRESS.width)),
    ]);
    mux(
        flush,
        format::header([KIND.is(Kind::Flush.declare(m))]),
        access,
    )
}
