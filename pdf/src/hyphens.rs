//! Whether a hyphen at a line's end only breaks a word, or belongs to it.

use rustc_hash::FxHashSet;

const HYPHENS: [char; 4] = ['-', '\u{2010}', '\u{2011}', '\u{ad}'];
/// Shorter words are too often the syllables of a longer one.
const PART_CHARS_MIN: usize = 4;

/// The words that a document has within its lines, in lowercase.
pub(crate) struct Vocabulary(FxHashSet<String>);

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || HYPHENS.contains(&c)
}

/// The line without its last hyphen, if that follows a letter or a digit.
pub(crate) fn before_hyphen(line: &str) -> Option<&str> {
    line.strip_suffix(HYPHENS).filter(|start| start.ends_with(char::is_alphanumeric))
}

impl Vocabulary {
    pub(crate) fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let (mut written, mut is_broken) = (FxHashSet::default(), false);
        for line in lines {
            let mut words = line.split(|c| !is_in_word(c)).skip(is_broken.into()).peekable();
            is_broken = before_hyphen(line).is_some();
            while let Some(word) = words.next() {
                written.extend((!is_broken || words.peek().is_some()).then_some(word));
            }
        }
        Self(written.into_iter().map(|word| word.replace(HYPHENS, "-").to_lowercase()).collect())
    }

    /// Ends a line so that the next can be added to it, and gives what to add.
    pub(crate) fn join(&self, line: &mut String, next: &str) -> String {
        let Some(start) = before_hyphen(line).filter(|_| next.starts_with(is_in_word)) else {
            return format!(" {next}");
        };
        // Portuguese repeats a word's own hyphen on the next line.
        if next.starts_with(HYPHENS) || !self.keeps_hyphen(start, next) {
            line.truncate(start.len());
        }
        next.to_owned()
    }

    fn keeps_hyphen(&self, start: &str, next: &str) -> bool {
        let left = start.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let right = next.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let is_one_case = (left.ends_with(char::is_alphabetic)
            && right.starts_with(char::is_lowercase))
            || (left.ends_with(char::is_uppercase) && right.chars().all(char::is_uppercase));
        let has = |word: &str| self.0.contains(&word.to_lowercase());
        let is_word = |part: &str| part.chars().count() >= PART_CHARS_MIN && has(part);
        !has(&format!("{left}{right}"))
            && (!is_one_case
                || has(&format!("{left}-{right}"))
                || (is_word(left) && is_word(right)))
    }
}

#[test]
fn a_hyphen_stays_only_where_it_is_the_words_own() {
    let vocabulary = Vocabulary::of(["a long-term plan for there, fore and therefore"].into_iter());
    for (line, next, joined) in [
        ("la adminis-", "tración", "la administración"),
        ("ADMINIS-", "TRACIÓN", "ADMINISTRACIÓN"),
        ("a long-", "term plan", "a long-term plan"),
        ("there-", "fore", "therefore"),
        ("Castilla-", "La Mancha", "Castilla-La Mancha"),
        ("2014-", "2020", "2014-2020"),
        ("Decreto-", "-Lei", "Decreto-Lei"),
        ("uno -", "dos", "uno - dos"),
    ] {
        let mut line = line.to_owned();
        let rest = vocabulary.join(&mut line, next);
        assert_eq!(line + &rest, joined);
    }
}
