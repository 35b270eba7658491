//! Gangs: sets of links, one bit each, that act as one.

use crate::amba::axi4::PAGE_NUMBER_BITS;
use crate::rtl::{
    Block, Module, Signal, Width, concat, lit, mux, named, one_hot_mux, ones, ports, zeros,
};

const MAX_MEMBERS: u32 = 4;
const COUNT_BITS: Width = 3;
/// What four levels of the tree leave of a page number.
const DIGITS_IN_REGISTER: Width = PAGE_NUMBER_BITS.div_ceil(16);

fn count(links: Signal) -> Signal {
    links
        .bits()
        .into_iter()
        .fold(zeros(COUNT_BITS), Signal::plus)
}

/// Their number as one bit, which needs no adder.
fn tally(links: Signal) -> Signal {
    links.bits().into_iter().fold(ones(1), |so_far, link| {
        mux(link, concat([zeros(1), so_far]), concat([so_far, zeros(1)]))
    })
}

/// `links` without those after the fourth.
pub(super) fn first_members(links: Signal) -> Signal {
    let surplus = |link| {
        if link < MAX_MEMBERS {
            lit(1, 0)
        } else {
            count(links.low(link)).ge(named("MAX_MEMBERS", MAX_MEMBERS))
        }
    };
    links & !concat((0..links.width()).map(surplus))
}

/// The member of `gang` that carries `page`, as one bit and a clock later.
pub(super) fn carrier(m: &Module, name: &str, page: Signal, gang: Signal) -> Signal {
    let spreader = m.instance(name, spreader(gang.width()));
    m.assign(spreader.page, page);
    m.assign(spreader.gang, gang);
    spreader.link
}

ports! {
    struct Spreader(links: Width) {
        /// A page of far memory
        input page = PAGE_NUMBER_BITS,
        /// The links that lead to it
        input gang = links,
        /// The one that carries it
        output link = links,
    }
}

fn spreader(links: Width) -> Block<Spreader> {
    let m = Module::new(
        "hub_spreader",
        "Picks the member of a gang that carries a page. Every bit of the page number has a say, so that \
         any power-of-two stride uses all members alike. Two members go by the number's parity, three by its \
         remainder, and four by the XOR of its two-bit digits.",
    )
    .latency("1 clock")
    .duty("Set at most four bits of `gang`.");
    let io = m.ports(Spreader::shape(links));
    let Spreader { page, link, .. } = io;
    let gang = m.delay("gang", io.gang).reset(0);
    m.unused(page);

    let size = m.wire("size", tally(gang));
    m.unused(size);
    let choice = |members| {
        let member = match members {
            1 => zeros(1),
            2 => m.delay("parity", page.parity()),
            3 => modulo_3(&m, page),
            _ => m.delay("digits", xor_of_digits(page)),
        };
        let one_hot = concat((0..members).map(|it| member.eq(it)));
        (size.bit(members), one_hot.extend(links))
    };
    let member = m.wire(
        "member",
        one_hot_mux((1..=links.min(MAX_MEMBERS)).map(choice)),
    );
    let at_member = (0..links).map(|link| (tally(gang.low(link)) & member.low(link + 1)).any());
    m.assign(link, gang & concat(at_member));

    m.require("has_four_members_at_most", count(gang).le(MAX_MEMBERS));
    m.ensure(
        "picks_one_member",
        count(link).eq(gang.any().extend(COUNT_BITS)),
    );
    m.with(io)
}

/// The bits of `page` whose positions are even (0) or odd (1).
fn alternate_bits(page: Signal, odd: u32) -> Signal {
    page & (0x5555_5555_5555_5555u64 >> (64 - page.width())) << odd
}

fn xor_of_digits(page: Signal) -> Signal {
    concat([0, 1].map(|odd| alternate_bits(page, odd).parity()))
}

/// Even bits weigh 1 modulo 3 and odd bits 2. The weights are added as a tree of one-hot digits, a whole
/// level at a time, which needs no carry chain and simulates in a few word operations. It takes a clock.
fn modulo_3(m: &Module, page: Signal) -> Signal {
    let [mut ones, mut twos] = [0, 1].map(|odd| alternate_bits(page, odd));
    while ones.width() > 1 {
        let half = ones.width().div_ceil(2);
        let [(a1, b1), (a2, b2)] =
            [ones, twos].map(|digits| (digits.low(half), digits.above(half).extend(half)));
        let differ = m.wire(&format!("differ_of_{half}"), (a1 | b2) ^ (a2 | b1));
        ones = m.wire(&format!("ones_of_{half}"), (a2 | b2) ^ differ);
        twos = m.wire(&format!("twos_of_{half}"), (a1 | b1) ^ differ);
        if half == DIGITS_IN_REGISTER {
            [ones, twos] = [("ones", ones), ("twos", twos)].map(|(name, it)| m.delay(name, it));
        }
    }
    concat([ones, twos])
}
