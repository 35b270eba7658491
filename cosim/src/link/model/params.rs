//! The configuration, as the models need it.

use rtl_gen::{Arbitration, Config};

use super::MAX_VCS;
use super::geometry::Geometry;

/// The settings that software can change.
#[derive(Clone, Copy)]
pub(crate) struct Controls {
    pub timeout: u64,
    pub fast_retry: bool,
    pub weights: [u32; MAX_VCS],
    pub sleep: bool,
    pub prbs: bool,
    pub errors_to_inject: u32,
    pub id: u16,
    pub required_id: u16,
    pub error_limit: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Params {
    pub geometry: Geometry,
    pub vcs: usize,
    pub replay_flits: usize,
    pub rx_buffer_flits: usize,
    pub policy: Arbitration,
    pub training_timeout: u64,
    /// The clocks in a window of the error monitor, if too many errors hold the link down.
    pub hold_window: Option<u64>,
    /// `clock_timeout`, if there is a user clock.
    pub clock_timeout: Option<u64>,
    /// As they are after a reset.
    pub controls: Controls,
}

impl Params {
    /// With the ID that an end of `config` asks for, and asking for none.
    pub fn partner_of(mut self, config: &Config) -> Self {
        (self.controls.id, self.controls.required_id) = (config.partner_id() as u16, 0);
        self
    }

    pub fn has_user_clock(&self) -> bool {
        self.clock_timeout.is_some()
    }

    pub fn of(config: &Config) -> Self {
        let weights = config.weights();
        Self {
            geometry: Geometry::new(config.lanes() as usize, config.lane_width() as usize),
            vcs: config.vcs() as usize,
            replay_flits: config.replay_flits() as usize,
            rx_buffer_flits: config.rx_buffer_flits() as usize,
            policy: config.arbitration(),
            training_timeout: config.training_timeout().into(),
            hold_window: config.error_hold().then(|| config.error_window().into()),
            clock_timeout: config.user_clock().then(|| config.clock_timeout().into()),
            controls: Controls {
                timeout: config.replay_timeout().into(),
                fast_retry: config.fast_retry(),
                weights: std::array::from_fn(|vc| weights.get(vc).copied().unwrap_or(1)),
                sleep: false,
                prbs: false,
                errors_to_inject: 0,
                id: config.id() as u16,
                required_id: config.partner_id() as u16,
                error_limit: config.error_limit() as usize,
            },
        }
    }
}
