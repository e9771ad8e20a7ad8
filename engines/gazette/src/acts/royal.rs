//! The monarch's signature on a royal decree, and the minister's below it.

use super::{Signature, SignedText, names, pattern};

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
            Some(countersigned(monarch(line).unwrap_or(unreadable), below))
        }
        None => by_its_words(body),
    }
}

fn by_its_words(body: &SignedText) -> Option<Signature> {
    let mut follows_date = false;
    for (line, below) in body.own_lines() {
        let date = pattern!(r"^Dado (?:en|el) .*?(?:\. ?[–—-] ?|$)").find(line);
        follows_date |= date.is_some();
        if let Some(found) = monarch(&line[date.map_or(0, |date| date.end())..]) {
            let is_known =
                ["FELIPE", "JUAN CARLOS"].iter().any(|name| name.eq_ignore_ascii_case(found.name));
            let signs =
                [is_known, found.has_title, follows_date].into_iter().filter(|&sign| sign).count();
            if signs >= 2 {
                return Some(countersigned(found, below));
            }
        }
        follows_date = date.is_some();
    }
    None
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
        r"(?: ?[–—-]? ?((?:El|La) .*))?$"
    ))
    .captures(line)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    Some(Monarch { name: part(1), has_title: !part(2).is_empty(), rest: part(3) })
}

fn countersigned(monarch: Monarch, below: &str) -> Signature {
    let lines = [monarch.rest].into_iter().chain(below.lines()).filter(|line| !line.is_empty());
    let (office, minister) = names::signed_lines(lines);
    let office = names::office(&office);
    let is_office = pattern!(r"(?i)^(?:ministr|vicepresident|president)").is_match(&office);
    let mut signature =
        Signature { monarch: Some(monarch.name.to_uppercase()), ..Signature::default() };
    // Anything else between the monarch and a name means that the name is not a countersignature.
    if is_office || office.is_empty() {
        signature.office = office;
        signature.minister = minister.to_owned();
    }
    signature
}
