//! Draws the topology as SVG, with the nodes on a circle and each link's utilisation.

use std::f64::consts::TAU;

use svg::node::element::{Circle, Line, Rectangle, Text};
use svg::{Document, Node};

use super::report::Report;
use super::topology::Topology;

const HEADER_HEIGHT: f64 = 70.0;
const LEGEND_HEIGHT: f64 = 70.0;
const MARGIN: f64 = 60.0;
const NODE_RADIUS: f64 = 36.0;
/// Between the links of a gang: room for a label on each.
const LINK_PITCH: f64 = 22.0;
const INK: &str = "#212529";
const GREY: &str = "#6c757d";
const WHITE: &str = "#ffffff";
const GPU_FILL: &str = "#d3f0cc";
const CPU_FILL: &str = "#ffe8bf";

type Point = (f64, f64);

pub(super) fn draw(topology: &Topology, report: &Report) -> String {
    let places = places(topology);
    let (right, bottom) = places
        .iter()
        .fold((0.0f64, 0.0f64), |(w, h), &(x, y)| (w.max(x), h.max(y)));
    let width = (right + places.iter().map(|place| place.0).fold(right, f64::min)).round();
    let height = (bottom + MARGIN + LEGEND_HEIGHT).round();
    let document = Document::new()
        .set("viewBox", (0, 0, width, height))
        .set("width", width)
        .set("font-family", "sans-serif")
        .set("text-anchor", "middle")
        .add(
            Rectangle::new()
                .set("width", width)
                .set("height", height)
                .set("fill", WHITE),
        );
    let mut canvas = Canvas(document);
    canvas.text(&report.title(), (width / 2.0, 26.0), 20.0, INK);
    canvas.text(&report.summary(), (width / 2.0, 52.0), 14.0, INK);
    canvas.bus(topology, &places);
    canvas.links(topology, report, &places);
    canvas.nodes(topology, &places);
    canvas.legend((width / 2.0, height - LEGEND_HEIGHT + 12.0));
    canvas.0.to_string() + "\n"
}

/// The centre of each node.
fn places(topology: &Topology) -> Vec<Point> {
    let nodes = topology.nodes.len();
    let radius = (nodes as f64 * 42.0).max(300.0);
    let mut places = vec![(0.0, 0.0); nodes];
    for (seat, node) in seating(topology).into_iter().enumerate() {
        let angle = TAU * (seat as f64 + 0.5) / nodes as f64;
        places[node] = (MARGIN + radius * (1.0 - angle.sin()), -radius * angle.cos());
    }
    let top = places.iter().map(|place| place.1).fold(0.0, f64::min);
    places
        .into_iter()
        .map(|(x, y)| (x, y - top + HEADER_HEIGHT + MARGIN))
        .collect()
}

/// An order round the circle that keeps links short: moves one node at a time while that helps.
fn seating(topology: &Topology) -> Vec<usize> {
    let nodes = topology.nodes.len();
    let pairs = || (0..nodes).flat_map(|a| (0..nodes).map(move |b| (a, b)));
    let length = |order: &Vec<usize>| -> usize {
        let joins = |a, b| topology.links_between(a, b) + usize::from(topology.share_bus(a, b));
        pairs()
            .map(|(i, j)| joins(order[i], order[j]) * i.abs_diff(j).min(nodes - i.abs_diff(j)))
            .sum()
    };
    let mut order: Vec<_> = (0..nodes).collect();
    loop {
        let moves = pairs().map(|(from, to)| {
            let mut moved = order.clone();
            let node = moved.remove(from);
            moved.insert(to, node);
            moved
        });
        match moves.min_by_key(length) {
            Some(better) if length(&better) < length(&order) => order = better,
            _ => return order,
        }
    }
}

/// From pale for an idle link to dark blue for a full one.
fn shade(utilisation: f64) -> String {
    let mix = |idle: f64, full: f64| (idle + (full - idle) * utilisation.clamp(0.0, 1.0)) as u8;
    format!(
        "#{:02x}{:02x}{:02x}",
        mix(214.0, 8.0),
        mix(224.0, 69.0),
        mix(234.0, 148.0)
    )
}

/// Keeps the file short, and the same on every machine.
fn tidy(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

struct Canvas(Document);

impl Canvas {
    fn text(&mut self, text: &str, (x, y): Point, size: f64, colour: &str) {
        let text = Text::new(text)
            .set("x", tidy(x))
            .set("y", tidy(y + 0.35 * size));
        self.0
            .append(text.set("font-size", tidy(size)).set("fill", colour));
    }

    fn line(&mut self, from: Point, to: Point, colour: &str, width: u32) {
        let line = Line::new().set("x1", tidy(from.0)).set("y1", tidy(from.1));
        let line = line.set("x2", tidy(to.0)).set("y2", tidy(to.1));
        self.0
            .append(line.set("stroke", colour).set("stroke-width", width));
    }

    fn label(&mut self, text: &str, (x, y): Point, fill: &str, ink: &str) {
        let half_width = 3.0 + 3.5 * text.len().max(2) as f64;
        let plate = Rectangle::new()
            .set("x", tidy(x - half_width))
            .set("y", tidy(y - 8.0))
            .set("rx", 5);
        self.0.append(
            plate
                .set("width", 2.0 * half_width)
                .set("height", 16)
                .set("fill", fill),
        );
        self.text(text, (x, y), 11.0, ink);
    }

    fn percentage(&mut self, place: Point, utilisation: f64) {
        let ink = if utilisation > 0.55 { WHITE } else { INK };
        self.label(
            &format!("{:.0}", utilisation * 100.0),
            place,
            &shade(utilisation),
            ink,
        );
    }

    fn bus(&mut self, topology: &Topology, places: &[Point]) {
        for cpu in (1..places.len()).filter(|&cpu| topology.share_bus(cpu - 1, cpu)) {
            let (a, b) = (places[cpu - 1], places[cpu]);
            self.line(a, b, GREY, 1);
            self.label(
                "CPU bus",
                (a.0.midpoint(b.0), a.1.midpoint(b.1)),
                WHITE,
                GREY,
            );
        }
    }

    /// Each half of a link shows the traffic that leaves the node at its end.
    fn links(&mut self, topology: &Topology, report: &Report, places: &[Point]) {
        let mut labels = Vec::new();
        for (index, (cable, link)) in topology.cables.iter().zip(&report.links).enumerate() {
            let [a, b] = cable.ends.map(|end| end.node);
            let member = topology.cables[..index]
                .iter()
                .filter(|other| other.joins(a, b))
                .count();
            let aside =
                LINK_PITCH * (member as f64 - (topology.links_between(a, b) - 1) as f64 / 2.0);
            let (dx, dy) = (places[b].0 - places[a].0, places[b].1 - places[a].1);
            let length = dx.hypot(dy);
            let at = |along: f64| {
                (
                    places[a].0 + (dx * along - dy * aside) / length,
                    places[a].1 + (dy * along + dx * aside) / length,
                )
            };
            // Links fan out from a node, so labels stand apart a little way from it.
            let inset = (length * 0.2).max(NODE_RADIUS + 40.0);
            for ((end, label), utilisation) in [(0.0, inset), (length, length - inset)]
                .into_iter()
                .zip(link.utilisation)
            {
                self.line(at(end), at(length / 2.0), &shade(utilisation), 4);
                labels.push((at(label), utilisation));
            }
        }
        labels
            .into_iter()
            .for_each(|(place, utilisation)| self.percentage(place, utilisation));
    }

    fn nodes(&mut self, topology: &Topology, places: &[Point]) {
        for (node, (name, &(x, y))) in topology.nodes.iter().zip(places).enumerate() {
            let fill = if node < topology.gpus {
                GPU_FILL
            } else {
                CPU_FILL
            };
            let circle = Circle::new()
                .set("cx", tidy(x))
                .set("cy", tidy(y))
                .set("r", NODE_RADIUS);
            self.0.append(circle.set("fill", fill).set("stroke", INK));
            self.text(name, (x, y), (110.0 / name.len() as f64).min(16.0), INK);
        }
    }

    fn legend(&mut self, (x, y): Point) {
        for step in 0..=10 {
            self.percentage((x + 34.0 * f64::from(step - 5), y), f64::from(step) / 10.0);
        }
        self.text(
            "Payload leaving the nearer node, in percent of the link's raw rate",
            (x, y + 28.0),
            13.0,
            INK,
        );
    }
}
