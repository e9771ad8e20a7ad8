//! Telling a person's name from an office or a heading.

use crate::pattern::pattern;

const PARTICLES: [&str; 15] =
    ["de", "del", "la", "las", "los", "y", "e", "i", "van", "von", "da", "dos", "-", "–", "—"];
const NAME_MARKS: &str = "-‒–—―−.·'’´`";
const WORDS_MAX: usize = 10;

pub(super) fn is_ministry(department: &str) -> bool {
    pattern!(r"(?i)^(?:ministerio|presidencia del gobierno)").is_match(department)
}

/// `La Ministra de Defensa,` gives `Ministra de Defensa`.
pub(super) fn office(text: &str) -> String {
    // Scanned issues have `EI` for `El`.
    pattern!(r"^(?i:el|ei|la) ")
        .replace(text, "")
        .trim_end_matches([',', '.', ':', ' ', '–', '—', '-'])
        .to_owned()
}

/// The text without its final stop, if it reads as a full name.
pub(crate) fn person(text: &str) -> Option<&str> {
    let name = text.trim().trim_end_matches(['.', '»']);
    let words: Vec<&str> = name.split(' ').take(WORDS_MAX + 1).collect();
    let is_name_word = |word: &&str| {
        let is_spelt = word.chars().all(|c| c.is_alphabetic() || NAME_MARKS.contains(c));
        let is_capitalised = pattern!(r"^(?:d['’´]|[-–—])?\p{Lu}").is_match(word);
        PARTICLES.contains(word) || (is_spelt && is_capitalised)
    };
    let is_office_or_heading = pattern!(concat!(
        r"(?i)^(?:el|la|los|las|y|ane[xj]os?|ap[eé]ndices?|reglamento|estatutos?|texto|[ií]ndice|",
        r"t[ií]tulo|cap[ií]tulo|normas?|ilmos?|excmos?|sres|sra?)[ .]|ministr|president|secretari|director",
        // The second line of a long office.
        r"|\b(?:ambiente|p[uú]blicas?|democr[aá]tica|social(?:es)?|digital|ecol[oó]gica|demogr[aá]fico|",
        r"territorial|gobierno|exteriores|europea|cooperaci[oó]n|alimentaci[oó]n|hacienda|econom[ií]a)\b"
    ));
    // `Pesca y Alimentación` is the tail of an office: a name has two words before any `y`.
    let is_name = (2..=WORDS_MAX).contains(&words.len())
        && name.starts_with(char::is_uppercase)
        && words[1] != "y"
        && words.iter().all(is_name_word)
        && !is_office_or_heading.is_match(name);
    is_name.then_some(name)
}

/// Splits a line that ends with a name in capitals.
fn ending_in_capitals(line: &str) -> Option<(&str, &str)> {
    let is_capitals = |word: &&str| {
        let is_lowercase = |c: char| c.is_lowercase() && !"ªº".contains(c);
        !word.ends_with(',') && (PARTICLES.contains(word) || !word.contains(is_lowercase))
    };
    let length: usize = line.rsplit(' ').take_while(is_capitals).map(|word| word.len() + 1).sum();
    let (before, name) = line.split_at(line.len().saturating_sub(length.saturating_sub(1)));
    Some((before, person(name)?))
}

/// Splits `El Ministro de Cultura, Ana Vega Soto.` at its last comma.
pub(super) fn ending_after_comma(line: &str) -> Option<(&str, &str)> {
    let (before, name) = line.rsplit_once(',')?;
    Some((before, person(name)?))
}

/// `El Ministro de Minas.–Gil Paz` is two lines, and so is `El Ministro de Minas,GIL PAZ`.
fn split_before_name(line: &str) -> impl Iterator<Item = &str> {
    let dash = pattern!(r"\p{Ll}[.,:](?:( ?[–—-] ?)|()\p{Lu}{2})").captures(line);
    let dash = dash.and_then(|found| found.get(1).or(found.get(2)));
    let [start, end] = dash.map_or([line.len(); 2], |dash| [dash.start(), dash.end()]);
    [&line[..start], &line[end..]].into_iter().filter(|part| !part.is_empty())
}

/// False of a line that the next must complete.
fn ends_an_office(line: &str) -> bool {
    !pattern!(r"(?i) (?:[ye]|del?|el|las?|los|para|con)$").is_match(line)
}

/// What precedes the name, and the name, in a signature set on one or more lines.
pub(super) fn signed_lines<'a>(lines: impl Iterator<Item = &'a str>) -> (String, &'a str) {
    const LINES_MAX: usize = 5;
    const LINE_BYTES_MAX: usize = 300;
    let short = lines.take(LINES_MAX).take_while(|line| line.len() <= LINE_BYTES_MAX);
    let lines: Vec<&str> = short.flat_map(split_before_name).collect();
    for (index, line) in lines.iter().enumerate() {
        let follows_office = index > 0 && ends_an_office(lines[index - 1]);
        let own_line = || Some(("", person(line).filter(|_| follows_office)?));
        // With no final stop, what follows a comma may be more of the office.
        let same_line =
            || ending_after_comma(line).filter(|_| line.ends_with('.') || index + 1 == lines.len());
        let alone = ending_in_capitals(line);
        let next_is_name = || {
            lines
                .get(index + 1)
                .is_some_and(|next| matches!(ending_in_capitals(next), Some(("", _))))
        };
        let found = alone.or_else(own_line).or_else(|| same_line().filter(|_| !next_is_name()));
        if let Some((before, name)) = found {
            return ([&lines[..index], &[before]].concat().join(" ").trim_end().to_owned(), name);
        }
    }
    (lines.first().copied().unwrap_or_default().to_owned(), "")
}
