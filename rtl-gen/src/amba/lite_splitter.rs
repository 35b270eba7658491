//! One AXI4-Lite port for several register files.

use super::channel::handshake_holds;
use super::lite::{AxiLite, LiteAddress};
use crate::rtl::{Block, Module, Signal, Stream, Width, any, concat, one_hot_mux, ports};

/// The 2^`size_bits` bytes from `base`, for a register file with `address_bits` on its port.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub base: u32,
    pub size_bits: Width,
    pub address_bits: Width,
}

ports! {
    struct LiteSplitter(address_bits: Width, regions: &[Region]) {
        /// Register accesses
        input bus as "s_axil": AxiLite = AxiLite::shape(address_bits),
        /// The accesses that are in no region
        output rest as "m_axil_rest": AxiLite = AxiLite::shape(address_bits),
        /// The accesses of one region
        output regions as "m_axil#": Vec<AxiLite> =
            regions.iter().map(|region| AxiLite::shape(region.address_bits)).collect(),
    }
}

pub(crate) fn lite_splitter(
    name: &str,
    address_bits: Width,
    regions: &[Region],
) -> Block<LiteSplitter> {
    let bases: Vec<_> = regions
        .iter()
        .map(|region| format!("{:#x}", region.base))
        .collect();
    let m = Module::new(
        name,
        format!(
            "Routes each AXI4-Lite access by its address, one write and one read at a time. The numbered ports' \
             regions start at {}.",
            bases.join(", ")
        ),
    )
    .latency("1 clock more than the register file");
    let io = m.ports(LiteSplitter::shape(address_bits, regions));
    let (bus, files) = (io.bus, [&[io.rest], &io.regions[..]].concat());

    m.comment("Writes");
    let write = Route::new(&m, "write", regions, bus.aw, bus.b.moves());
    write.pass_address(&m, "aw", bus.aw, files.iter().map(|file| file.aw));
    let data_due = write.due(&m, "w", bus.w.moves());
    for (chosen, file) in write.among(&files) {
        m.join(bus.w.payload, file.w.payload);
        m.assign(file.w.valid, chosen & data_due & bus.w.valid);
        m.assign(file.b.ready, chosen & bus.b.ready);
    }
    m.assign(
        bus.w.ready,
        data_due & write.pick(&files, |file| file.w.ready),
    );
    m.assign(bus.b.valid, write.pick(&files, |file| file.b.valid));
    m.assign(bus.b.resp, write.pick(&files, |file| file.b.resp));

    m.comment("Reads");
    let read = Route::new(&m, "read", regions, bus.ar, bus.r.moves());
    read.pass_address(&m, "ar", bus.ar, files.iter().map(|file| file.ar));
    for (chosen, file) in read.among(&files) {
        m.assign(file.r.ready, chosen & bus.r.ready);
    }
    m.assign(bus.r.valid, read.pick(&files, |file| file.r.valid));
    m.assign(bus.r.data, read.pick(&files, |file| file.r.data));
    m.assign(bus.r.resp, read.pick(&files, |file| file.r.resp));

    prove(&m, bus, &files, write, read);
    m.with(io)
}

/// The write, or the read, that is under way.
#[derive(Clone, Copy)]
struct Route {
    /// Its file, one-hot.
    chosen: Signal,
    starts: Signal,
}

impl Route {
    fn new(
        m: &Module,
        kind: &str,
        regions: &[Region],
        request: Stream<LiteAddress>,
        answered: Signal,
    ) -> Self {
        let holds = |region: &Region| {
            request
                .addr
                .above(region.size_bits)
                .eq(region.base >> region.size_bits)
        };
        let hits = m.wire(&format!("{kind}_region"), concat(regions.iter().map(holds)));
        let chosen = m.reg(&format!("{kind}_chosen"), hits.width() + 1).reset(0);
        let starts = m.wire(&format!("{kind}_starts"), request.valid & !chosen.any());
        m.update(chosen)
            .when(starts, concat([!hits.any(), hits]))
            .when(answered, 0);
        Self { chosen, starts }
    }

    /// Whether `channel` has yet to make its transfer.
    fn due(self, m: &Module, channel: &str, moves: Signal) -> Signal {
        let due = m.reg(&format!("{channel}_due"), 1).reset(0);
        m.update(due).when(self.starts, 1).when(moves, 0);
        due
    }

    fn pass_address(
        self,
        m: &Module,
        channel: &str,
        bus: Stream<LiteAddress>,
        files: impl Iterator<Item = Stream<LiteAddress>>,
    ) {
        let due = self.due(m, channel, bus.ready);
        let taken = self.among(files).map(|(chosen, file)| {
            m.assign(file.addr, bus.addr.low(file.addr.width()));
            m.assign(file.prot, bus.prot);
            m.assign(file.valid, chosen & due);
            chosen & file.ready
        });
        m.assign(bus.ready, due & any(taken));
    }

    fn among<T>(self, files: impl IntoIterator<Item = T>) -> impl Iterator<Item = (Signal, T)> {
        self.chosen.bits().into_iter().zip(files)
    }

    fn pick(self, files: &[AxiLite], field: fn(&AxiLite) -> Signal) -> Signal {
        one_hot_mux(self.among(files.iter().map(field)))
    }
}

fn prove(m: &Module, bus: AxiLite, files: &[AxiLite], write: Route, read: Route) {
    let answers_stand = |name: &str, port: AxiLite| {
        handshake_holds(m, &format!("{name}_b"), port.b)
            & handshake_holds(m, &format!("{name}_r"), port.r)
    };
    for (index, &file) in files.iter().enumerate() {
        let name = format!("file{index}");
        m.require(&format!("{name}_answers_stand"), answers_stand(&name, file));
    }
    m.ensure("answers_stand", answers_stand("bus", bus));
    for (kind, Route { chosen, .. }) in [("write", write), ("read", read)] {
        m.ensure(
            &format!("one_file_has_the_{kind}"),
            (chosen & (chosen - 1)).eq(0),
        );
    }
    m.cover("both_answers_wait", bus.b.valid & bus.r.valid);
}
