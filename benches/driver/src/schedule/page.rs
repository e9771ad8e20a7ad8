//! `schedule.html`.

use crisol_messages::schedule::Policy;
use crisol_messages::{Result, Section};
use plotters::prelude::*;

use super::figures::{MEASURES, RunFigures, by_policy, mean};
use crate::report::{Area, COLOURS, Drawn, FONT, html_page, html_row, short, svg};

const TITLE: &str = "Crisol’s queue policies";
const CAPTIONS: [&str; 4] =
    ["Mean wait, ms", "Mean turnaround, ms", "Weighted turnaround", "Longest wait, ms"];
const DEFINITIONS: &str = "Turnaround is the time from question to answer, and run time is that of \
    the same question alone. Wait is the difference, and weighted turnaround their ratio. A bar is \
    the mean of the repeats, and a grey line joins one repeat’s three figures. p is that of an exact, \
    two-sided Wilcoxon signed-rank test on the repeats.";

pub(super) fn write(
    method: &str,
    runs: &[RunFigures],
    policies: &Section,
    errors: &Section,
) -> Result<String> {
    let plots = svg(|whole| {
        let mut charts = whole.split_evenly((2, 2)).into_iter().zip(CAPTIONS).zip(MEASURES);
        charts.try_for_each(|((area, caption), (_, measure))| {
            draw(&area, caption, &by_policy(runs, measure))
        })
    })?;
    let [policies, errors] = [policies, errors].map(table);
    let body = format!(
        "<h1>{TITLE}</h1>\n<p>{method}</p>\n<p>{DEFINITIONS}</p>\n{plots}\n{policies}\
         <h2>Median error of the predictions</h2>\n{errors}"
    );
    Ok(html_page(TITLE, &body))
}

fn table(section: &Section) -> String {
    let names = Vec::from_iter(section.columns.iter().map(|column| column.name.replace('_', " ")));
    let rows = section
        .rows
        .iter()
        .map(|row| html_row("td", &Vec::from_iter(row.iter().map(ToString::to_string))));
    format!("<table>\n{}{}</table>\n", html_row("th", &names), String::from_iter(rows))
}

fn draw(area: &Area, caption: &str, by_policy: &[Vec<f64>; 3]) -> Drawn {
    let top = by_policy.iter().flatten().copied().fold(0.001, f64::max) * 1.1;
    let mut chart = ChartBuilder::on(area)
        .caption(caption, (FONT, 17))
        .margin(12)
        .x_label_area_size(28)
        .y_label_area_size(52)
        .build_cartesian_2d((0..Policy::ALL.len() - 1).into_segmented(), 0.0..top)?;
    let name = |at: &SegmentValue<usize>| match at {
        SegmentValue::CenterOf(place) => Policy::ALL[*place].name().to_owned(),
        _ => String::new(),
    };
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style((FONT, 15))
        .x_label_formatter(&name)
        .y_labels(6)
        .y_label_formatter(&|&figure| short(figure))
        .draw()?;
    for (place, (figures, colour)) in by_policy.iter().zip(COLOURS).enumerate() {
        let corners = [
            (SegmentValue::Exact(place), 0.0),
            (SegmentValue::Exact(place + 1), mean(figures.iter().copied())),
        ];
        let mut bar = Rectangle::new(corners, colour.mix(0.6).filled());
        bar.set_margin(0, 0, 18, 18);
        chart.draw_series([bar])?;
    }
    for repeat in 0..by_policy[0].len() {
        let line = by_policy
            .iter()
            .enumerate()
            .map(|(place, of)| (SegmentValue::CenterOf(place), of[repeat]));
        chart.draw_series(LineSeries::new(line, BLACK.mix(0.35).filled()).point_size(2))?;
    }
    Ok(())
}
