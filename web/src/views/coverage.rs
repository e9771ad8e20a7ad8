//! What period was searched, and which of its days are missing.

use askama::Template;
use crisol_messages::{Answer, Period, Result, Value};

use crate::language::{Texts, fill};
use crate::visit::Visit;

const GAPS_MAX: usize = 100;
/// More are folded away.
const OPEN_GAPS_MAX: usize = 3;

#[derive(Template)]
#[template(path = "parts/coverage.html")]
pub(crate) struct Coverage {
    t: &'static Texts,
    datasets: Vec<Covered>,
}

struct Covered {
    /// Set if there are several.
    name: Option<String>,
    searched: String,
    outside: Option<String>,
    /// How many days, if any.
    missing: Option<String>,
    gaps: Vec<String>,
    is_open: bool,
    is_crawled: bool,
}

impl Coverage {
    /// For an answer about the period of the page's `from` and `to`.
    pub(crate) async fn of(visit: &Visit, dataset: &str, answer: &Answer) -> Result<Self> {
        let mut datasets = Vec::new();
        for row in
            answer.section("searched_by_dataset").into_iter().flat_map(|section| &section.rows)
        {
            let (name, searched) = (row[0].to_string(), row[1].as_integer().unwrap_or(0) as u64);
            datasets.push(Covered {
                name: Some(name.clone()),
                ..Covered::of(visit, &name, None, searched).await?
            });
        }
        if datasets.is_empty() {
            let (name, commit) =
                (dataset.split(',').next().unwrap_or(dataset), answer.stats.counters.get("commit"));
            datasets.push(Covered::of(visit, name, commit.copied(), answer.searched).await?);
        }
        Ok(Self { t: visit.texts, datasets })
    }
}

impl Covered {
    async fn of(visit: &Visit, dataset: &str, commit: Option<u64>, searched: u64) -> Result<Self> {
        let t = visit.texts;
        let described = visit.describe(dataset, commit).await?;
        let (described, _) = described.as_ref();
        let day = |name| described.fact(name).and_then(Value::as_date);
        let documents = t.counted(searched, t.one_result, t.results);
        let mut coverage = Self {
            name: None,
            searched: fill(t.searched_undated, &[&documents]),
            outside: None,
            missing: None,
            gaps: Vec::new(),
            is_open: false,
            is_crawled: described.fact("crawled") == Some(&Value::Boolean(true)),
        };
        let Some((first, last)) = day("from").zip(day("to")) else { return Ok(coverage) };
        let gazette = crisol_gazettes::named(
            &described.fact("gazette").map(Value::to_string).unwrap_or_default(),
        );
        let zone = gazette.unwrap_or(crisol_gazettes::DEFAULT).time_zone();
        let typed = |key| visit.address.get(key).map(|it| Period::range_in(it, zone)).transpose();
        let (from, to) = (typed("from")?.map(|it| it.first), typed("to")?.map(|it| it.last));
        let stored = Period { first, last };
        let whole = Period {
            first: from.unwrap_or(jiff::civil::Date::MIN),
            last: to.unwrap_or(jiff::civil::Date::MAX),
        };
        if let Some(Period { first, last }) = whole.overlap(stored) {
            coverage.searched =
                fill(t.searched_period, &[&documents, &t.long_date(first), &t.long_date(last)]);
        }
        if whole.overlap(stored).is_none()
            || from.is_some_and(|from| from < first)
            || to.is_some_and(|to| to > last)
        {
            coverage.outside =
                Some(fill(t.outside_period, &[&t.long_date(first), &t.long_date(last)]));
        }
        let gaps =
            described.section("missing").into_iter().flat_map(|section| &section.rows).filter_map(
                |row| {
                    let [first, last, why] = &row[..] else { return None };
                    Some((
                        Period { first: first.as_date()?, last: last.as_date()? }.overlap(whole)?,
                        t.term(why.as_text()?),
                    ))
                },
            );
        let gaps = Vec::from_iter(gaps);
        let days: usize = gaps.iter().map(|(gap, _)| gap.length()).sum();
        coverage.missing = (days > 0).then(|| fill(t.missing_days, &[&t.number(days)]));
        coverage.is_open = gaps.len() <= OPEN_GAPS_MAX;
        coverage.gaps.extend(
            gaps.iter().take(GAPS_MAX).map(|(gap, why)| format!("{} ({why})", t.period(*gap))),
        );
        coverage.gaps.extend(
            gaps.len()
                .checked_sub(GAPS_MAX + 1)
                .map(|more| fill(t.and_more, &[&t.number(more + 1)])),
        );
        Ok(coverage)
    }
}
