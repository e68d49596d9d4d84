//! A plot of the last day, as SVG. Its text and grid take the page's colour.

use anyhow::Result;
use plotters::prelude::*;
use serde::Deserialize;

/// It stands for the page's own colour until the end.
const INK: RGBColor = RGBColor(1, 2, 3);

#[derive(Deserialize)]
pub struct Plot {
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    colour: [u8; 3],
    /// Hours from now, and the value then.
    points: Vec<(f64, f64)>,
}

/// Prometheus has no values for a time when control was away, and no line is drawn across it.
const LONGEST_GAP: f64 = 0.3;

pub fn svg(plot: &Plot) -> Result<String> {
    let values = plot.lines.iter().flat_map(|line| &line.points);
    let top = (values.fold(1.0, |most: f64, (_, value)| most.max(*value)) * 1.1).ceil();
    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, (400, 190)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(10)
            .margin_right(20)
            .x_label_area_size(22)
            .y_label_area_size(44)
            .build_cartesian_2d(-24.0..0.0_f64, 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(INK.mix(0.15))
            .axis_style(INK.mix(0.4))
            .label_style(("sans-serif", 16).into_font().color(&INK))
            .x_labels(6)
            .y_labels(top.min(5.0) as usize + 1)
            .y_label_formatter(&|value| value.to_string())
            .x_label_formatter(&|hours| {
                if *hours < 0.0 {
                    format!("{hours} h")
                } else {
                    "now".into()
                }
            })
            .draw()?;
        for Line {
            colour: [red, green, blue],
            points,
        } in &plot.lines
        {
            for stretch in points.chunk_by(|a, b| b.0 - a.0 < LONGEST_GAP) {
                let style = RGBColor(*red, *green, *blue).stroke_width(2);
                chart.draw_series(LineSeries::new(stretch.iter().copied(), style))?;
            }
        }
        area.present()?;
    }
    Ok(text.replace("#010203", "currentColor"))
}
