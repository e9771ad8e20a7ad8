//! Links between acts: those that the publisher lists, and those that only a title tells of.

use crisol_text::letters;
use regex::Regex;

use super::values::without_stop;
use crate::document::is_id;
use crate::pattern::pattern;
use crate::reports::{Kind, Reference};

/// By a part of the publisher's label. The first that fits decides.
const KINDS: [(Kind, &[&str]); 10] = [
    (Kind::Corrects, &["correccion", "corrige"]),
    (Kind::Confirms, &["convalida", "vigencia", "ratifica"]),
    (Kind::Repeals, &["deroga", "sin efecto"]),
    (Kind::Annuls, &["anula"]),
    (Kind::Suspends, &["suspen"]),
    (
        Kind::Amends,
        &["modifica", "anade", "suprime", "sustituye", "actualiza", "enmienda", "renumera"],
    ),
    (Kind::Extends, &["prorroga", "amplia"]),
    (Kind::Implements, &["conformidad", "desarrolla", "transpone"]),
    (Kind::Challenges, &["recurso", "cuestion", "conflicto", "impugna"]),
    (Kind::Decides, &["declara", "dictada"]),
];

/// An act's rank with its number or its date, as in `Ley 35/2006, de 28 de noviembre`.
fn act_name() -> &'static Regex {
    pattern!(concat!(
        r"(?:Real Decreto(?:[- ][Ll]ey| [Ll]egislativo)?|Decreto(?:[- ][Ll]ey)?(?: Foral)?(?: [Ll]egislativo)?",
        r"|Ley(?: Orgánica| Foral)?|Orden(?: Foral| Ministerial)?|Resolución|Circular|Instrucción|Acuerdo",
        r"|Sentencia|Auto|Reglamento|Directiva|Decisión|Convenio)",
        r"(?: (?:\([A-Z, ]+\) )?[A-Z]{0,5}/?[0-9]+(?:/[0-9A-Z]+)+(?:,? de [0-9]{1,2} de [a-z]+(?: de [0-9]{4})?)?",
        r"| de [0-9]{1,2} de [a-z]+ de [0-9]{4})"
    ))
}

/// The name by which other acts cite the one with this title.
pub(super) fn name_in(title: &str) -> Option<&str> {
    act_name().find(title).filter(|found| found.start() == 0).map(|found| found.as_str())
}

/// The acts that a text names. In `el Reglamento de la Ley 9/2011, aprobado por Real Decreto 8/2020`, the
/// law is only part of what the decree is called.
fn names_in(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    let approval = pattern!(r"^(?:, de [^,]+)?,? aprobad[oa] (?:por|mediante) ");
    act_name().find_iter(text).filter(|name| !approval.is_match(&text[name.end()..]))
}

fn kind_of(relation: &str, note: &str) -> Kind {
    let label = letters::fold(relation);
    let fits = KINDS.iter().find(|(_, parts)| parts.iter().any(|part| label.contains(part)));
    match fits.map(|(kind, _)| *kind) {
        // A court `DECLARA` anything, and only the note says what.
        Some(Kind::Decides)
            if pattern!(r"(?i)nulidad|\bnul[oa]s?\b|inconstitucionalidad (?:de|y)")
                .is_match(note)
                && !note.contains("desestima") =>
        {
            Kind::Annuls
        }
        None if label == "se dicta" => Kind::Decides,
        kind => kind.unwrap_or(Kind::Cites),
    }
}

/// A link of `<analisis>`.
pub(super) fn listed(is_later: bool, target: &str, relation: &str, note: &str) -> Reference {
    let kind = kind_of(relation, note);
    let mut names = names_in(note);
    // A note on an earlier act names it first, and one on a later act ends with `por` and its name.
    let name = match is_later {
        true => names
            .filter(|it| note[..it.start()].ends_with("por ") || note[..it.start()].ends_with(": "))
            .last(),
        false => names.next(),
    };
    let names_a_part = || {
        let part = pattern!(concat!(
            r"(?i)\b(?:arts?\b|artículo|apartado|párrafo|disposici|anexo|capítulo|título|secci[oó]n|precepto",
            r"|lo indicado|parcial|en cuanto|inciso|regla\b|norma\b|la modificación|excep|salvo)"
        ));
        part.is_match(note)
    };
    Reference {
        relation: Some(relation.to_owned()).filter(|relation| !relation.is_empty()),
        kind,
        is_later,
        target: Some(target.to_owned()).filter(|target| is_id(target)),
        target_name: name.map(|name| name.as_str().to_owned()),
        in_part: matches!(kind, Kind::Repeals | Kind::Annuls).then(names_a_part),
        note: note.trim_start_matches([',', ' ']).to_owned(),
    }
}

/// What an act's own title says that it changes. A title may quote the title of that other act, with
/// clauses of its own, so only its first clause counts.
pub(super) fn in_title(title: &str) -> Vec<Reference> {
    let Some((kind, clause)) = first_change(title) else { return Vec::new() };
    let own = pattern!(r",? por (?:el|la|los|las) que ").split(clause).next().unwrap_or(clause);
    let link = |target_name: Option<String>, before: &str| Reference {
        relation: None,
        kind,
        is_later: false,
        target: None,
        target_name,
        in_part: (kind == Kind::Repeals)
            .then(|| listed(false, "", "DEROGA", before).in_part)
            .flatten(),
        note: without_stop(clause).unwrap_or_default(),
    };
    let quotes_a_change =
        pattern!(r"que se (?:modific|derog|corrig)|de modificación").find_at(clause, own.len());
    let searched = &clause[..quotes_a_change.map_or(clause.len(), |found| found.start())];
    let is_target = |(place, name): &(usize, regex::Match)| match place {
        0 => name.start() < own.len(),
        _ => pattern!(r"(?:[,;]| y) (?:el|la) $").is_match(
            &searched[searched.floor_char_boundary(name.start().saturating_sub(8))..name.start()],
        ),
    };
    let names = names_in(searched).enumerate().filter(is_target);
    let links = Vec::from_iter(
        names.map(|(_, it)| link(Some(it.as_str().to_owned()), &clause[..it.start()])),
    );
    // `se modifica la de 15 de enero de 2021` means an act of its own rank.
    if let Some(date) =
        pattern!(r"^\S+(?: \S+){0,3}? (?:la|el) (de [0-9]{1,2} de [a-z]+ de [0-9]{4})")
            .captures(own)
    {
        let rank = title.split(' ').next().unwrap_or_default();
        return vec![link(Some(format!("{rank} {}", &date[1])), "")];
    }
    let names_an_act = pattern!(
        r"\b(?:Ley|Decreto|Orden|Resolución|Reglamento|Código|Convenio|Acuerdo|Estatutos?|Instrucción|Circular)\b"
    );
    if links.is_empty() && names_an_act.is_match(own) { vec![link(None, own)] } else { links }
}

fn first_change(title: &str) -> Option<(Kind, &str)> {
    if title.starts_with("Corrección de err") {
        return Some((Kind::Corrects, title));
    }
    if !title.contains("modifica")
        && !["deroga", "corrige", "sin efecto", "reforma"].iter().any(|it| title.contains(it))
    {
        return None;
    }
    let is_act =
        pattern!(r"^(?:Real Decreto|Decreto|Ley|Orden|Resolución|Circular|Instrucción|Acuerdo)\b");
    let clause = pattern!(
        r"por (?:el|la) que(?:, [^,]+,)? (se .*)|, (de (?:modificación|reforma|derogación) .*)"
    );
    let found = clause.captures(title).filter(|_| is_act.is_match(title))?;
    let clause = found.get(1).or(found.get(2))?.as_str();
    // The change may be the last thing that the act does: `se aprueba el reglamento y se modifica…`
    let verb = pattern!(
        r"^(?:de (?:modificación|reforma|derogación)|se (?:modifica|deroga|corrige|dejan? sin efecto))| y se (?:modifica|deroga)"
    );
    let verb = verb.find(clause).filter(|verb| !clause[..verb.start()].contains(" que se "))?;
    let kind = kind_of(&verb.as_str().replace("reforma", "modifica"), "");
    Some((kind, clause[verb.start()..].trim_start_matches(" y ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_gives_a_kind_and_a_note_gives_the_other_act() {
        let law = "Ley 3/2030, de 5 de mayo";
        for (is_later, relation, note, kind, in_part) in [
            (false, "DEROGA", "la Ley 3/2030, de 5 de mayo", Kind::Repeals, Some(false)),
            (
                true,
                "SE DEROGA",
                "el art. 4, en la redacción del Decreto 1/2029, por Ley 3/2030, de 5 de mayo",
                Kind::Repeals,
                Some(true),
            ),
            (
                false,
                "AÑADE",
                "un art. 6 a la Ley 3/2030, de 5 de mayo, que cita la Ley 1/2020",
                Kind::Amends,
                None,
            ),
            (false, "DECLARA la vigencia", "de la Ley 3/2030, de 5 de mayo", Kind::Confirms, None),
            (
                false,
                "DECLARA",
                "la nulidad del art. 2 de la Ley 3/2030, de 5 de mayo",
                Kind::Annuls,
                Some(true),
            ),
            (
                false,
                "DECLARA",
                "la desestimación del recurso contra la Ley 3/2030, de 5 de mayo",
                Kind::Decides,
                None,
            ),
            (false, "ALGO NUEVO", "la Ley 3/2030, de 5 de mayo", Kind::Cites, None),
        ] {
            let link = listed(is_later, "---", relation, note);
            assert_eq!((link.kind, link.in_part, link.target), (kind, in_part, None), "{note}");
            assert_eq!(link.target_name.as_deref(), Some(law), "{note}");
        }
    }

    #[test]
    fn a_title_tells_only_of_what_its_own_act_changes() {
        for (title, expected) in [
            (
                "Orden FAR/2/2031, de 3 de mayo, por la que se modifican la Orden FAR/9/2030, de 1 de abril, por la que se regulan los faros, y el Real Decreto 7/2029, de 2 de enero.",
                "Amends Orden FAR/9/2030, de 1 de abril; Amends Real Decreto 7/2029, de 2 de enero",
            ),
            (
                "Orden FAR/2/2031, de 3 de mayo, por la que se corrigen errores de la Orden FAR/9/2030, por la que se modifica la Ley 1/2020 y la Ley 2/2020.",
                "Corrects Orden FAR/9/2030",
            ),
            (
                "Corrección de erratas de la Ley 3/2030, de 5 de mayo, de faros.",
                "Corrects Ley 3/2030, de 5 de mayo",
            ),
            ("Ley 4/2031, de 6 de junio, de modificación de la Ley 3/2030.", "Amends Ley 3/2030"),
            (
                "Real Decreto 8/2031, de 6 de junio, por el que se crea un faro y se deroga el Decreto 5/1970.",
                "Repeals Decreto 5/1970",
            ),
            (
                "Resolución de 2 de mayo de 2031, de Faros, por la que se modifica la de 1 de abril de 2030.",
                "Amends Resolución de 1 de abril de 2030",
            ),
            ("Ley 4/2031, de 6 de junio, por la que se modifica el Código Civil.", "Amends "),
            (
                "Real Decreto 8/2031, de 6 de junio, por el que se modifica el Reglamento de la Ley 9/2011, de 2 de junio, aprobado por Real Decreto 8/2020.",
                "Amends Real Decreto 8/2020",
            ),
            (
                "Sentencia de 2 de mayo de 2031, contra la Orden FAR/9/2030, por la que se modifica la Ley 1/2020.",
                "",
            ),
            (
                "Resolución de 2 de mayo de 2031, por la que se publica el Acuerdo por el que se modifica la Ley 1/2020.",
                "",
            ),
            ("Resolución de 2 de mayo de 2031, por la que se modifica el horario de un faro.", ""),
        ] {
            let links = in_title(title).into_iter();
            let links =
                links.map(|it| format!("{:?} {}", it.kind, it.target_name.unwrap_or_default()));
            assert_eq!(Vec::from_iter(links).join("; "), expected, "{title}");
        }
    }
}
