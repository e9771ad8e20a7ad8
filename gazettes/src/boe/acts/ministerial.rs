//! The closing line of an order or a resolution, when it is a minister's.

use super::names;
use super::signature::{Signature, SignedText};
use crate::pattern::pattern;

/// `is_ministerial_order` lets a closing count that names no office, as old orders' do.
pub(super) fn signature(body: &SignedText, is_ministerial_order: bool) -> Option<Signature> {
    // The first closing is the act's own. Later ones belong to the agreements that it publishes.
    let (before, name) = body.own_lines().find_map(|(line, below)| closing(line, below))?;

    let proxy = pattern!(
        r"(?:^|[ ,(–—-])(?:P\. ?([DSA])(?:[. ,(]|$)|P(D)[. ,(]|[Pp]or (d)elegación|[Pp]or suplencia)"
    )
    .captures(&before);
    let office = names::office(
        &before[..proxy.as_ref().map_or(before.len(), |proxy| proxy.get_match().start())],
    );
    let is_minister = pattern!(concat!(
        r"(?i)^(?:(?:vicepresident[ea] .*?(?: y|,) )?ministr[oa](?:$|,| (?:de|del|para|portavoz|secretari[oa]) )",
        r"|(?:vice)?president[ea] (?:\S+ )?del gobierno(?: en funciones)?$)"
    ));
    if !(is_minister.is_match(&office) || (office.is_empty() && is_ministerial_order)) {
        return None;
    }
    let mut signature = Signature { office, ..Signature::default() };
    match proxy {
        // Whoever signs for the minister gives their own name, and the minister's is not printed.
        Some(proxy) => {
            signature.delegated =
                proxy.iter().skip(1).flatten().any(|kind| kind.as_str().eq_ignore_ascii_case("d"));
            signature.signer = Some(name.to_owned());
        }
        None => signature.minister = name.to_owned(),
    }
    Some(signature)
}

/// For a line that starts with a place and a date: what precedes the signer's name, and the name.
fn closing<'a>(line: &'a str, below: &'a str) -> Option<(String, &'a str)> {
    let date = pattern!(concat!(
        r"^[A-ZÁÉÍÓÚ][^,.:;0-9]{1,60}(?:,|, a| a)? [0-9]{1,2} de [A-Za-z]+ (?:del? )?[0-9]{4}",
        r"(?:[.,]? ?[–—−‒―-]+ ?|[.,] |\.?$)"
    ))
    .find(line)?;
    let rest = &line[date.end()..];
    // Of several who sign one after another, the first stands for the act.
    let mut signers = pattern!(r"\. ?[–—-] ?(?:El|La) ").split(rest);
    let rest =
        signers.next().filter(|first| names::ending_after_comma(first).is_some()).unwrap_or(rest);
    let opens_signature =
        |text: &str| pattern!(r"^(?:(?i:el|la) [A-Z]|P\. ?[DSA]|[Pp]or delegación)").is_match(text);
    if rest.is_empty() || rest.ends_with(',') {
        let (before, name) =
            names::signed_lines([rest].into_iter().chain(below.lines()).filter(|l| !l.is_empty()));
        // Old orders have only the minister's surnames.
        let (before, name) = match names::person(&before) {
            Some(_) if rest.is_empty() => {
                (String::new(), below.lines().next().and_then(names::person)?)
            }
            _ => (before, name),
        };
        return (opens_signature(&before) || (before.is_empty() && !name.is_empty()))
            .then_some((before, name));
    }
    // A sentence can start with a date too, but goes on without a dash.
    let has_dash = !date.as_str().ends_with(", ") && !date.as_str().ends_with(". ");
    if let Some(surnames) = names::person(rest).filter(|_| has_dash) {
        return Some((String::new(), surnames));
    }
    let signed = names::ending_after_comma(rest);
    let (before, name) = signed.unwrap_or((rest, ""));
    (opens_signature(rest) && (has_dash || signed.is_some())).then(|| (before.to_owned(), name))
}
