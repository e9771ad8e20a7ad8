//! Who an act appoints or dismisses, from its title or else from its body.

mod forms;
mod listed;
mod sentence;
mod tables;

use std::collections::HashSet;

use crisol_messages::Result;

use self::forms::Form;
use self::listed::Listed;
use self::sentence::{honorific, name_length, post_after, verb};
use super::acts;
use crate::blocks::Block;
use crate::document::{Document, Field};
use crate::pattern::pattern;
use crate::reports::{Action, Appointment};

/// Each row repeats its post, so a longer one is cut.
const POST_CHARS_MAX: usize = 1000;

/// An act of section 2A whose people cannot be read still gives a row. In another section, only a
/// title that names a person counts.
pub(super) fn appointments(
    document: &Document,
    blocks: impl FnOnce() -> Result<Vec<Block>>,
) -> Result<Vec<Appointment>> {
    let title = document.text(Field::Title);
    let section = [Field::Section, Field::Subsection].map(|field| document.text(field)).concat();
    let is_of_staff = section.eq_ignore_ascii_case("2A");
    if !is_of_staff && !["se nombra", "se designa", "cese d"].iter().any(|it| title.contains(it)) {
        return Ok(Vec::new());
    }
    // A title may quote another act's, so only its own clause counts.
    let mut clauses = pattern!(r"(?i)por (?:el|la) que\b").splitn(title, 3);
    let (opening, own) = (clauses.next().unwrap_or_default(), clauses.next());
    let own = own.unwrap_or(opening);
    let is_correction = pattern!(r"(?i)^correcci|^rectificaci").is_match(opening)
        || pattern!(r"(?i)se (?:corrige|rectifica|subsana)|correcci[oó]n de err").is_match(own);
    let is_act =
        pattern!(r"(?i)^(?:real(?:es)? decreto|decreto|orden|resoluci|acuerdo)").is_match(title);
    if is_correction || !(is_of_staff || is_act) {
        return Ok(Vec::new());
    }
    let mut rows = sentence::appointments(own);
    if !is_of_staff {
        let is_plain =
            pattern!(r"se (?:nombra|designa|dispone el cese|declara el cese)").is_match(own);
        rows.retain(|_| is_plain && honorific().is_match(own));
    } else if rows.is_empty() && !changes_status(own) {
        rows = in_body(own, &blocks()?);
    }
    let mut seen = HashSet::new();
    rows.retain(|row| row.person.is_none() || seen.insert(row.clone()));
    Ok(rows)
}

/// Section 2A also has retirements, leave and the like, which fill or empty no named post.
fn changes_status(clause: &str) -> bool {
    let status = pattern!(
        r"(?i)jubilaci|se jubila|excedencia|servicios especiales|situación de|pérdida de la condición|reingreso|rehabilita|sin efecto|se anula"
    );
    status.is_match(clause) && !pattern!(r"(?i)se nombra|el cese").is_match(clause)
}

/// What all the verbs of a text do, if they agree.
fn action_in(text: &str) -> Option<Action> {
    let action = |verb: regex::Captures| {
        if verb.get(1).is_some() { Action::Dismissed } else { Action::Appointed }
    };
    let mut actions = verb().captures_iter(text).map(action);
    let first = actions.next()?;
    actions.all(|other| other == first).then_some(first)
}

fn in_body(title: &str, blocks: &[Block]) -> Vec<Appointment> {
    let fills_posts = pattern!(r"(?i)libre designaci|concurso|adjudicaci|provisi").is_match(title);
    let title_action = action_in(title).or(fills_posts.then_some(Action::Appointed));
    let (mut structured, mut prose) = (Vec::new(), Vec::new());
    let (mut form, mut columns, mut action) = (Form::default(), None, title_action);
    let (mut is_in_list, mut is_excluded, mut follows_item) = (false, false, false);
    for block in blocks {
        if let Block::Table(table) = block {
            let listed = tables::read(table, &mut columns).into_iter().filter(|_| !is_excluded);
            structured.extend(listed.map(|(own, entry)| (own.or(action), entry)));
            continue;
        }
        for line in block.lines() {
            let item = list_item(&line, follows_item).filter(|_| is_in_list);
            follows_item = item.is_some();
            let is_heading = matches!(block, Block::Heading { .. });
            let leads_a_list = item.is_none() && (line.ends_with(':') || is_heading);
            if item.is_none() && (leads_a_list || names_excluded(&line)) {
                is_excluded = names_excluded(&line);
            }
            if !is_excluded {
                form.read(&line);
                let ordered = || ordered_in(&line, action.filter(|_| is_in_list));
                prose.extend(item.map_or_else(ordered, |entry| vec![(action, entry)]));
            }
            is_in_list |= leads_a_list;
            // An act that does both says before each list which.
            if leads_a_list || title_action.is_none() {
                action = action_in(&line).or(action);
            }
        }
    }
    structured.extend(form.finish().into_iter().map(|entry| (title_action, entry)));
    let listed = if structured.is_empty() { prose } else { structured };
    let common_post = sentence::common_post(title);
    if listed.is_empty() {
        let says_vacant = |line: &String| pattern!(r"(?i)declarar? desiert").is_match(line);
        let is_vacant = title.contains("desiert")
            || blocks
                .iter()
                .flat_map(Block::lines)
                .any(|it| says_vacant(&it) && !it.contains("djudica"));
        let unread = Appointment { action: title_action, person: None, post: common_post };
        return if is_vacant { Vec::new() } else { vec![unread] };
    }
    let row = |(action, entry)| match entry {
        Listed::Person { person, post, fallback_post } => {
            let post = post.or(common_post.clone()).or(fallback_post);
            Some(Appointment {
                action,
                person,
                post: post.map(|it| it.chars().take(POST_CHARS_MAX).collect()),
            })
        }
        Listed::Vacant => None,
    };
    listed.into_iter().filter_map(row).collect()
}

/// Whether a line introduces people who are not appointed.
fn names_excluded(line: &str) -> bool {
    const BYTES_MAX: usize = 200;
    let excluded = pattern!(
        r"(?i)\bexclu[ií]d[oa]s\b|\bno (?:son|han sido|pueden ser) nombrad|no han superado|decaíd[oa]s"
    );
    line.len() <= BYTES_MAX && excluded.is_match(line)
}

/// The people of a sentence with a verb of its own, or of one that goes on from `Vengo en nombrar:`.
fn ordered_in(line: &str, list_action: Option<Action>) -> Vec<(Option<Action>, Listed)> {
    let order = pattern!(
        r"(?i)\b(?:nombrar|designar|adjudicar|cesar|promover|destinar|disponer el cese|se nombra|se adjudica)\b"
    );
    let rows = match order.find(line) {
        Some(order) => sentence::appointments(&line[order.start()..]),
        None if list_action == Some(Action::Appointed)
            && sentence::post_word().is_match(line)
            && line.contains(" a do") =>
        {
            sentence::appointments(&format!("nombrar {line}"))
        }
        None => Vec::new(),
    };
    let entry = |it: Appointment| {
        (it.action, Listed::Person { person: it.person, post: it.post, fallback_post: None })
    };
    rows.into_iter().map(entry).collect()
}

/// A paragraph that starts with a name: `– Doña Ana Vega Soto, con DNI ***1234**, Profesora Titular…`
fn list_item(line: &str, follows_item: bool) -> Option<Listed> {
    let bullet = pattern!(
        r"^(?:[–—•-] ?|[0-9]+\.?[º°)]? |[a-z]\) |\p{Lu}\p{Ll}+(?: y \p{Ll}+)?\. )?(?:A )?(?:(?:Excm|Ilm)[oa]\. )?(?:Sra?\. )?"
    )
    .find(line)?;
    let text = &line[bullet.end()..];
    let title = honorific().find(text).filter(|found| found.start() == 0);
    let text = &text[title.map_or(0, |found| found.end())..];
    let (name, rest) = text.split_at(name_length(text));
    let has_number =
        pattern!(r"(?i)^[,.]? \(?(?:con )?(?:d\.? ?n\.? ?i|n\.?i\.?[fe]|documento nacional)")
            .is_match(rest);
    let starts_with_post = sentence::post_word().is_match(rest.trim_start_matches([',', ' ']));
    let is_alone = (follows_item || !bullet.is_empty()) && matches!(rest, "" | ".");
    let is_person = match title {
        Some(_) => name.contains(' '),
        None => acts::person(name).is_some() && (has_number || starts_with_post || is_alone),
    };
    // The subject that a professor teaches is not part of the post.
    let post = post_after(rest).and_then(|post| {
        pattern!(r",? (?:en el|del) área de").split(&post).next().map(str::to_owned)
    });
    is_person.then(|| Listed::Person { person: Some(name.to_owned()), post, fallback_post: None })
}

#[cfg(test)]
mod tests;
