//! One link of the hub: whose each request on the wire is, and each burst on its memory port.

use std::cell::Cell;

use anyhow::{Context, Result, bail};

use super::barrier::Barriers;
use crate::agents::Cycle;
use crate::bench::LinkPins;
use crate::bridge::check::{Attachment, News};
use crate::bridge::model::{Answer, Client, Covered, Doubts, Kind, Message, Movers, Poster};

/// The ID of the movers on a memory port.
const MOVER_ID: u16 = 1;

#[derive(Clone, Copy)]
enum Sender {
    Mover,
    /// With the number of its access on `s_axi`.
    Manager(u64),
    Barrier,
}

impl Sender {
    fn poster(self) -> Option<Poster> {
        match self {
            Self::Mover => Some(Poster::Mover),
            Self::Manager(_) => Some(Poster::Manager),
            Self::Barrier => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Owner {
    sender: Sender,
    covers: Option<Covered>,
}

pub(crate) struct HubLink {
    pub attachment: Attachment<Owner>,
    pub client: Client,
    pub movers: Movers,
    doubts: Doubts,
    barriers: Barriers,
}

impl HubLink {
    pub fn new(attachment: Attachment<Owner>) -> Self {
        Self {
            client: Client::new(attachment.bus),
            movers: Movers::new(MOVER_ID, attachment.bus),
            attachment,
            doubts: Doubts::default(),
            barriers: Barriers::default(),
        }
    }

    pub fn accept_write(&mut self, needs_barrier: bool) {
        self.barriers.accept_write(needs_barrier);
    }

    /// Checks one clock, given what the memory port did in it.
    pub fn clock(&mut self, pins: LinkPins, port: Cycle) -> Result<()> {
        let partners = self.movers.take_their_part(port)?;
        let restarts = self.attachment.clock(pins, &partners)?;
        if restarts {
            // An access that is still in the hub has not reached the link, and outlives the session.
            self.client.end_session(0);
            self.client.posted.doubt();
            self.doubts.end_session();
            self.barriers.end_session();
        }
        if self.attachment.target.is_suspended() {
            self.movers.stop_checking();
        }
        if restarts || self.attachment.session.may_restart_now() {
            self.client.endanger();
            self.movers.stop_checking();
        }
        while let Some(news) = self.attachment.next_news()? {
            match news {
                News::Request(message) => self.request(&message)?,
                News::Response(message) => {
                    if let Some(answer) = self.attachment.session.receive(&message) {
                        self.answer(answer);
                    }
                    self.client.follow(self.attachment.session.agreed());
                }
                News::Notice(message) => bail!("hub: it sends {message}"),
            }
        }
        Ok(())
    }

    fn request(&mut self, message: &Message) -> Result<()> {
        let session = &mut self.attachment.session;
        let request = session
            .interpret(message)
            .with_context(|| format!("hub: malformed {message}"))?;
        let is_barrier = request.kind == Kind::Flush && self.barriers.claims_flush();
        let is_managers = self.client.awaits(message, session) || !self.movers.could_send(&request);
        let poster = if is_managers {
            Poster::Manager
        } else {
            Poster::Mover
        };
        let covers = self.doubts.see_request(request.kind, Some(poster));
        let owner = |sender| Owner { sender, covers };
        if is_barrier {
            return session.send(&request, owner(Sender::Barrier), message);
        }
        let access = Cell::new(None);
        if is_managers {
            self.client.send(message, session, |number| {
                access.set(Some(number));
                owner(Sender::Manager(number))
            })?;
        } else {
            session.send(&request, owner(Sender::Mover), message)?;
        }
        if request.kind != Kind::Read {
            self.barriers.see_write(access.get())?;
        }
        if is_managers {
            Ok(())
        } else {
            self.movers.send(&request)
        }
    }

    fn answer(&mut self, mut answer: Answer<Owner>) {
        let Owner { sender, covers } = answer.owner;
        if let Some(covers) = covers {
            answer.status = self.doubts.report(covers, sender.poster(), answer.status);
        }
        match sender {
            Sender::Manager(access) => self.client.receive(access, &answer),
            Sender::Mover => self.movers.receive(&answer),
            Sender::Barrier => {}
        }
    }
}
