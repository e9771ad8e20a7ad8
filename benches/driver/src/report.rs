//! What the benchmarks write: CSV, and a page of plots with no script and nothing to fetch.

use std::fs;
use std::path::Path;

use crisol_messages::{Column, ColumnType, Error, Result, Section};
use plotters::coord::Shift;
use plotters::prelude::*;
use serde::Serialize;

const STYLE: &str = "body { font: 16px/1.5 sans-serif; max-width: 900px; margin: 2em auto } \
    table { border-collapse: collapse } td, th { padding: 0 0.7em; text-align: right } \
    svg { max-width: 100%; height: auto; margin-top: 1.5em }";
const SIZE: (u32, u32) = (900, 620);
pub(super) const FONT: &str = "sans-serif";
/// Okabe and Ito's, which stay apart for colour-blind readers.
pub(super) const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = Result<(), Box<dyn std::error::Error>>;

pub(super) fn svg(draw: impl FnOnce(&Area) -> Drawn) -> Result<String> {
    let mut svg = String::new();
    let on_white = |whole: Area| -> Drawn {
        whole.fill(&WHITE)?;
        draw(&whole)?;
        Ok(whole.present()?)
    };
    on_white(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
        .map_err(Error::internal)?;
    Ok(svg)
}

/// This and the next take HTML, and escape nothing.
pub(super) fn html_page(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n{body}</html>\n"
    )
}

pub(super) fn html_row(tag: &str, cells: &[String]) -> String {
    let cells = String::from_iter(cells.iter().map(|cell| format!("<{tag}>{cell}</{tag}>")));
    format!("<tr>{cells}</tr>\n")
}

pub(super) fn csv(rows: &[impl Serialize]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.serialize(row)).map_err(Error::internal)?;
    writer.into_inner().map_err(Error::internal)
}

/// Gives their paths.
pub(super) fn write_files(out: &Path, files: &[(&str, Vec<u8>)]) -> Result<Section> {
    let write = |(name, bytes): &(&str, Vec<u8>)| {
        let path = out.join(name);
        fs::write(&path, bytes).map_err(|cause| Error::io("write", &path, &cause))?;
        Ok(vec![path.display().to_string().into()])
    };
    let columns = Column::list(&[("file", ColumnType::Text)]);
    let rows = files.iter().map(write).collect::<Result<_>>()?;
    Ok(Section { name: "files".to_owned(), columns, rows })
}

/// `1500000` gives `1.5M`.
pub(super) fn short(figure: f64) -> String {
    let (scaled, unit) = match figure.abs() {
        1e6.. => (figure / 1e6, "M"),
        1e3.. => (figure / 1e3, "k"),
        _ => (figure, ""),
    };
    let decimals = (2.0 - scaled.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let digits = format!("{scaled:.decimals$}");
    let digits =
        if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits}{unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_figure_has_three_digits_at_most() {
        let figures = [0.0, 0.012345, -20.0, 100.0, 53_875.0, 1.5e6];
        assert_eq!(figures.map(short), ["0", "0.0123", "-20", "100", "53.9k", "1.5M"]);
    }
}
