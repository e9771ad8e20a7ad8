//! From a document's XML to its columns.

use crisol_messages::{Error, Result, Value};
use jiff::civil::Date;

use super::{addresses, body, kinds, presidents};
use crate::document::{Document, Field};
use crate::pattern::pattern;

/// The document number in a filing line, as it is printed.
pub(super) fn number_in(filing: &str) -> Option<&str> {
    let number = pattern!(r"\b[A-Z]?[0-9]{1,4}(?:[-–—−] ?[A-Z]?[0-9]{1,6}){1,3}\b");
    number.find(filing.split("Filed").next()?).map(|found| found.as_str())
}

fn with_hyphens(text: &str) -> String {
    pattern!(r"[-–—−] ?").replace_all(text, "-").into_owned()
}

pub(super) fn derive(document: &mut Document, source: &str, date: Option<Date>) -> Result<()> {
    let (facts, body) = body::read(source)?;
    let id = number_in(&facts.filing).map(with_hyphens).ok_or_else(|| {
        Error::bad_input("it has no <FRDOC> with a number such as 2021-01753")
            .hint("download the document again")
    })?;
    let kind = kinds::kind(&facts.kind).map(|[_, kind, _]| kind);
    let title = Some(&facts.title).filter(|it| !it.is_empty()).or(facts.captions.last());
    body.store(document, title.map_or("", String::as_str));

    document[Field::Date] = date.into();
    document[Field::Url] = addresses::page(&id).into();
    document[Field::UrlPdf] = date
        .map(|date| format!("https://www.govinfo.gov/content/pkg/FR-{date}/pdf/{id}.pdf"))
        .into();
    document[Field::Id] = id.into();
    document[Field::Section] = facts.kind.as_str().into();
    document[Field::Rank] = kind.into();
    document[Field::Type] = kind.into();
    document[Field::Department] = facts.agencies.first().map(String::as_str).into();
    document[Field::Agency] = document[Field::Department].clone();
    document[Field::Agencies] = [&facts.agencies[..], &facts.subagencies].concat().into();
    document[Field::Docket] = distinct(facts.dockets.iter().flat_map(|line| dockets(line)));
    let numbers = facts.rins.iter().chain(&facts.dockets).filter(|line| line.contains("RIN"));
    document[Field::Rin] = distinct(numbers.flat_map(|line| rins(line)));
    document[Field::CfrParts] = distinct(facts.cfr.iter().flat_map(|line| cfr_parts(line)));
    if facts.kind == "PRESDOCU" {
        presidents::derive(document, &facts);
    }
    Ok(())
}

fn distinct(items: impl Iterator<Item = String>) -> Value {
    let mut seen = std::collections::HashSet::new();
    Vec::from_iter(items.filter(|item| seen.insert(item.clone()))).into()
}

/// `[Docket No. A-1; FRL-2]` gives `A-1` and `FRL-2`.
fn dockets(line: &str) -> Vec<String> {
    let label = pattern!(r"(?i)^docket(?: (?:id|nos?|numbers?)\b)*[.:# ]*");
    let items = line.split([';', '[', ']']).map(|item| label.replace(item.trim(), ""));
    let items = items.filter(|item| !item.is_empty() && !item.starts_with("RIN"));
    items.map(|item| item.replace('–', "-")).collect()
}

fn rins(line: &str) -> Vec<String> {
    let rin = pattern!(r"\b[0-9]{4}[-–—] ?[A-Z][A-Z0-9]{3}\b");
    rin.find_iter(line).map(|found| with_hyphens(found.as_str())).collect()
}

/// `12 CFR Parts 1002 and 1005` gives `12 CFR 1002` and `12 CFR 1005`.
fn cfr_parts(line: &str) -> Vec<String> {
    let parts =
        pattern!(r"(?i)([0-9]+) CFR|(chapters?|subtitles?)|\b[0-9]+[a-z]?(?:[-–][0-9]+)?\b");
    let (mut title, mut listed) = (None, Vec::new());
    for found in parts.captures_iter(line) {
        match (found.get(1), found.get(2), title) {
            (Some(number), ..) => title = Some(number.as_str()),
            (_, Some(_), _) => title = None,
            (.., Some(title)) => listed.push(format!("{title} CFR {}", with_hyphens(&found[0]))),
            _ => {}
        }
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heading_of_a_rule_gives_its_numbers() {
        assert_eq!(
            dockets("[Docket No.: AB–20–7; FRL-99-6; RIN 1234-AB12]"),
            ["AB-20-7", "FRL-99-6"]
        );
        assert_eq!(rins("RINs 1234–AB12 and 0648-XE55"), ["1234-AB12", "0648-XE55"]);
        assert_eq!(
            cfr_parts("41 CFR Parts 60–1, 7a, and 9; 48 CFR Chapter 1"),
            ["41 CFR 60-1", "41 CFR 7a", "41 CFR 9"]
        );
    }

    #[test]
    fn the_day_of_filing_is_not_the_number() {
        for (filing, number) in [
            ("[FR Doc. E8–23178 Filed 9–30–08; 8:45 am]", Some("E8-23178")),
            ("[FR Doc. C1-2016-08717", Some("C1-2016-08717")),
            ("[FR Doc. Filed 9-30-08; 8:45 am]", None),
        ] {
            assert_eq!(number_in(filing).map(with_hyphens).as_deref(), number);
        }
    }
}
