//! From AW and W to requests with their payloads.

use super::request_sender::Payload;
use super::write_intake::{keep_user, write_intake};
use super::write_packer::{Packet, write_packer};
use super::{Request, Source};
use crate::amba::axi4::{Address, BUFFERABLE, MODIFIABLE, PAGE_BITS, PAGE_NUMBER_BITS, WriteData};
use crate::blocks::folded::has_rested;
use crate::blocks::queue::{
    Queue, SHALLOW, folded_queue, metered, open_queue, queue, unhurried_queue,
};
use crate::bridge::format::{
    self, ADDRESS, BURST, CACHE, FIRST_LANE, HAS_ENABLES, KIND, LAST_LANE, LEN, MAX_BEATS, PROT,
    QOS, SIZE, USER_BITS, USER_OPERATION, USER_WANTS_RESULT, WANTS_RESULT, kind, operation,
};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, Stream, Width, Word, bundle, concat, lit, mux, ports};

ports! {
    struct WriteBuffer(id_width: Width, path: DataPath) {
        /// The partner takes whole bursts
        input whole_bursts = 1,
        /// Write bursts
        input aw: Stream<Address> = Stream::of(Address::shape(id_width)),
        /// With AW: makes it a flush or an atomic
        input aw_user = USER_BITS,
        /// Their beats
        input w: Stream<WriteData> = Stream::of(WriteData::shape(path.bits())),
        /// Their requests
        output source as "": Source = Source::shape(id_width),
        /// What follows the requests' headers
        output payload as "": Payload = Payload::shape(path),
    }
}

bundle! {
    /// What all packets of a burst share.
    struct Burst(id_width: Width) {
        /// AWID
        id = id_width,
        /// AWADDR without the offset in the page
        page = PAGE_NUMBER_BITS,
        /// AWSIZE
        size = SIZE.width,
        /// The burst type of its requests, in their code
        burst = BURST.width,
        /// AWCACHE
        cache = CACHE.width,
        /// AWPROT
        prot = PROT.width,
        /// AWQOS
        qos = QOS.width,
        /// AWUSER
        user = USER_BITS,
    }
}

pub(super) fn write_buffer(id_width: Width, path: DataPath) -> Block<WriteBuffer> {
    let m = Module::new(
        format!("axi_write_buffer_id{id_width}"),
        "Holds each packet of a write until all its strobes are known, and then offers its header. So a manager \
         that pauses within a burst never holds up the link.",
    )
    .latency("2 clocks from a packet's last beat, or 3 on a wide link");
    let io = m.ports(WriteBuffer::shape(id_width, path));
    let (aw, request) = (io.aw, io.source.request);

    m.comment("AXI forbids cutting a non-modifiable burst of up to 16 beats.");
    let is_short = aw.len.above(LEN.width).eq(0);
    let whole = m.wire(
        "whole",
        io.whole_bursts & !aw.cache.field(MODIFIABLE) & is_short,
    );
    let intake = m.instance("intake", write_intake(id_width, path));
    m.join(aw, intake.aw);
    m.assign(intake.aw_user, io.aw_user);
    m.assign(intake.aw_whole, whole);
    m.join(io.w, intake.w);
    let packer = m.instance("packer", write_packer(path));
    m.join(intake.beat, packer.beat);

    m.comment("Bursts, packets, BE flits and data flits each wait in a queue.");
    let late = |name: &str, value| m.capture(name, aw.valid, value);
    let burst = Burst {
        id: late("id", aw.id),
        page: late("page", aw.addr.above(PAGE_BITS)),
        size: late("size", aw.size),
        burst: late("burst", format::recode_write_burst(aw.burst).gated(whole)),
        cache: late("cache", aw.cache),
        prot: late("prot", aw.prot),
        qos: late("qos", aw.qos),
        user: keep_user(&m, io.aw_user, aw.valid),
    };
    let began = m.delay("began", aw.moves()).reset(0);
    let [enables, data] = [packer.enables, intake.data].map(|data| Word { data });
    let bursts = unhurried_queue(&m, "bursts", SHALLOW, began, burst);
    let packets = open_queue(
        &m,
        "packets",
        [packer.packet_valid, packer.closed],
        packer.packet,
    );
    let enables = queue(&m, "holes", SHALLOW, packer.enables_valid, enables);
    let data = queue_beats(&m, path, io.w, intake.data_valid, data);
    let room = packets.room & enables.room & data.room;
    m.assign(intake.accepting, io.source.accepting & bursts.room);
    m.assign(intake.room, m.delay("room", room).reset(0));
    m.join(enables.head, io.payload.enables);
    m.join(data.head, io.payload.data);
    m.assign(io.source.idle, !began & bursts.empty);

    m.comment("A burst is queued before its packets, so it is there whenever one of them is.");
    let (burst, packet) = (bursts.head, packets.head);
    m.join(
        packet.carrying(request_for(&m, burst.payload, packet.payload)),
        request,
    );
    m.assign(burst.ready, request.moves() & packet.ends_burst);
    m.with(io)
}

/// `room` is for a register that lets `w` move.
fn queue_beats(
    m: &Module,
    path: DataPath,
    w: Stream<WriteData>,
    push: Signal,
    data: Word,
) -> Queue<Word> {
    let depth = 4 * MAX_BEATS;
    if !path.is_compact {
        return queue(m, "beats", depth, push, data);
    }
    let head = folded_queue(m, "beats", depth, push, data);
    let beats = metered(m, "beats", depth, push, head);
    let room = beats.room & has_rested(m, "recent_beats", w.moves());
    Queue { room, ..beats }
}

fn request_for(m: &Module, burst: Burst, packet: Packet) -> Request {
    let address = concat([packet.offset, burst.page]);
    Request {
        header: header(m, burst, packet, address),
        extension: format::extension(address, burst.cache, burst.prot, burst.qos),
        owner: super::Owner {
            id: burst.id,
            ends_burst: packet.ends_burst,
        },
    }
}

fn header(m: &Module, burst: Burst, packet: Packet, address: Signal) -> Signal {
    let code = burst.user.field(USER_OPERATION);
    let plain = m.wire("plain", code.eq(operation::WRITE));
    let flush = m.wire("flush", code.eq(operation::FLUSH));
    let solid = m.wire("solid", plain & !packet.has_holes);
    let write = mux(
        burst.cache.field(BUFFERABLE),
        lit(KIND.width, kind::POSTED),
        kind::WRITE,
    );
    let access = format::header([
        KIND.is(mux(plain, write, kind::ATOMIC)),
        HAS_ENABLES.is(packet.has_holes),
        SIZE.is(burst.size),
        BURST.is(burst.burst.gated(plain)),
        WANTS_RESULT.is(burst.user.field(USER_WANTS_RESULT)),
        LEN.is(packet.len),
        LAST_LANE.is(packet.last_lane.gated(solid)),
        FIRST_LANE.is(mux(solid, packet.first_lane, code)),
        ADDRESS.is(address.low(ADDRESS.width)),
    ]);
    mux(flush, format::header([KIND.is(kind::FLUSH)]), access)
}
