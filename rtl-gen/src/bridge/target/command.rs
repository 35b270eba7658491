//! A request once it has been checked.

use crate::amba::axi4::{ADDRESS_BITS, Address, LEN_BITS, RESP_BITS};
use crate::bridge::format::{BURST, CACHE, LEN, PROT, QOS, SIZE, TAG};
use crate::rtl::{Width, bundle, zeros};

bundle! {
    struct Command {
        burst as "": Burst = Burst::shape(),
        handling as "": Handling = Handling::shape(),
        /// A pulse: it is a read
        read = 1,
        /// A pulse: it is a write or a flush
        write = 1,
    }
}

bundle! {
    struct Burst {
        /// AxADDR
        address = ADDRESS_BITS,
        /// AxSIZE
        size = SIZE.width,
        /// AxBURST
        burst = BURST.width,
        /// AxCACHE
        cache = CACHE.width,
        /// AxPROT
        prot = PROT.width,
        /// AxQOS
        qos = QOS.width,
        /// AxLEN
        len = LEN.width,
    }
}

impl Burst {
    /// For AW or AR. One ID for all keeps the answers in order.
    pub(super) fn on_axi(self, id_width: Width) -> Address {
        Address {
            id: zeros(id_width),
            addr: self.address,
            len: self.len.extend(LEN_BITS),
            size: self.size,
            burst: self.burst,
            lock: zeros(1),
            cache: self.cache,
            prot: self.prot,
            qos: self.qos,
        }
    }
}

bundle! {
    struct Handling {
        /// The tag for its response
        tag = TAG.width,
        /// Its status, if the upper bit says that it is an error. A flush ignores it
        refusal = RESP_BITS,
        /// It goes to `m_axi`
        performed = 1,
        /// It is answered only if it fails
        posted = 1,
        /// It is a flush
        flush = 1,
        /// It is the read or the write of an atomic
        atomic = 1,
        /// Its response has the old value
        wants_result = 1,
    }
}
