//! The bundles in which flits pass from layer to layer. Each layer's own folder has the bundle in which it
//! meets the link's control.

use super::format::{FLIT_BITS, beside, header};
use crate::Config;
use crate::rtl::{Module, Signal, Stream, Width, bundle, zeros};

/// Clocks from a flit's arrival on a narrow link until it is judged.
pub(super) const VERDICT_LAG: u32 = 2;

/// What the layers move in a clock: a *row* of flits on the wire's side, and a *beat* of as many on the user's.
/// With one flit, a header is a beat of its own. With more the path is *wide*, and it goes beside the first beat.
#[derive(Clone, Copy)]
pub(crate) struct DataPath {
    pub flits: u32,
    /// A flit lasts for eight clocks, and the design is to be small: buffers are in folded RAMs.
    pub is_compact: bool,
}

impl DataPath {
    pub(crate) const ONE_FLIT: Self = Self::of_flits(1);

    pub(super) const WIDE: [Self; 2] = [Self::of_flits(2), Self::of_flits(4)];

    pub(crate) const fn of_flits(flits: u32) -> Self {
        let is_compact = false;
        Self { flits, is_compact }
    }

    pub(crate) fn of(config: &Config) -> Self {
        Self {
            flits: config.row_flits(),
            is_compact: config.compact(),
        }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.flits > 1
    }

    pub(crate) fn bits(self) -> Width {
        self.flits * FLIT_BITS
    }

    /// For news that can wait. A wide link is spread over the chip, so there the way from one part to another gets a clock.
    pub(super) fn sent_afar(self, m: &Module, name: &str, news: Signal) -> Signal {
        match self.is_wide() {
            true => m.delay(&format!("late_{name}"), news).reset(0),
            false => news,
        }
    }

    /// The name of the proof about `subject` at this width.
    pub(super) fn proof_name(self, subject: &str) -> String {
        match self.is_wide() {
            true => format!("wide{}_{subject}", self.bits()),
            false => subject.into(),
        }
    }

    /// The transmit pipeline never stalls: the PHY asks for each flit ahead of time, with a `tick`.
    /// These are the clocks from there until the virtual channels present it.
    pub(super) fn fresh_lead(self) -> u32 {
        3 + u32::from(self.is_wide())
    }

    /// Clocks from a tick until the data link layer presents its row.
    pub(super) fn row_lead(self) -> u32 {
        self.fresh_lead() + 2 + u32::from(self.is_wide())
    }

    /// The shape of a stream into a virtual channel.
    pub(crate) fn sending(self) -> Flits {
        Stream::of(Flit::shape(self, header::USER.width))
    }

    /// The shape of a stream out of one.
    pub(crate) fn receiving(self) -> Flits {
        Stream::of(Flit::shape(self, beside::FIRST_SINCE_RESTART.end()))
    }
}

bundle! {
    struct Flit(path: DataPath, user_bits: Width) {
        /// A packet's flits, the first lowest. Without `tuser`, the first is its header
        data = path.bits(),
        /// Whole flits, from the low end. Only a last beat may be short
        keep: Option<Signal> = path.is_wide().then(|| zeros(path.bits() / 8)),
        /// It ends the packet
        last = 1,
        /// With the first beat: the header's 72 user bits. On receipt, 76:72 are the payload's flits and 77 marks the first since a restart
        user: Option<Signal> = path.is_wide().then(|| zeros(user_bits)),
    }
}

/// Packets, a beat at a time.
pub(crate) type Flits = Stream<Flit>;

bundle! {
    /// From the virtual channels to the data link layer.
    struct Fresh(path: DataPath) {
        /// Asks for a flit
        <- tick = 1,
        /// With `tick`: a packet may start
        <- may_start = 1,
        beat as "": Sequenced = Sequenced::shape(path),
        /// There is a beat
        valid = 1,
        /// The next row has the end of its packet, and no header
        spills: Option<Signal> = path.is_wide().then(|| zeros(1)),
    }
}

bundle! {
    /// A beat on its way out, or zeros.
    struct Sequenced(path: DataPath) {
        /// A header, whose `hunting`, `ack` and `crc` are zero, or on a narrow link a payload flit
        flit = FLIT_BITS,
        /// More beats of its packet follow it
        continues = 1,
        wide as "": Option<WideBeat> = path.is_wide().then(|| WideBeat::shape(path)),
    }
}

bundle! {
    struct WideBeat(path: DataPath) {
        /// Payload, with zeros after its end
        payload = path.bits(),
        /// It is its packet's last, and has no room to spare
        fills = 1,
    }
}

bundle! {
    /// The payload beside a wide link's header.
    struct Payload(path: DataPath) {
        /// A beat of payload, with zeros after its end
        data = path.bits(),
        /// Its flits that are payload
        kept = path.flits,
    }
}

bundle! {
    /// From the data link layer to the PHY.
    struct Outgoing(path: DataPath, diagnostics: bool) {
        /// Asks for a flit
        <- tick = 1,
        /// With `tick`: the flit will be sent
        <- live = 1,
        /// The row of flits, until the next. Zero if its tick was not live
        flit = path.bits(),
        /// A pulse with each live flit, for the loopback
        valid: Option<Signal> = diagnostics.then(|| zeros(1)),
    }
}

bundle! {
    /// From the PHY to the data link layer.
    struct Incoming(path: DataPath) {
        /// A flit arrives
        valid = 1,
        /// The row of flits, descrambled but not yet checked
        flit = path.bits(),
    }
}

bundle! {
    /// From the data link layer to the receive buffers. A narrow link's flits come `VERDICT_LAG` clocks ahead of
    /// their verdicts, so they are in the RAMs by then. The flags that steer have a bit for each VC, or one for all.
    struct Delivery(path: DataPath, vcs: u32) {
        /// A header as a narrow link's sink sees it, or there a payload flit
        beat = FLIT_BITS,
        /// On a wide link
        payload: Option<Payload> = path.is_wide().then(|| Payload::shape(path)),
        /// It ends its packet
        last = 1,
        /// It starts its packet
        is_header = 1,
        /// Store it, hidden from the sink
        write = vcs,
        /// The flit that is judged is no garbage
        trusted: Option<Signal> = (!path.is_wide()).then(|| zeros(1)),
        /// Show all that was written before the flit that is judged
        commit_earlier = if path.is_wide() { vcs } else { 1 },
        /// Show that flit too
        commit_this = if path.is_wide() { vcs } else { 1 },
        /// Drop all that has not committed
        forget = 1,
    }
}

bundle! {
    /// The credits in one header, on their way out or in.
    struct Credits {
        /// There are credits
        valid = 1,
        /// The VC that they are for
        vc = header::CREDIT_VC.width,
        /// How many flits they allow
        count = header::CREDITS.width,
    }
}

bundle! {
    /// How the data link layer fares.
    struct Progress {
        /// A pulse: the partner has acknowledged more
        ack_advanced = 1,
        /// No flit is outstanding
        all_acked = 1,
        /// A pulse: the replay timer has run out
        replay_timed_out = 1,
        /// The receiver has no framing
        hunting = 1,
        /// The partner's last header said the same, or none has come since training
        partner_hunts = 1,
        /// A pulse: an idle has verified
        idle_arrived = 1,
        /// A pulse: a packet or credit packet has committed
        committed = 1,
    }
}
