//! Pardons and letters of naturalisation. The title decides: bodies grant in many wordings.

use super::people::people;
use crate::document::{NATIONALITY, PARDON};
use crate::pattern::pattern;

/// What a decree grants, and to whom. The name is empty if the title gives none.
pub(super) fn granted(title: &str) -> Option<(&'static str, String)> {
    // Only the decree's own clause counts. One that corrects or amends a grant repeats the grant's
    // title, but later.
    let opening = pattern!(concat!(
        r"(?i)^(?:real(?:es)? )?decreto.*?",
        r"(?:[ ,]por (?:el|la|los) (?:que|cual),? (?:se )?|[ ,]sobre |, de (?P<noun>indulto ))"
    ))
    .captures(title)?;
    let (noun, opening) = (opening.name("noun"), opening.get_match());
    if pattern!(r"(?i)decreto.*decreto").is_match(opening.as_str()) {
        return None;
    }
    let clause = &title[noun.map_or(opening.end(), |noun| noun.start())..];
    // The person follows the grant, unless `to` has them in the middle of it.
    let pardon = pattern!(concat!(
        r"(?i)^(?:indultan?|indulto|concesi[oó]n del? indulto",
        r"|conmutan?(?: parcialmente)?(?P<late_to> al? .*?)??,? (?:(?:el resto|parte) de )?(?:las?|sus?|una) penas?",
        r"|(?:conceden?|otorgan?)(?P<to> al? (?:\S+ )*?(?:don|doña) .*?| a (?-i:\p{Lu}).*?)?,? (?:el |un )?indultos?)",
        r"(?: (?:parcial|total|particular)(?:mente)?)?(?:[ ,.]|$)"
    ));
    let nationality = pattern!(concat!(
        r"(?i)^(?:conceden?|otorgan?|concesi[oó]n de)(?P<to> a .*?)?,? (?:la )?",
        r"(?:nacionalidad española,?(?P<late_to> a .*?)?,? (?:por|mediante) carta de naturaleza",
        r"|(?:por )?carta de naturaleza(?:,? la nacionalidad española)?)"
    ));
    [(PARDON, pardon), (NATIONALITY, nationality)].into_iter().find_map(|(kind, wording)| {
        let grant = wording.captures(clause)?;
        let to = grant.name("to").or_else(|| grant.name("late_to"));
        Some((kind, people(to.map_or(&clause[grant.get_match().end()..], |to| to.as_str()))))
    })
}

/// The courts and the offences in a pardon's recital, as published, each list joined by `; `.
pub(super) fn conviction(text: &str) -> (String, String) {
    let recital = pattern!(r"Vengo (?:en|a) ").split(text).next().unwrap_or(text);
    let court = pattern!(concat!(
        r"(?:[Cc]ondenad[oa]s?,? (?:[^\n;]{0,100}? )??(?:por|del?)|; y? ?por) (?:(?:el|la) )?",
        r"((?:Juzgado|Audiencia|Tribunal|Sala|Secci[oó]n|Consejo de Guerra)[^\n]*?)",
        r"(?:,? (?:en (?:sendas |la |las )?[Ss]entencias?|en (?:el|la) (?:[Ss]umario|[Cc]ausa|[Pp]rocedimiento)|",
        r"en [Dd]iligencias|de fecha|como |por (?:un|dos|tres|el|los) delito|a las? penas?|que,? en )|;|\n|$)"
    ));
    let offence = pattern!(concat!(
        r"(?:(?:de|[;,]|[;,] y) (otros? de [^\n]*?)|",
        r"((?:(?:un|una|otro|otra|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|sendos|varios|[0-9]+) )?",
        r"(?:delitos?|faltas?)[ ,][^\n]*?))",
        r"(?:,? (?:a (?:la|las|sendas|una|dos|tres|cuatro) penas?|a \S+ (?:años?|meses|mes|días)|previst[oa]s?|",
        r"por hechos cometidos|en el que se han)[ ,]|;|\.? ?\n|\.?$)"
    ));
    let all = |pattern: &regex::Regex| {
        let found =
            pattern.captures_iter(recital).filter_map(|found| found.get(1).or(found.get(2)));
        found.map(|part| part.as_str().trim_end_matches([',', '.'])).collect::<Vec<_>>().join("; ")
    };
    (all(court), all(offence))
}
