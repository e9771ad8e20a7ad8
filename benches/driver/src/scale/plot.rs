//! A study as one SVG of four charts.

use crisol_messages::Result;
use plotters::prelude::*;

use super::points::Point;
use super::studies::Study;
use crate::report;
use crate::report::{Area, COLOURS, Drawn, FONT, short};

type Figure = fn(&Point) -> f64;
const CHARTS: [(&str, Figure); 4] = [
    ("Time, s", |point| point.seconds),
    ("Speed, items/s", |point| point.speed),
    ("Efficiency, items per core-second", |point| point.efficiency),
    ("Inefficiency, %", |point| point.inefficiency * 100.0),
];

pub(super) fn svg(title: &str, study: &Study, points: &[&Point]) -> Result<String> {
    report::svg(|whole| draw(whole, title, study, points))
}

fn draw(whole: &Area, title: &str, study: &Study, points: &[&Point]) -> Drawn {
    let (legend, charts) = whole.titled(title, (FONT, 20))?.split_vertically(30);
    let places = legend.split_evenly((1, study.series.len()));
    for (((name, _), place), colour) in study.series.iter().zip(places).zip(COLOURS.iter().cycle())
    {
        place.draw(&Circle::new((70, 14), 5, colour.filled()))?;
        place.draw(&Text::new(name.as_str(), (82, 8), (FONT, 16)))?;
    }
    for (area, (name, figure)) in charts.split_evenly((2, 2)).iter().zip(CHARTS) {
        draw_chart(area, name, figure, study, points)?;
    }
    Ok(())
}

/// The values on its x axis are evenly spaced, since they mostly double.
fn draw_chart(area: &Area, name: &str, figure: Figure, study: &Study, points: &[&Point]) -> Drawn {
    let ticks = Vec::from_iter(study.series[0].1.iter().map(|&setup| (study.x)(setup)));
    let figures = || points.iter().map(|point| figure(point));
    let (low, high) = (figures().fold(0.0, f64::min), figures().fold(0.0, f64::max));
    let room = if low == high { 1.0 } else { (high - low) / 10.0 };
    let low = if low < 0.0 { low - room } else { low };

    let mut chart = ChartBuilder::on(area)
        .caption(name, (FONT, 17))
        .margin(12)
        .x_label_area_size(38)
        .y_label_area_size(52)
        .build_cartesian_2d(0..(ticks.len() - 1).max(1), low..high + room)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .max_light_lines(1)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 15))
        .x_desc(study.x_label)
        .x_label_formatter(&|&tick| ticks.get(tick).map(u32::to_string).unwrap_or_default())
        .y_labels(6)
        .y_label_formatter(&|&figure| short(figure))
        .draw()?;
    for ((series, _), colour) in study.series.iter().zip(COLOURS.iter().cycle()) {
        let line = points.iter().filter(|point| point.series == *series).map(|point| figure(point));
        chart.draw_series(
            LineSeries::new(line.enumerate(), colour.filled().stroke_width(2)).point_size(3),
        )?;
    }
    Ok(())
}
