//! Whether some words of a text are a name of the list, and how surely.

use std::ops::Range;

use crisol_gazettes::companies::forms_at;
use crisol_text::folded::{Folded, is_word};
use crisol_text::words::{is_word_at, without_signs};

use super::name::Name;
use super::vocabulary::{is_given_name, is_particle};
use super::word::{Gap, Word, particles_end};

/// A passage of a document.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub(super) original: &'a [u8],
    pub(super) folded: &'a Folded,
}

impl<'a> Text<'a> {
    pub(super) fn bytes(self) -> &'a [u8] {
        self.folded.bytes()
    }

    fn written(self, place: Range<usize>) -> &'a str {
        str::from_utf8(&self.original[self.folded.original(place)]).unwrap_or_default()
    }

    pub(super) fn is_capitalised(self, word: &Word) -> bool {
        self.written(word.place.clone()).starts_with(char::is_uppercase)
    }

    /// Whether a neighbour could be one more word of a name.
    fn goes_on_with(self, word: &Word) -> bool {
        word.gap == Gap::Space && self.is_capitalised(word)
    }
}

/// The words of a text that spell a name's, in one of its orders.
pub(super) struct Mention<'a> {
    pub(super) text: Text<'a>,
    pub(super) name: &'a Name,
    /// Which of the name's words comes first.
    pub(super) first: usize,
    pub(super) words: &'a [Word<'a>],
    /// Words among them that the name lacks.
    pub(super) extra: &'a [Word<'a>],
}

/// In the folded text.
pub(super) struct Verdict {
    pub(super) place: Range<usize>,
    pub(super) is_variant: bool,
}

impl Mention<'_> {
    pub(super) fn judge(&self) -> Option<Verdict> {
        let place = self.words[0].place.start..self.words.last()?.place.end;
        if self.words.len() != self.name.words.len() || self.ends_within_a_word(place.end) {
            return None;
        }
        let mut verdict = Verdict { place, is_variant: false };
        self.check_words(&mut verdict)?;
        self.check_extra_words(&mut verdict)?;
        self.check_outer_particles(&mut verdict)?;
        match self.name.form {
            Some(_) => self.check_form(&mut verdict)?,
            None if self.name.may_be_a_person() => self.check_neighbours(&mut verdict)?,
            None => {}
        }
        Some(verdict)
    }

    fn ends_within_a_word(&self, end: usize) -> bool {
        is_word_at(self.text.bytes(), end) && is_word(self.text.bytes()[end - 1])
    }

    /// Whether the text gives the surnames first, as official lists do.
    fn has_surnames_first(&self) -> bool {
        match self.name.comma {
            Some(_) => self.first == 0,
            None => self.first > 0 && !self.restores_given_name(),
        }
    }

    /// Whether the list has `VEGA SOTO ANA` and the text `Ana Vega Soto`.
    fn restores_given_name(&self) -> bool {
        let is_given = |word: usize| is_given_name(&self.name.words[word].letters);
        !is_given(0) && (self.first..self.words.len()).all(is_given)
    }

    fn may_lack_comma_at(&self, word: usize) -> bool {
        let name = self.name;
        (self.first == 0 && name.comma.is_none() && name.may_be_a_person())
            && !is_given_name(&name.words[0].letters)
            && (word > 1 || is_given_name(&name.words[word].letters))
    }

    /// The place among the text's words at which the name's own first word comes.
    fn turn(&self) -> usize {
        self.words.len() - self.first
    }

    fn check_words(&self, verdict: &mut Verdict) -> Option<()> {
        for (place, (found, own)) in
            self.words.iter().zip(self.name.words_from(self.first)).enumerate()
        {
            if *found.letters != own.letters {
                return None;
            }
            let lost_tilde =
                own.has_tilde && !self.text.written(found.place.clone()).contains(['ñ', 'Ñ']);
            verdict.is_variant |= lost_tilde || found.is_abbreviated != own.is_abbreviated;
            let Some(last) = self.words[..place].last() else { continue };
            let particles = without_signs(&self.text.bytes()[found.particles.clone()]);
            verdict.is_variant |= particles != own.particles;
            let is_turn = place == self.turn();
            let is_initial = last.letters.len() == 1 || last.letters.len() != last.place.len();
            verdict.is_variant |= match found.gap {
                Gap::Space => is_turn && self.name.comma.is_none(),
                Gap::Comma if is_turn => !self.has_surnames_first(),
                Gap::Dot if is_initial => false,
                _ if !is_turn && own.gap > Gap::Space => false,
                Gap::Comma if self.name.form.is_some() => false,
                // The list has `VEGA SOTO ANA`, without its comma.
                Gap::Comma if self.may_lack_comma_at(place) => !is_given_name(&found.letters),
                // The cells of a table often end with a stop.
                Gap::Dot if is_turn || is_given_name(&last.letters) => true,
                _ => return None,
            };
        }
        Some(())
    }

    /// Middle names. Between just two words, an unknown one is more likely a surname.
    fn check_extra_words(&self, verdict: &mut Verdict) -> Option<()> {
        let Some(last) = self.extra.last() else { return Some(()) };
        let is_given = |word: &Word| word.letters.len() == 1 || is_given_name(&word.letters);
        let before = self.words.partition_point(|word| word.place.start < last.place.start);
        let follows_given_names = self.words[1..before].iter().all(is_given);
        let surnames = self.words.len() - before;
        verdict.is_variant = true;
        let are_given = self.extra.iter().all(is_given);
        let fits = match self.has_surnames_first() {
            // As in `Vega Soto, M. Pilar` for Pilar Vega Soto.
            true => {
                are_given
                    && before == self.name.comma.unwrap_or(self.turn())
                    && self.extra[0].gap == Gap::Comma
            }
            false => {
                follows_given_names
                    && (surnames >= 2 || are_given)
                    && self.extra.iter().all(|word| word.gap == Gap::Space)
            }
        };
        (fits && self.name.may_be_a_person()).then_some(())
    }

    /// Those before the first word, as in `De la Vega Soto, Ana`, and those after the last.
    fn check_outer_particles(&self, verdict: &mut Verdict) -> Option<()> {
        let text = self.text.bytes();
        let wanted = &self.name.words[self.first].particles;
        let (mut leading, mut start) = (Vec::new(), verdict.place.start);
        while leading.len() < wanted.len()
            && let Some(word) = Word::before(text, start)
            && (word.gap < Gap::Stop && is_particle(&word.letters))
        {
            leading.splice(0..0, word.letters.iter().copied());
            start = word.place.start;
        }
        if leading == *wanted {
            verdict.place.start = start;
        }
        let own_last = &self.name.last_particles;
        let gap_max = if own_last.is_empty() { Gap::Space } else { Gap::Comma };
        let end = particles_end(text, verdict.place.end, gap_max);
        let trailing = without_signs(&text[verdict.place.end..end]);
        let has_own_last = self.first == 0 && trailing.starts_with(own_last);
        // Before a word in lowercase they start a phrase, as in `Vega Soto, Ana de la categoría`.
        let ends_the_name = self.has_surnames_first()
            && !trailing.is_empty()
            && (self.text.written(verdict.place.end..end).contains(char::is_uppercase)
                || Word::any_after(text, end).is_none_or(|next| next.gap > Gap::Space));
        if ends_the_name || (has_own_last && !own_last.is_empty()) {
            verdict.place.end = end;
        }
        let differ = leading != *wanted
            || (!own_last.is_empty() && !has_own_last)
            || (ends_the_name && trailing != *own_last);
        verdict.is_variant |= differ;
        // `La Caixa` is not any `caixa`.
        (!differ || self.words.len() > 1).then_some(())
    }

    fn check_form(&self, verdict: &mut Verdict) -> Option<()> {
        let own = self.name.form?;
        let text = self.text.bytes();
        let next = Word::any_after(text, verdict.place.end).filter(|next| next.gap < Gap::Stop);
        let start = next.as_ref().map_or(text.len(), |next| next.place.start);
        let forms = forms_at(text, start);
        // The `u` of `Faros, S.A. u otra` is no part of the form.
        let is_all_form = |&(_, end): &(_, usize)| {
            let written = self.text.written(start..end);
            !written.rsplit(' ').next().is_some_and(|last| ["u", "e", "l", "d"].contains(&last))
        };
        let Some((form, end)) = forms.into_iter().rfind(is_all_form) else {
            // With no form, only a whole name of several words is likely to be the company's.
            let next = Word::after(text, verdict.place.end);
            let is_whole = self.text.is_capitalised(&self.words[0])
                && !next.is_some_and(|next| self.text.goes_on_with(&next));
            verdict.is_variant = true;
            return (is_whole && self.words.len() > 1).then_some(());
        };
        let has_last_dot = text[start..end].contains(&b'.') && text.get(end) == Some(&b'.');
        verdict.place.end = end + usize::from(has_last_dot);
        verdict.is_variant |= form != own;
        form.is_kin_of(own).then_some(())
    }

    /// What stands on each side tells a person from the halves of two others, as in
    /// `Luis Vega Soto, Ana Mora Gil`, and from one with another given name.
    fn check_neighbours(&self, verdict: &mut Verdict) -> Option<()> {
        let text = self.text.bytes();
        let goes_on = |word: &Word| self.text.goes_on_with(word);
        let before = Word::before(text, verdict.place.start).filter(goes_on);
        let after = Word::after(text, verdict.place.end).filter(goes_on);
        let [given_before, given_after] = [&before, &after].map(|neighbour| {
            neighbour.as_ref().filter(|it| it.letters.len() == 1 || is_given_name(&it.letters))
        });
        let given_before = given_before.filter(|word| word.letters.len() > 1);
        if !self.has_surnames_first() {
            if let Some(given) = given_before.filter(|_| is_given_name(&self.words[0].letters)) {
                verdict.place.start = given.place.start;
                verdict.is_variant = true;
            }
            let is_hyphenated = text.get(verdict.place.end) == Some(&b'-');
            if let Some(rest) =
                after.filter(|it| is_hyphenated && it.place.start == verdict.place.end + 1)
            {
                verdict.place.end = rest.place.end;
                verdict.is_variant = true;
            }
            return Some(());
        }
        if self.name.comma.is_none() {
            let has_comma = self.words[self.turn()].gap == Gap::Comma;
            let is_usual = self.name.surnames_start_at(self.first);
            let stands_alone = before.is_none() && after.is_none();
            let is_a_name = self.words.iter().all(|word| self.text.is_capitalised(word));
            let is_likely = match (is_usual, has_comma) {
                (true, true) => is_a_name || self.words.len() > 2,
                (true, false) => is_a_name && (self.words.len() > 2 || stands_alone),
                (false, _) => is_a_name && has_comma && stands_alone,
            };
            if !is_likely {
                return None;
            }
            verdict.is_variant |= !is_usual;
        }
        if given_before.is_some() && after.is_some() {
            return None;
        }
        if let Some(given) = given_after {
            verdict.place.end = given.place.end;
        }
        verdict.is_variant |= given_before.is_some() || given_after.is_some();
        Some(())
    }
}
