//! Draws the efficiency curves.

use anyhow::Result;
use plotters::prelude::*;

use super::Load;
use crate::agents::Bus;

const FONT: (&str, u32) = ("sans-serif", 17);
const LIMIT: RGBColor = RGBColor(150, 150, 150);

/// Payload shares by bytes.
type Curve = (Load, Vec<(usize, f64)>);

pub(super) fn draw(curves: &[Curve], bus: Bus) -> Result<String> {
    let mut svg = String::new();
    draw_on(SVGBackend::with_string(&mut svg, (720, 440)), curves, bus)?;
    Ok(svg)
}

fn draw_on(backend: SVGBackend, curves: &[Curve], bus: Bus) -> Result<()> {
    let canvas = backend.into_drawing_area();
    canvas.fill(&WHITE)?;
    let sizes = (0..272usize).with_key_points(super::SIZES.to_vec());
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(sizes, 0.0..1.0)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(RGBColor(230, 230, 230))
        .label_style(FONT)
        .x_desc("Bytes in each access")
        .y_desc("Payload share of the raw link rate")
        .y_label_formatter(&|share| format!("{:.0}%", 100.0 * share))
        .draw()?;

    let limit = |load: Load| {
        LineSeries::new(
            (16..=256)
                .step_by(4)
                .map(move |bytes| (bytes, load.limit(bytes, bus))),
            LIMIT.stroke_width(2),
        )
    };
    chart.draw_series(limit(Load::Mixed))?;
    let key = |(x, y)| PathElement::new([(x, y), (x + 20, y)], LIMIT.stroke_width(2));
    chart
        .draw_series(limit(Load::Read))?
        .label("Arithmetic limits")
        .legend(key);
    for (load, shares) in curves {
        // Reads and writes nearly coincide, so one is a ring round the other.
        let (label, radius, style) = match load {
            Load::Write => (
                "Posted writes, both directions",
                7,
                RGBColor(0, 114, 178).stroke_width(2),
            ),
            Load::Read => ("Reads, one direction", 4, RGBColor(213, 94, 0).filled()),
            Load::Mixed => (
                "Reads and non-posted writes, both directions",
                4,
                RGBColor(0, 140, 100).filled(),
            ),
        };
        let marks = shares
            .iter()
            .map(|&point| Circle::new(point, radius, style));
        chart
            .draw_series(marks)?
            .label(label)
            .legend(move |(x, y)| Circle::new((x + 10, y), radius, style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .background_style(WHITE)
        .border_style(LIMIT)
        .label_font(FONT)
        .draw()?;
    Ok(canvas.present()?)
}
