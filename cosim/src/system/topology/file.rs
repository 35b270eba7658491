//! Reads a topology file. Every error names the line and column that cause it.

use std::ops::Range;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use toml::Spanned;

use super::{Cable, End, MAX_NODES, Topology};

const DEFAULT_HUB_LINKS: usize = 4;
const MAX_HUB_LINKS: usize = 6;
const MAX_GANG: usize = 4;
const MAX_NAME_LENGTH: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    description: String,
    gpus: Spanned<Vec<Spanned<String>>>,
    #[serde(default)]
    cpus: Vec<Spanned<String>>,
    #[serde(default)]
    cpu_bus: bool,
    hub_links: Option<Spanned<i64>>,
    links: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    between: Spanned<Vec<Spanned<String>>>,
    count: Option<Spanned<i64>>,
}

/// What is wrong, and at which bytes of the file.
struct Mistake(Range<usize>, String);

fn refuse<T, U>(place: &Spanned<T>, message: String) -> Result<U, Mistake> {
    Err(Mistake(place.span(), message))
}

/// Parses and checks `text`; `origin` names it in errors.
pub(super) fn parse(origin: &str, text: &str) -> Result<Topology> {
    let text = text.trim_start_matches('\u{feff}');
    let file = toml::from_str(text)
        .map_err(|error| Mistake(error.span().unwrap_or(0..0), error.message().to_owned()));
    file.and_then(check).map_err(|Mistake(span, message)| {
        let before = text.get(..span.start).unwrap_or(text);
        let line = before.matches('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count();
        let quote = text.lines().nth(line).unwrap_or_default().trim();
        anyhow!(
            "{origin}:{}:{}: {message}\n    {quote:.120}",
            line + 1,
            column + 1
        )
    })
}

fn check(file: File) -> Result<Topology, Mistake> {
    let gpus = file.gpus.get_ref();
    if gpus.is_empty() || gpus.len() + file.cpus.len() < 2 {
        return refuse(
            &file.gpus,
            "a system needs a GPU and at least one more node".into(),
        );
    }
    let mut topology = Topology {
        description: file.description.replace(char::is_control, " "),
        nodes: Vec::new(),
        gpus: gpus.len(),
        hub_links: count("hub_links", file.hub_links.as_ref(), MAX_HUB_LINKS)?
            .unwrap_or(DEFAULT_HUB_LINKS),
        cpu_bus: file.cpu_bus,
        cables: Vec::new(),
    };
    let names = || gpus.iter().chain(&file.cpus);
    for name in names() {
        add_node(&mut topology, name)?;
    }
    for link in &file.links {
        add_gang(&mut topology, link)?;
    }
    // Blame the nodes outside the largest connected part, which may not hold the first node.
    let parts = (0..topology.nodes.len())
        .rev()
        .map(|node| (node, topology.hops_to(node, |_, _| true)));
    if let Some((hub, hops)) = parts.max_by_key(|(_, hops)| hops.iter().flatten().count())
        && let Some((name, _)) = names().zip(hops).find(|(_, hops)| hops.is_none())
    {
        let from = &topology.nodes[hub];
        return refuse(
            name,
            format!("`{name}` is unreachable: no links lead to it from `{from}`"),
        );
    }
    Ok(topology)
}

fn count(key: &str, value: Option<&Spanned<i64>>, most: usize) -> Result<Option<usize>, Mistake> {
    let Some(value) = value else { return Ok(None) };
    match usize::try_from(*value.get_ref()) {
        Ok(count) if (1..=most).contains(&count) => Ok(Some(count)),
        _ => refuse(
            value,
            format!("`{key}` is {value}, but must be 1 to {most}"),
        ),
    }
}

fn add_node(topology: &mut Topology, name: &Spanned<String>) -> Result<(), Mistake> {
    let text = name.get_ref();
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !plain || !(1..=MAX_NAME_LENGTH).contains(&text.len()) {
        let rule = format!("1 to {MAX_NAME_LENGTH} letters, digits and underscores");
        return refuse(name, format!("the name {text:?} must be {rule}"));
    }
    if topology.nodes.contains(text) {
        return refuse(name, format!("there are two nodes named `{text}`"));
    }
    if topology.nodes.len() == MAX_NODES {
        return refuse(
            name,
            format!("`{text}` is over the limit of {MAX_NODES} nodes"),
        );
    }
    topology.nodes.push(text.clone());
    Ok(())
}

fn find_node(topology: &Topology, name: &Spanned<String>) -> Result<usize, Mistake> {
    match topology
        .nodes
        .iter()
        .position(|node| node == name.get_ref())
    {
        Some(node) => Ok(node),
        None => {
            let known = topology.nodes.join(", ");
            refuse(
                name,
                format!("unknown node {:?}; the nodes are {known}", name.get_ref()),
            )
        }
    }
}

fn add_gang(topology: &mut Topology, link: &Link) -> Result<(), Mistake> {
    let [a, b] = link.between.get_ref().as_slice() else {
        return refuse(
            &link.between,
            "`between` must name exactly two nodes".into(),
        );
    };
    let nodes = [find_node(topology, a)?, find_node(topology, b)?];
    if nodes[0] == nodes[1] {
        return refuse(b, format!("`{a}` is linked to itself"));
    }
    if topology.links_between(nodes[0], nodes[1]) > 0 {
        let advice = "name each pair once, and use `count` for a gang";
        return refuse(
            &link.between,
            format!("`{a}` and `{b}` are already linked; {advice}"),
        );
    }
    let links = count("count", link.count.as_ref(), MAX_GANG)?.unwrap_or(1);
    let used = nodes.map(|node| topology.ends().filter(|end| end.node == node).count());
    for (name, used) in [a, b].into_iter().zip(used) {
        let (needed, has) = (used + links, topology.hub_links);
        if needed > has {
            let limit = format!("its hub has {has} (`hub_links`, at most {MAX_HUB_LINKS})");
            return refuse(name, format!("`{name}` needs {needed} links, but {limit}"));
        }
    }
    topology.cables.extend((0..links).map(|index| Cable {
        name: if links == 1 {
            format!("{a}-{b}")
        } else {
            format!("{a}-{b}.{index}")
        },
        ends: [0, 1].map(|side| End {
            node: nodes[side],
            link: used[side] + index,
        }),
    }));
    Ok(())
}
