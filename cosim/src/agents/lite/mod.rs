//! An AXI4-Lite manager that works while the caller clocks the model.

pub(crate) mod awkward;

use std::collections::VecDeque;

use anyhow::Result;

use crate::sim::{Model, Port};

/// The answer to one access. A write's `data` is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Response {
    pub data: u32,
    pub resp: u8,
}

/// One of AXI's five channels. `payload` is the address, the write data or the response code.
#[derive(Clone, Copy)]
struct Channel {
    valid: Port,
    ready: Port,
    payload: Port,
}

/// An access, as the payloads that the subordinate has yet to take from AW, W and AR.
type Access = [Option<u32>; 3];

/// Makes the queued accesses one at a time, in order.
pub(crate) struct AxiLite {
    requests: [Channel; 3],
    write_response: Channel,
    read_response: Channel,
    strobes: Port,
    read_data: Port,
    accesses: VecDeque<Access>,
    responses: VecDeque<Response>,
}

impl AxiLite {
    /// Attaches to the ports whose names start with `prefix` and an underscore.
    pub fn new(model: &Model, prefix: &str) -> Result<Self> {
        let port = |name: &str| model.port(&format!("{prefix}_{name}"));
        let channel = |name: &str, payload: &str| -> Result<Channel> {
            let port = |signal: &str| port(&format!("{name}{signal}"));
            Ok(Channel {
                valid: port("valid")?,
                ready: port("ready")?,
                payload: port(payload)?,
            })
        };
        Ok(Self {
            requests: [
                channel("aw", "addr")?,
                channel("w", "data")?,
                channel("ar", "addr")?,
            ],
            write_response: channel("b", "resp")?,
            read_response: channel("r", "resp")?,
            strobes: port("wstrb")?,
            read_data: port("rdata")?,
            accesses: VecDeque::new(),
            responses: VecDeque::new(),
        })
    }

    pub fn read(&mut self, address: u32) {
        self.accesses.push_back([None, None, Some(address)]);
    }

    pub fn write(&mut self, address: u32, data: u32) {
        self.accesses.push_back([Some(address), Some(data), None]);
    }

    /// The oldest answer not yet taken.
    pub fn response(&mut self) -> Option<Response> {
        self.responses.pop_front()
    }

    /// Whether every access has been answered.
    pub fn is_idle(&self) -> bool {
        self.accesses.is_empty()
    }

    /// Call this before every tick of the port's clock.
    #[inline]
    pub fn drive(&mut self, model: &mut Model) {
        let Some(access) = self.accesses.front_mut() else {
            return;
        };
        for (channel, payload) in self.requests.iter().zip(&*access) {
            model.set(channel.valid, payload.is_some());
            model.set(channel.payload, payload.unwrap_or(0));
        }
        // Taking the answer only once all is sent leaves every valid low when the queue empties.
        let sent = access.iter().all(Option::is_none);
        model.set(self.strobes, u8::MAX);
        model.set(self.write_response.ready, sent);
        model.set(self.read_response.ready, sent);
        model.settle();

        for (channel, payload) in self.requests.iter().zip(access) {
            payload.take_if(|_| model.bit(channel.ready));
        }
        let read_data = model.get(self.read_data) as u32;
        let answers = [(self.write_response, 0), (self.read_response, read_data)];
        let answer = answers
            .into_iter()
            .find(|(channel, _)| sent && model.bit(channel.valid));
        if let Some((channel, data)) = answer {
            self.responses.push_back(Response {
                data,
                resp: model.get(channel.payload) as u8,
            });
            self.accesses.pop_front();
        }
    }
}
