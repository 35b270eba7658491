//! Faults that the user plants on cables, such as `link=gpu0-gpu1,ber=1e-5,at=2us,for=10us`.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::topology::Topology;

/// Above this, hardly a packet gets through; `pull` says so more plainly.
const MAX_BER: f64 = 1e-3;
/// Simulating this long takes minutes, on a large system.
const MAX_TIME_NS: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    BitErrors(f64),
    Pull,
}

/// Something that happens to both directions of some cables, for a span of the workload's time.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fault {
    link: String,
    pub effect: Effect,
    pub span_ns: Range<f64>,
}

impl Fault {
    /// The cables that it names: one, a gang, or `all`.
    pub fn cables(&self, topology: &Topology) -> Result<Vec<usize>> {
        let (pair, member) = self
            .link
            .split_at(self.link.find('.').unwrap_or(self.link.len()));
        let reversed = pair.split('-').rev().collect::<Vec<_>>().join("-") + member;
        let named = |name: &str| {
            let gang = name.split('.').next().unwrap_or(name);
            self.link == "all"
                || [name, gang]
                    .iter()
                    .any(|name| *name == self.link || *name == reversed)
        };
        let names: Vec<_> = topology
            .cables
            .iter()
            .map(|cable| cable.name.as_str())
            .collect();
        let cables: Vec<_> = (0..names.len())
            .filter(|&cable| named(names[cable]))
            .collect();
        ensure!(
            !cables.is_empty(),
            "--fault: no link `{}`; the links are {}",
            self.link,
            names.join(", ")
        );
        Ok(cables)
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).map_err(|error| error.to_string())
    }
}

fn parse(text: &str) -> Result<Fault> {
    let (mut link, mut effects, mut start, mut length) = (None, Vec::new(), 0.0, f64::INFINITY);
    let mut seen = Vec::new();
    for item in text.split(',') {
        let (key, value) = item.split_once('=').unwrap_or((item, ""));
        let key = key.trim().to_ascii_lowercase();
        ensure!(
            !seen.contains(&key),
            "`{key}` is given twice; use one --fault for each"
        );
        match (key.as_str(), value.trim()) {
            ("link", name) => link = Some(name.to_owned()),
            ("pull", "") => effects.push(Effect::Pull),
            ("ber", rate) => {
                let ber = rate
                    .parse()
                    .ok()
                    .filter(|ber| (0.0..=MAX_BER).contains(ber));
                effects.push(Effect::BitErrors(
                    ber.with_context(|| format!("`ber={rate}` must be 0 to {MAX_BER:e}"))?,
                ));
            }
            ("at", time) => start = nanoseconds(time)?,
            ("for", time) => length = nanoseconds(time)?,
            _ => bail!("`{item}` is none of link=NAME, ber=RATE, pull, at=TIME and for=TIME"),
        }
        seen.push(key);
    }
    let [effect] = effects[..] else {
        bail!("a fault needs either `ber=RATE` or `pull`")
    };
    let link = link.context("a fault needs `link=NAME`, such as link=gpu0-gpu1 or link=all")?;
    Ok(Fault {
        link,
        effect,
        span_ns: start..start + length,
    })
}

fn nanoseconds(text: &str) -> Result<f64> {
    let lower = text.to_ascii_lowercase();
    let in_unit = |(unit, scale): (&str, f64)| {
        Some(lower.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    };
    let time = [("ns", 1.0), ("us", 1e3), ("ms", 1e6)]
        .into_iter()
        .find_map(in_unit);
    time.filter(|time| (0.0..=MAX_TIME_NS).contains(time))
        .with_context(|| format!("the time `{text}` must be 0 to 1ms, with a unit: ns, us or ms"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_names_a_cable_a_gang_or_all() {
        let topology = Topology::load("quad-paired").unwrap();
        let cables = |link: &str| {
            parse(&format!("link={link},pull"))
                .unwrap()
                .cables(&topology)
        };
        assert_eq!(cables("gpu0-gpu1").unwrap(), [0, 1]);
        assert_eq!(cables("gpu1-gpu0.1").unwrap(), [1]);
        assert_eq!(cables("gpu2-gpu0").unwrap(), [2]);
        assert_eq!(cables("all").unwrap().len(), 8);
        assert!(
            cables("gpu0-gpu2.1")
                .unwrap_err()
                .to_string()
                .contains("the links are gpu0-gpu1.0,")
        );
    }

    #[test]
    fn faults_parse_or_name_their_mistake() {
        let fault = parse("link=a-b, BER=1e-5, at=2us, for=500 ns").unwrap();
        assert_eq!(
            (fault.effect, fault.span_ns),
            (Effect::BitErrors(1e-5), 2000.0..2500.0)
        );
        let mistakes = [
            ("pull", "needs `link=NAME`"),
            ("link=a-b", "either `ber=RATE` or `pull`"),
            ("link=a-b,pull,ber=0", "either `ber=RATE` or `pull`"),
            ("link=a-b,link=a-c,pull", "given twice"),
            ("link=a-b,ber=nan", "must be 0 to 1e-3"),
            ("link=a-b,pull,at=5", "with a unit"),
            ("link=a-b,pull,for=-1us", "0 to 1ms"),
            ("link=a-b,cut", "`cut` is none of"),
        ];
        for (text, cause) in mistakes {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
