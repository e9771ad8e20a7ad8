//! The CELEX numbers of regulations, directives and decisions: `3`, the year, a letter for the kind,
//! and the act's number. Other acts are numbered in ways that their files do not show.

use crisol_text::letters::fold;

use crate::pattern::pattern;

/// Each kind's letter, its name, its code in Formex and in an ELI, and the folded stems of its name in
/// the official languages.
const KINDS: [(char, &str, &str, &str); 3] = [
    (
        'R',
        "Regulation",
        "reg",
        "regula reglement reglament regolament verordnung verordening forordning asetus maarus \
         rozporzadzenie narizeni nariadenie rendelet uredba κανονισμ регламент rialachan",
    ),
    (
        'L',
        "Directive",
        "dir",
        "directiv direttiva direktiv direktiiv richtlinie richtlijn dyrektywa smernic iranyelv \
         οδηγια директива treoir",
    ),
    (
        'D',
        "Decision",
        "dec",
        "decis deciz beschluss entscheidung besluit beschikking afgørelse beslut paatos otsus lemums \
         sprendimas decyzja rozhodnut hatarozat sklep odlocba odluka αποφασ решение cinneadh",
    ),
];
/// A corrigendum's first line holds the whole title of the act that it corrects.
const FIRST_LINE_CHARS_MAX: usize = 130;
/// Until then, acts on foreign policy and on justice had letters of their own.
const LISBON_YEAR: i16 = 2010;

pub(super) fn rank(celex: &str) -> Option<&'static str> {
    let letter = celex.strip_prefix('3')?.chars().nth(4)?;
    KINDS.into_iter().find(|kind| kind.0 == letter).map(|(_, name, ..)| name)
}

/// `code` is as in `REGIMP` or `dir_del`. `body` is the tag that follows the act's number, as in `EU`.
pub(super) fn of(code: &str, year: i16, number: u32, body: &str) -> Option<String> {
    let code = code.to_lowercase();
    let (letter, ..) = KINDS.into_iter().find(|(_, _, start, _)| code.starts_with(start))?;
    let is_apart = pattern!(r"^(?:JHA|JAI|JI|GAI|JBZ|CFSP|PESC|GASP|GBVB)$").is_match(body);
    let is_other_kind = ["decl", "decfr", "dec_fr"].iter().any(|it| code.starts_with(it));
    let is_usual = !is_other_kind && (year >= LISBON_YEAR || !is_apart) && number < 10_000;
    is_usual.then(|| format!("3{year}{letter}{number:04}"))
}

/// In an act's own address, as in `http://data.europa.eu/eli/dir_del/2024/1405/oj`.
pub(super) fn in_eli(address: &str) -> Option<String> {
    let parts = pattern!(r"/eli/([a-z_]+)/([0-9]{4})/([0-9]+)/oj$").captures(address)?;
    of(&parts[1], parts[2].parse().ok()?, parts[3].parse().ok()?, "")
}

/// The act's own number is in the first line of its title, or alone in a later one.
pub(super) fn in_title(lines: &[String], published: i16) -> Option<String> {
    let [first, others @ ..] = lines else { return None };
    if others.is_empty() || first.chars().count() > FIRST_LINE_CHARS_MAX {
        return None;
    }
    let folded = fold(first);
    let place = |stems: &str| stems.split(' ').filter_map(|stem| folded.find(stem)).min();
    let (_, code) = KINDS.iter().filter_map(|kind| Some((place(kind.3)?, kind.2))).min()?;
    let own =
        others.iter().filter(|line| pattern!(r"^\([0-9/]+/\p{L}[\p{L}, ]*\)$").is_match(line));
    let number = pattern!(concat!(
        r"\((\p{Lu}[\p{L}, ]*)\) (?:\p{L}{0,4}[.°º№]* ?)([0-9]{1,4})/([0-9]{1,4})\b",
        r"|\b([0-9]{1,4})/([0-9]{1,4})/(\p{Lu}+)"
    ));
    let found = [first].into_iter().chain(own).find_map(|line| number.captures(line))?;
    let part = |a, b| found.get(a).or(found.get(b)).map_or("", |it| it.as_str());
    let [left, right]: [i16; 2] = [part(2, 4).parse().ok()?, part(3, 5).parse().ok()?];
    let is_year = |number| (published - 2..=published).contains(&number);
    let (year, number) = match (is_year(left), is_year(right)) {
        (true, false) => (left, right),
        (false, true) => (right, left),
        // Since 2015 the year always comes first.
        (true, true) if left == right || published > 2015 => (left, right),
        _ => return None,
    };
    of(code, year, number as u32, part(1, 6))
}

#[test]
fn a_title_gives_only_the_acts_own_number() {
    for (title, published, celex) in [
        ("DURCHFÜHRUNGSVERORDNUNG (EU) Nr. 12/2011 DER KOMMISSION|vom 3. Mai", 2011, "32011R0012"),
        ("ΟΔΗΓΙΑ (ΕΕ) 2019/7 ΤΟΥ ΣΥΜΒΟΥΛΙΟΥ|της 2ας Μαΐου", 2019, "32019L0007"),
        ("РЕГЛАМЕНТ (ЕО) № 40/2008 НА СЪВЕТА|от 16 януари", 2008, "32008R0040"),
        ("COUNCIL DECISION|amending Directive 2009/4/EC|(2009/31/EU)", 2009, "32009D0031"),
        ("COUNCIL DECISION|amending Directive 2009/4/EC", 2009, ""),
        ("COUNCIL FRAMEWORK DECISION 2008/9/JHA|of 3 May", 2008, ""),
        ("DECISION OF THE EEA JOINT COMMITTEE No 12/2020|of 3 May", 2020, ""),
        ("Corrigendum to Directive 2009/4/EC of 3 May 2009 on lamps", 2009, ""),
    ] {
        let lines = Vec::from_iter(title.split('|').map(str::to_owned));
        assert_eq!(in_title(&lines, published).unwrap_or_default(), celex, "{title}");
    }
}
