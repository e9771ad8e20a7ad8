//! The people whom a decree's title names.

use crate::pattern::pattern;

/// The names after `don` or `doña`, which may follow a rank, or straight after `a`, joined by `; `.
pub(super) fn people(text: &str) -> String {
    let mut names: Vec<String> = Vec::new();
    // Names after a bare comma. They are a list's only if an `y` ends it: else they are a rank.
    let mut listed: Vec<&str> = Vec::new();
    let mut goes_on = false;
    let mut has_honorific = false;
    for (joint, part) in parts(text) {
        let is_comma = joint.trim_end().ends_with([',', ';']);
        let repeats_a = pattern!(r"(?i) al? $").is_match(joint);
        let honorific = pattern!(r"(?:^| )(?:(?i:don|doña)|Dña\.?|D\.?[ªa]\.?) |^ ?(?:a )?D\. ");
        let after_honorific = honorific.find(part).map(|found| &part[found.end()..]);
        let first_bare = || {
            let found = pattern!(r"(?:^| )[aA] (\p{Lu}.*)").captures(part)?.get(1)?;
            names.is_empty().then_some(found.as_str())
        };
        let start = after_honorific.or_else(first_bare);
        let (name, is_whole) = cut(start.unwrap_or(part));
        let is_capitalised = name.starts_with(char::is_uppercase);
        match names.last_mut() {
            _ if start.is_some() || (repeats_a && is_capitalised) => {
                has_honorific = after_honorific.is_some();
                listed.clear();
                names.push(name.to_owned());
            }
            Some(last) if goes_on && is_another_person(last, name, has_honorific) => {
                listed.push(name);
                if !is_comma {
                    names.extend(listed.drain(..).map(str::to_owned));
                }
            }
            Some(last) if goes_on && !is_comma && listed.is_empty() && is_surname(name) => {
                last.push_str(joint);
                last.push_str(name);
            }
            _ => {
                goes_on = false;
                continue;
            }
        }
        goes_on = is_whole;
    }
    names.join("; ")
}

/// The text cut at each comma and `y`. Each part has what joins it to the one before.
fn parts(text: &str) -> Vec<(&str, &str)> {
    let mut parts = Vec::new();
    let (mut joint, mut start) = ("", 0);
    for next in pattern!(r"(?i)(?:,? [ye]|[,;]) (?:al? )?").find_iter(text) {
        parts.push((joint, &text[start..next.start()]));
        (joint, start) = (next.as_str(), next.end());
    }
    parts.push((joint, &text[start..]));
    parts
}

/// A name may hold ` de `, foreign particles and brackets, so it runs until words of the grant.
/// Also says whether it fills the text.
fn cut(text: &str) -> (&str, bool) {
    let end = pattern!(concat!(
        r"(?i) (?:del resto|(?:de )?(?:las?|sus?|una) penas?|de la (?:mitad|parte)|condenad[oa]s?",
        r"|por|que|con|en (?:el|la))(?: |\.|$)"
    ))
    .find(text);
    let name = &text[..end.map_or(text.len(), |end| end.start())];
    (name.trim_end_matches(['.', ',', ' ']), end.is_none())
}

fn is_surname(text: &str) -> bool {
    pattern!(r"^(?:del? (?:l[ao]s? )?)?\p{Lu}").is_match(text)
        && !pattern!(r"(?i)^otr[oa]s\b").is_match(text)
}

/// `Gil Mora y Paz` is one person, and `Gil Mora y Ana Paz` two. After `don`, which speaks of one,
/// it takes a whole name of three words to make two.
fn is_another_person(before: &str, name: &str, has_honorific: bool) -> bool {
    let is_particle = |word: &&str| pattern!(r"(?i)^(?:del?|l[ao]s?)$").is_match(word);
    let words = |name: &str| name.split(' ').filter(|word| !is_particle(word)).count();
    let starts_as_surname = pattern!(r"(?i)^(?:del? |garcía |\S{2,}ez |otr[oa]s )").is_match(name);
    let is_plain_pair = name.split(' ').count() == 2 || words(before) >= 3;
    name.starts_with(char::is_uppercase)
        && !starts_as_surname
        && words(before) >= 2
        && (words(name) >= 3 || (words(name) == 2 && is_plain_pair && !has_honorific))
}
