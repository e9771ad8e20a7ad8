//! Charts, as inline SVG.

use askama::Template;
use crisol_messages::{Answer, Period, Value};

use crate::language::Texts;
use crate::visit::Visit;

/// With more, the chart is by year.
const MONTHS_MAX: usize = 48;

pub(crate) struct Bar {
    pub(crate) label: String,
    pub(crate) link: Option<String>,
    /// As it is written.
    pub(crate) value: String,
    pub(crate) size: f64,
}

impl Bar {
    /// `None` unless the value is a number.
    pub(crate) fn new(
        t: &Texts,
        label: String,
        value: &Value,
        link: Option<String>,
    ) -> Option<Self> {
        let is_number = matches!(value, Value::Integer(_) | Value::Float(_) | Value::Decimal(_));
        let size =
            value.to_string().parse().ok().filter(|size: &f64| is_number && size.is_finite())?;
        Some(Self { label, link, value: t.value(value, true), size })
    }
}

#[derive(Template)]
#[template(path = "parts/bar_chart.html")]
pub(crate) struct BarChart {
    caption: String,
    /// Each with where it starts and how long it is, as percentages.
    bars: Vec<(Bar, String, String)>,
}

impl BarChart {
    pub(crate) fn new(caption: String, bars: Vec<Bar>) -> Option<Self> {
        let sizes = || bars.iter().map(|bar| bar.size);
        let (least, most) = (sizes().fold(0.0, f64::min), sizes().fold(0.0, f64::max));
        let percent =
            |size: f64| format!("{:.2}", 100.0 * size / (most - least).max(f64::MIN_POSITIVE));
        let placed = |bar: Bar| {
            let (start, length) = (percent(bar.size.min(0.0) - least), percent(bar.size.abs()));
            (bar, start, length)
        };
        (!bars.is_empty()).then(|| Self { caption, bars: bars.into_iter().map(placed).collect() })
    }
}

/// Hits over time.
#[derive(Template)]
#[template(path = "parts/time_chart.html")]
pub(crate) struct TimeChart {
    caption: &'static str,
    /// Each with its left edge, its top and its height, as percentages.
    bars: Vec<(Bar, [String; 3])>,
    width: String,
    ends: [String; 2],
}

impl TimeChart {
    /// `None` if the hits are all of one month.
    pub(crate) fn of(visit: &Visit, answer: &Answer) -> Option<Self> {
        let t = visit.texts;
        let months = answer.section("by_month").filter(|months| months.rows.len() <= MONTHS_MAX);
        let bar = |row: &Vec<Value>| {
            let period: Period = row[0].to_string().parse().ok()?;
            let label = if months.is_some() { t.month(period.first) } else { row[0].to_string() };
            Bar::new(t, label, &row[1], Some(within(visit, period)))
        };
        let bars =
            Vec::from_iter(months.or(answer.section("by_year"))?.rows.iter().filter_map(bar));
        let [first, .., last] = &bars[..] else { return None };
        let (ends, most) = (
            [first.label.clone(), last.label.clone()],
            bars.iter().map(|it| it.size).fold(1.0, f64::max),
        );
        let step = 100.0 / bars.len() as f64;
        let placed = |(place, bar): (usize, Bar)| {
            let height = if bar.size > 0.0 { (100.0 * bar.size / most).max(3.0) } else { 0.0 };
            (
                bar,
                [step * (place as f64 + 0.08), 100.0 - height, height].map(|it| format!("{it:.2}")),
            )
        };
        Some(Self {
            caption: if months.is_some() { t.hits_by_month } else { t.hits_by_year },
            bars: bars.into_iter().enumerate().map(placed).collect(),
            width: format!("{:.2}", step * 0.84),
            ends,
        })
    }
}

/// The page, kept to as much of a period as it covers already.
pub(crate) fn within(visit: &Visit, period: Period) -> String {
    let day = |key, read: fn(&str) -> crisol_messages::Result<_>| {
        visit.address.get(key).and_then(|it| read(it).ok())
    };
    let first = day("from", Period::first_day).map_or(period.first, |from| period.first.max(from));
    let last = day("to", Period::last_day).map_or(period.last, |to| period.last.min(to));
    visit.address.clone().at_first_page().with("from", first).with("to", last).to_string()
}
