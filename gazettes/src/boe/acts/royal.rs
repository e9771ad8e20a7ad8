//! The monarch's signature on a royal decree, and the minister's below it.

use super::names;
use super::signature::{Signature, SignedText};
use crate::pattern::pattern;

/// A whole closing on one line: the date, the monarch, the office and the minister.
const CLOSING_BYTES_MAX: usize = 600;

/// The markup decides where there is any: a decree can quote another's signature in its prose.
pub(super) fn signature(body: &SignedText) -> Option<Signature> {
    match &body.royal_signature {
        Some(marked) => {
            let text = body.text[marked.clone()].trim_start();
            // Where only the monarch is marked, the minister is in the plain lines below.
            let text =
                if text.contains('\n') { text } else { body.text[marked.start..].trim_start() };
            let (line, below) = text.split_once('\n').unwrap_or((text, ""));
            let unreadable = Monarch { name: "", has_title: false, rest: line };
            let closing = SignedText { text, set_apart: &[], royal_signature: None };
            (monarch(line).map(|found| countersigned(found, below)))
                .or_else(|| by_its_words(&closing))
                .or_else(|| Some(countersigned(unreadable, below)))
        }
        None => by_its_words(body),
    }
}

/// No one sign is enough: a decree's text names monarchs and offices, and has headings in capitals.
fn by_its_words(body: &SignedText) -> Option<Signature> {
    let mut follows_date = false;
    for (line, below) in body.own_lines() {
        if line.len() > CLOSING_BYTES_MAX {
            follows_date = false;
            continue;
        }
        let date = pattern!(r"(?i)(?:^|^así lo dispongo .*)dado (?:en|el|a) ").find(line);
        // On the line of the date, the monarch can follow any stop or dash, or the year.
        let gaps = pattern!(r"[.,;]? ?[–—-] ?|[.,;] |\d{4} ").find_iter(line);
        let after_date = gaps.take_while(|_| date.is_some()).map(|gap| &line[gap.end()..]);
        for found in [line].into_iter().chain(after_date).filter_map(monarch) {
            let is_known =
                ["FELIPE", "JUAN CARLOS"].iter().any(|name| name.eq_ignore_ascii_case(found.name));
            let next = if found.rest.is_empty() { below } else { found.rest };
            let precedes_office = (is_known || found.has_title) && starts_an_office(next);
            let signs =
                [is_known, found.has_title, follows_date || date.is_some(), precedes_office];
            if signs.into_iter().filter(|&sign| sign).count() >= 2 {
                return Some(countersigned(found, below));
            }
        }
        // A wrapped date goes on in a line that ends with its year.
        let ends_date = follows_date && pattern!(r"\d{4}\.?$").is_match(line);
        follows_date = date.is_some() || ends_date;
    }
    None
}

fn starts_an_office(text: &str) -> bool {
    pattern!(r"(?i)^(?:(?:el|ei|la) )?(?:ministr|vicepresident|president)").is_match(text)
}

struct Monarch<'a> {
    name: &'a str,
    /// Whether ` R.` follows.
    has_title: bool,
    /// The countersignature, where it starts on the same line.
    rest: &'a str,
}

fn monarch(line: &str) -> Option<Monarch<'_>> {
    let parts = pattern!(concat!(
        r"^(Felipe|Juan Carlos|[A-ZÁÉÍÓÚ]+(?: [A-ZÁÉÍÓÚ]{2,})??)(?: I| VI)?(,? R)?[.,]?",
        r"(?: ?[–—-]? ?((?:El|La) .*|(?i:(?:el |la )?(?:ministr|vicepresident|president)).*))?$"
    ))
    .captures(line)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    Some(Monarch { name: part(1), has_title: !part(2).is_empty(), rest: part(3) })
}

fn countersigned(monarch: Monarch, below: &str) -> Signature {
    let lines = [monarch.rest].into_iter().chain(below.lines()).filter(|line| !line.is_empty());
    let (office, minister) = names::signed_lines(lines);
    let office = names::office(&office);
    let mut signature =
        Signature { monarch: Some(monarch.name.to_uppercase()), ..Signature::default() };
    // Anything else between the monarch and a name means that the name is not a countersignature.
    if starts_an_office(&office) || office.is_empty() {
        signature.office = office;
        signature.minister = minister.to_owned();
    }
    signature
}
