//! Whose documents a report is asked of.

use std::collections::BTreeSet;

use crisol_core::Context;
use crisol_gazettes::document::Format;
use crisol_gazettes::{ALL, DEFAULT, Gazette, reporting_on};
use crisol_inputs::{InputFile, files_below};
use crisol_messages::{Error, Result, Source, Warning};

use crate::request::{Report, ReportKind};

/// By name, as in a segment's keys.
fn names(source: &Source, context: &Context) -> BTreeSet<String> {
    let Source::Path { path, reading } = source else {
        let segments = context.datasets.iter().flat_map(|dataset| dataset.segments());
        let of = |names: &[String]| match names {
            [] => vec![DEFAULT.name().to_owned()],
            names => names.to_vec(),
        };
        return segments.flat_map(|segment| of(&segment.keys.gazettes)).collect();
    };
    let of = |file: InputFile| {
        let format = Format::of_extension(&file.extension())?;
        let gazette = crisol_gazettes::gazette_for(format, &file.start(reading));
        Some(crisol_gazettes::source_key(format, gazette.map(Gazette::name)).to_owned())
    };
    files_below(std::slice::from_ref(path)).filter_map(of).collect()
}

/// Those that have the report, and a warning if there are others.
pub(super) fn of(
    report: &Report,
    context: &Context,
) -> Result<(Vec<&'static dyn Gazette>, Option<Warning>)> {
    let (names, kind) = (names(&report.source, context), report.kind.name());
    if names.is_empty() || report.kind == ReportKind::Faults {
        return Ok((vec![DEFAULT], None));
    }
    let reporting =
        |name: &String| reporting_on(name).filter(|it| it.reports().contains(&kind.as_str()));
    let is_there = |gazette: &&dyn Gazette| {
        names.iter().filter_map(reporting).any(|it| it.name() == gazette.name())
    };
    let having = Vec::from_iter(ALL.iter().copied().filter(is_there));
    let others = names.iter().filter(|name| reporting(name).is_none());
    let others = Vec::from_iter(others.map(String::as_str)).join(", nor from ");
    let message = format!("the {kind} report is not read from {others}");
    if having.is_empty() {
        return Err(Error::bad_request(message).hint("look for the words with `crisol find`"));
    }
    Ok((having, (!others.is_empty()).then(|| Warning::new("report_not_for_all", message))))
}
