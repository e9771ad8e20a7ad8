//! `scale.html`: every plot and figure, with no script and nothing to fetch.

use crisol_messages::{DatasetName, Result};
use quick_xml::escape::escape;

use super::plot::svg;
use super::points::Point;
use super::studies::Study;
use crate::report::{html_page, html_row as row, short};

const DEFINITIONS: &str = "Speed is items covered a second, and efficiency is speed ÷ cores. \
    Inefficiency is 1 − speed-up ÷ growth in cores, against a plot’s first point: zero is ideal. \
    Useful is the share of the core time that went into tasks. Each point is the median of its runs.";

pub(super) fn write(
    dataset: &DatasetName,
    pattern: &str,
    method: &str,
    studies: &[Study],
    points: &[Point],
) -> Result<String> {
    let mut body = String::new();
    for of_question in points.chunk_by(|a, b| a.question == b.question) {
        let question = of_question[0].question;
        body += &match question {
            "search" => format!("<h2>Search for <code>{}</code></h2>\n", escape(pattern)),
            report => format!("<h2>Report: {report}</h2>\n"),
        };
        for study in studies {
            let points =
                Vec::from_iter(of_question.iter().filter(|point| point.study == study.name));
            // In the picture itself, so that the label stays with a copy of it.
            let mode = points.iter().map(|point| point.mode).find(|mode| *mode != "measured");
            let mode = match mode {
                Some("oversubscribed") => "partly oversubscribed",
                other => other.unwrap_or("measured"),
            };
            body += &svg(&format!("{}: {question} ({mode})", study.title), study, &points)?;
            body += &table(study, &points);
        }
    }
    let body = format!(
        "<h1>How Crisol scales on <code>{dataset}</code></h1>\n\
         <p>{method}</p>\n<p>{DEFINITIONS}</p>\n{body}"
    );
    Ok(html_page(&format!("How Crisol scales on {dataset}"), &body))
}

fn table(study: &Study, points: &[&Point]) -> String {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    let names = [
        "",
        study.x_label,
        "all cores",
        "time, s",
        "speed",
        "efficiency",
        "inefficiency",
        "useful",
        "",
    ];
    let mut rows = row("th", &names.map(str::to_owned));
    for point in points {
        let [seconds, speed, efficiency] =
            [point.seconds, point.speed, point.efficiency].map(short);
        let (series, x, cores) =
            (point.series.clone(), point.x.to_string(), point.cores.to_string());
        let (inefficiency, useful, mode) =
            (percent(point.inefficiency), percent(point.useful), point.mode.to_owned());
        rows +=
            &row("td", &[series, x, cores, seconds, speed, efficiency, inefficiency, useful, mode]);
    }
    format!("<details><summary>Figures</summary><table>\n{rows}</table></details>\n")
}
