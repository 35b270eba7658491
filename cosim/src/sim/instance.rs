//! One instance of the C++ model, behind a safe interface.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use cxx::{UniquePtr, let_cxx_string};

use super::bridge::Instance;
use super::design::Design;
use super::model::Start;

/// What the registers and RAMs hold at power-up.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    Zeros,
    Ones,
    Random(u64),
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Zeros => "all zeros",
            Self::Ones => "all ones",
            Self::Random(_) => "other random contents",
        })
    }
}

pub(super) struct Running {
    instance: UniquePtr<Instance>,
    port_words: usize,
}

impl Running {
    /// Powers up, with the inputs in `ports`, and fills in the outputs.
    pub fn start(
        design: &Design,
        plusargs: &[String],
        start: &Start,
        contents: Contents,
        ports: &mut [u128],
    ) -> Result<Self> {
        // Seeding one Verilator context restarts the random stream of every thread.
        static SEEDING: Mutex<()> = Mutex::new(());

        // SAFETY: the function returns a new `nvl::Instance`, which nothing else owns.
        let mut instance: UniquePtr<Instance> =
            unsafe { UniquePtr::from_raw((design.new_instance)().cast()) };
        for argument in plusargs {
            let_cxx_string!(argument = argument);
            instance.pin_mut().add_plusarg(&argument);
        }
        let [wave, coverage] =
            [&start.wave, &start.coverage].map(|path| path.clone().unwrap_or_default());
        let_cxx_string!(wave = wave.as_os_str().as_encoded_bytes());
        let_cxx_string!(coverage = coverage.as_os_str().as_encoded_bytes());
        // Verilator takes a seed of zero to mean one that cannot be repeated.
        let positive = |seed| (seed % i32::MAX as u64) as i32 + 1;
        let contents = match contents {
            Contents::Zeros => 0,
            Contents::Ones => -1,
            Contents::Random(seed) => positive(seed),
        };

        let _alone = SEEDING.lock().unwrap_or_else(PoisonError::into_inner);
        let seed = positive(start.seed);
        instance.pin_mut().start(contents, seed, &wave, &coverage)?;
        let mut running = Self {
            instance,
            port_words: design.layout.ports.iter().map(|port| port.words()).sum(),
        };
        running.eval(ports, 0)?;
        Ok(running)
    }

    #[inline]
    pub fn eval(&mut self, ports: &mut [u128], picoseconds: u64) -> Result<(), cxx::Exception> {
        assert_eq!(ports.len(), self.port_words);
        let ports = ports.as_mut_ptr().cast();
        // SAFETY: the instance has started, and `ports` has the size of its `struct nvl_ports`.
        unsafe { self.instance.pin_mut().eval(ports, picoseconds) }
    }
}
