//! The people whom a title or a sentence appoints or dismisses.

use std::ops::Range;

use regex::Regex;

use crate::boe::values::without_stop;
use crate::pattern::pattern;
use crate::reports::{Action, Appointment};

const NAME_WORDS_MAX: usize = 12;

/// How posts start. No given name or surname does.
pub(super) fn post_word() -> &'static Regex {
    pattern!(concat!(
        r"(?i)^(?:(?:vice|sub)?(?:president|secretari|director|delegad|gobernador)|ministr[oa]|catedr[aá]tic|profesor",
        r"|vocal|jef[ea]\b|embajador|magistrad|jueza?\b|fiscal\b|consejer|general\b|funcionari|letrad|notari|registrador",
        r"|inspector|interventor|abogad|rectora?\b|comisionad|representante|miembro|personal\b|t[eé]cnic[oa]|asesor)"
    ))
}

/// Group 1 is set for a dismissal.
pub(super) fn verb() -> &'static Regex {
    pattern!(concat!(
        r"(?i)\b(?:((?:(?:dispone|disponer|declara|declarar|acuerda|acordar) (?:el|los) ceses?|cesan?|cesar|cese|ceses",
        r"|(?:acepta|aceptar|admite) la (?:renuncia|dimisión)|releva|destituye))",
        r"|nombran?|nombrar|nombramientos?|designan?|designar|reeligen?|promueven?|promover|adjudican?|adjudicar",
        r"|destinan?|destinar|integran?|integrar|ascienden?|confirman?)\b"
    ))
}

pub(super) fn honorific() -> &'static Regex {
    pattern!(r"(?:^|\b)(?:(?i:don|doña)|Dña\.?|D\.?ª\.?|D\.) ")
}

/// How many bytes of a text are the name that it starts with.
pub(super) fn name_length(text: &str) -> usize {
    let is_particle = |word: &str| {
        pattern!(r"^(?:del?|l[ao]s?|[yei]|d[ao]s?|di|v[ao]n|der|el|-)$").is_match(word)
    };
    let (mut length, mut at) = (0, 0);
    for word in text.split(' ').take(NAME_WORDS_MAX) {
        let bare = word.trim_end_matches([',', ';', ':', '.', '»', ')']);
        let is_name_word = pattern!(r"^(?:[dl]['’´])?\p{Lu}[\p{L}'’´·.-]*$").is_match(bare)
            && !post_word().is_match(bare)
            && !pattern!(r"^(?i:don|doña|d\.?n\.?i|n\.?i\.?[fe]|n\.?r\.?p)$").is_match(bare);
        if !is_name_word && !is_particle(word) {
            break;
        }
        let is_initial = bare.chars().count() == 1 && word.ends_with('.');
        if is_name_word {
            length = at + if is_initial { word.len() } else { bare.len() };
        }
        if bare.len() < word.len() && !is_initial {
            break;
        }
        at += word.len() + 1;
    }
    length
}

/// Each of its verbs governs the text up to the next one.
pub(super) fn appointments(sentence: &str) -> Vec<Appointment> {
    let verbs = Vec::from_iter(
        verb().captures_iter(sentence).filter_map(|it| Some((it.get(0)?, it.get(1).is_some()))),
    );
    let ends = verbs.iter().skip(1).map(|(next, _)| next.start()).chain([sentence.len()]);
    let mut rows = Vec::new();
    for (&(verb, is_dismissal), end) in verbs.iter().zip(ends) {
        // As in `con efectos de la fecha de cese de` or `se deja sin efecto el nombramiento de`.
        let before =
            &sentence[sentence.floor_char_boundary(verb.start().saturating_sub(40))..verb.start()];
        if pattern!(
            r"(?i)(?:sin efectos? (?:el|la|los)|anular? el|revocar? el|fecha del?|por|tras el) $"
        )
        .is_match(before)
        {
            continue;
        }
        let action = Some(if is_dismissal { Action::Dismissed } else { Action::Appointed });
        let clause = pattern!(r",? y (?:se|el)? ?$").replace(&sentence[verb.end()..end], "");
        let mut people = people_in(&clause);
        // `se dispone que don Luis Mora Gil cese como…`
        if people.is_empty()
            && let Some((_, subject)) = sentence[..verb.start()].rsplit_once("dispone que ")
        {
            people = people_in(&format!("{}{clause}", subject.trim_end()));
        }
        rows.extend(people.into_iter().map(|(person, post)| Appointment {
            action,
            person: Some(person),
            post,
        }));
    }
    rows
}

/// Each with a post.
fn people_in(clause: &str) -> Vec<(String, Option<String>)> {
    let other_person =
        pattern!(r"(?i)en sustitución de|,? vacante por|,? que sustituye|,? interpuesto por")
            .find(clause);
    let clause = &clause[..other_person.map_or(clause.len(), |found| found.start())];
    // Each from its honorific, with where its name starts.
    let mut names: Vec<(usize, Range<usize>)> = honorific()
        .find_iter(clause)
        .map(|found| {
            (found.start(), found.end()..found.end() + name_length(&clause[found.end()..]))
        })
        // Don Benito is a town.
        .filter(|(_, name)| clause[name.clone()].contains(' '))
        .collect();
    // The `D.` of `Ana D. Vega` is an initial.
    names.dedup_by(|next, last| next.0 < last.1.end);
    if names.is_empty() {
        names.extend(bare_name(clause).map(|name| (name.start, name)));
    }
    let before = |place: usize| {
        &clause[place.checked_sub(1).map_or(0, |it| names[it].1.end)..names[place].0]
    };
    let after = |place: usize| {
        &clause[names[place].1.end..names.get(place + 1).map_or(clause.len(), |it| it.0)]
    };
    let has_posts_first = !names.is_empty() && post_before(before(0)).is_some();
    let mut posts = Vec::from_iter((0..names.len()).map(|place| match has_posts_first {
        true => post_before(before(place)),
        false => post_after(after(place)),
    }));
    // People who are listed together share the post that stands before or after them all.
    let mut shared = None;
    let mut share = |post: &mut Option<String>| {
        shared = post.take().or(shared.take());
        post.clone_from(&shared);
    };
    match has_posts_first {
        true => posts.iter_mut().for_each(&mut share),
        false => posts.iter_mut().rev().for_each(&mut share),
    }
    names.iter().map(|(_, name)| clause[name.clone()].to_owned()).zip(posts).collect()
}

/// A name with no honorific, which is taken only where it ends the clause or `como` follows it.
fn bare_name(clause: &str) -> Option<Range<usize>> {
    pattern!(r"^ de | a ").find_iter(clause).find_map(|found| {
        let name = found.end()..found.end() + name_length(&clause[found.end()..]);
        let is_last =
            matches!(&clause[name.end..], "" | ".") || clause[name.end..].starts_with(" como ");
        (is_last && crate::boe::acts::person(&clause[name.clone()]).is_some()).then_some(name)
    })
}

/// Without the words that lead to it.
pub(super) fn tidy_post(text: &str) -> Option<String> {
    let lead = pattern!(concat!(
        r"(?i)^[ ,;]*(?:y )?(?:(?:en virtud de|a propuesta de|por el sistema de|a petición propia|por )[^,]*, ?)?",
        r"(?:en propiedad )?(?:como |(?:para|en|a|al|del?) (?:el |la |su )?(?:cargo|puesto|plaza|empleo|categoría) de |la plaza de )?"
    ));
    without_stop(&lead.replace(text, ""))
}

/// `Jefe del Mando de Faros al General de Brigada ` gives the post without the rank.
fn post_before(text: &str) -> Option<String> {
    let text = text.trim_end();
    let end = [" a", " de"].iter().find_map(|joint| text.strip_suffix(joint)).map(str::len);
    let rank =
        || pattern!(r"(?:^| )(?:al|a la|a los|a las) ").find_iter(text).last().map(|it| it.start());
    let is_dismissal = pattern!(r"^[^\p{Lu}]* (?:del|de la) ").is_match(text)
        && !text.contains("como ")
        && rank().is_none();
    let post = tidy_post(&text[..end.or_else(rank).filter(|_| end.is_some() || !is_dismissal)?])?;
    (!pattern!(r"^(?:[yea]|del?|en|el|l[ao]s?)$|^(?:del|de la|al) ").is_match(&post))
        .then_some(post)
}

pub(super) fn post_after(text: &str) -> Option<String> {
    let named = pattern!(
        r"(?:^|,? )(?:como|(?:para|en) (?:el|la|su) (?:cargo|puesto|plaza) de|a desempeñar (?:la plaza|el cargo|el puesto) del?) (.*)"
    );
    let post = match named.captures(text).and_then(|found| found.get(1)) {
        Some(post) => post.as_str(),
        None => {
            let starts = [0].into_iter().chain(text.match_indices(", ").map(|(at, _)| at + 2));
            starts.map(|at| text[at..].trim_start()).find(|rest| post_word().is_match(rest))?
        }
    };
    let end = pattern!(r",? (?:agradeciéndole|con efectos|por (?:pase|jubilación|cambio|expiración)|a petición)|,? (?:y|[ya] a)\s*$|\. \p{Lu}\p{Ll}").find(post);
    without_stop(&post[..end.map_or(post.len(), |end| end.start())])
}

/// For a title that names no one: `se nombran Catedráticos de Universidad`.
pub(super) fn common_post(title: &str) -> Option<String> {
    let clause = pattern!(r"se (?:nombran?|designan?)\b(.*)").captures(title)?.get(1)?.as_str();
    let end = pattern!(r",? a (?:l[oa]s?|determinad[oa]s|quienes|divers[oa]s|un|una) |,? al ")
        .find(clause);
    tidy_post(&clause[..end.map_or(clause.len(), |end| end.start())])
}
