//! The pages of EUR-Lex: the XHTML of acts since 2004, and the HTML of earlier ones.

use jiff::civil::Date;

use super::celex;
use crate::dates;
use crate::document::{Document, Field};
use crate::html::Style;
use crate::pattern::pattern;
use crate::web_page::{self, Page, Treatment};

const TITLE: &str = "doc-ti";

pub(super) fn recognises(source: &str) -> bool {
    pattern!(r#"class=["']?(?:oj-)?(?:hd-date|doc-ti)["' >]|content=["']EUR-Lex - [0-9]"#)
        .is_match(source)
}

fn treatment(name: &str) -> Option<Treatment> {
    Some(match name.trim_start_matches("oj-") {
        "hd-date" => Treatment::Noted("date"),
        "hd-lg" => Treatment::Noted("language"),
        "hd-oj" | "hd-coll" => Treatment::Noted("series"),
        "hd-ti" | "hd-uniq" | "bglang" | "bgtool" => Treatment::Skipped,
        TITLE => Treatment::Title,
        "ti-section-1" | "ti-section-2" | "ti-grseq-1" => Treatment::Styled(Style::Heading(2)),
        "ti-art" | "sti-art" => Treatment::Styled(Style::Heading(4)),
        "super" => Treatment::Raised,
        _ => return None,
    })
}

pub(super) fn read(source: &str) -> Page {
    web_page::read(source, treatment)
}

/// The first one, written with its day first.
fn first_date(text: &str) -> Option<Date> {
    let numeric = pattern!(r"[0-9]{1,2}[./] ?[0-9]{1,2}[./] ?[0-9]{4}").find(text);
    dates::only(dates::in_text(numeric.map_or(text, |found| found.as_str()), true))
}

pub(super) fn derive(document: &mut Document, source: &str) {
    let page = read(source);
    let date = page.fact("date").or(page.fact("dc.source")).and_then(first_date);
    let title = match &page.title_lines[..] {
        [] => page.fact("dc.description").unwrap_or(&page.title).to_owned(),
        lines => lines.join(" "),
    };
    page.body.store(document, &title);
    let eli = pattern!(r"(?m)^ELI: ?(https?://data\.europa\.eu/eli/\S+)$");
    let eli = eli.captures(document.text(Field::Text)).map(|found| found[1].to_owned());
    let stated = page.fact("dc.title").or(Some(&page.title)).and_then(|title| {
        Some(pattern!(r"^EUR-Lex - ([0-9][0-9A-Z()_/-]{8,24}) - ").captures(title)?[1].to_owned())
    });
    let derived = || match &eli {
        Some(eli) => celex::in_eli(eli),
        None => celex::in_title(&page.title_lines, date?.year()),
    };
    let language = page.fact("language").or(page.fact("dc.language")).or(page.fact("lang"));
    let series = page.fact("series").and_then(|it| pattern!(r"\b[LC]\b").find(it));
    document[Field::Celex] = stated.or_else(derived).into();
    document[Field::UrlEli] = eli.into();
    document[Field::Date] = date.into();
    document[Field::Language] = language.map(str::to_lowercase).into();
    document[Field::Section] = series.map(|found| found.as_str()).into();
}
