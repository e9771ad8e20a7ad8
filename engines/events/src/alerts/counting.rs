//! Correlations: sliding a window over each group's events.

use std::borrow::Borrow;
use std::collections::{HashMap, VecDeque};

use crisol_messages::{Result, Row};

use super::window::Window;
use super::{Counted, ID, RECORD_ID};
use crate::rules::{Correlation, CorrelationType};

/// Groups whose windows have run out are dropped once there are twice as many as after the last time.
const GROUPS_UNSWEPT: usize = 1024;

/// An event on its way in.
pub(crate) struct Entry<E> {
    /// The caller's own, which a [`Firing`] gives back.
    pub(crate) number: usize,
    pub(crate) event: E,
    /// An earlier firing has used it up, so it counts only towards the ceiling.
    pub(crate) is_spent: bool,
}

/// A group has reached the threshold, and its count starts again.
pub(crate) struct Firing {
    /// `None` if the count went over the ceiling.
    pub(crate) alert: Option<Row>,
    /// The numbers of the events that it has used up.
    pub(crate) spent: Vec<usize>,
}

/// Takes one correlation's events in the order of their alerts.
pub(crate) fn correlate<E: Borrow<Counted>>(
    rule: &Correlation,
    entries: impl Iterator<Item = Result<Entry<E>>>,
    fire: &mut dyn FnMut(Firing) -> Result<()>,
) -> Result<()> {
    let mut counter = Counter {
        rule,
        fire,
        groups: HashMap::new(),
        groups_max: GROUPS_UNSWEPT,
        held: VecDeque::new(),
    };
    let mut tied = Vec::<Entry<E>>::new();
    for entry in entries {
        let entry = entry?;
        let [new, last] = [Some(&entry), tied.last()]
            .map(|entry| entry.map(|entry| &entry.event.borrow().alert[..=RECORD_ID]));
        if new != last {
            counter.add_tied(&mut tied)?;
        }
        tied.push(entry);
    }
    counter.add_tied(&mut tied)?;
    counter.release(None)
}

#[derive(Default)]
struct Group {
    latest: i64,
    /// Since it last fired.
    window: Window,
    /// For a ceiling: all its events, and when they were last too many.
    whole: Window,
    over_at: Option<i64>,
}

struct Counter<'a> {
    rule: &'a Correlation,
    fire: &'a mut dyn FnMut(Firing) -> Result<()>,
    groups: HashMap<String, Group>,
    groups_max: usize,
    /// Firings that later events can still put over the ceiling, each with its time and group.
    held: VecDeque<(i64, String, Firing)>,
}

impl Counter<'_> {
    /// Takes events that neither time nor record id puts in order. An event comes once for each
    /// rule by which it counts.
    fn add_tied<E: Borrow<Counted>>(&mut self, tied: &mut Vec<Entry<E>>) -> Result<()> {
        let order = |a: &Entry<E>, b: &Entry<E>| {
            let [a, b] = [a, b].map(|entry| entry.event.borrow());
            (&a.alert[ID], &a.group).cmp(&(&b.alert[ID], &b.group))
        };
        tied.sort_by(order);
        let events = tied.chunk_by(|a, b| order(a, b).is_eq());
        let mut events = Vec::from_iter(events.map(|entries| (self.steps(entries), entries)));
        // Nothing says that they came in any other order than that of the rules.
        events.sort_by_key(|(steps, _)| steps.first().copied());
        events.into_iter().try_for_each(|(steps, entries)| self.add(entries, &steps))?;
        tied.clear();
        Ok(())
    }

    /// The places that an event can take in a sequence.
    fn steps<E: Borrow<Counted>>(&self, entries: &[Entry<E>]) -> Vec<usize> {
        if self.rule.kind != CorrelationType::TemporalOrdered {
            return Vec::new();
        }
        let unspent = || entries.iter().filter(|entry| !entry.is_spent);
        let has = |part| unspent().any(|entry| entry.event.borrow().part.as_ref() == Some(part));
        (0..self.rule.parts.len()).filter(|&step| has(&self.rule.parts[step])).collect()
    }

    fn add<E: Borrow<Counted>>(&mut self, entries: &[Entry<E>], steps: &[usize]) -> Result<()> {
        let rule = self.rule;
        let event: &Counted = entries[0].event.borrow();
        let now = event.micros();
        self.release(Some(now))?;
        if self.groups.len() >= self.groups_max {
            self.groups.retain(|_, group| now.saturating_sub(group.latest) <= rule.span_micros);
            self.groups_max = GROUPS_UNSWEPT.max(2 * self.groups.len());
        }
        let group = self.groups.entry(event.group.clone()).or_default();
        group.latest = now;
        if let Some(ceiling) = rule.ceiling {
            group.whole.slide_to(now, rule);
            entries.iter().for_each(|it| group.whole.add(it.number, it.event.borrow(), rule));
            if group.whole.count(rule) > ceiling {
                group.over_at = Some(now);
            }
        }
        group.window.slide_to(now, rule);
        for entry in entries.iter().filter(|entry| !entry.is_spent) {
            group.window.add(entry.number, entry.event.borrow(), rule);
        }
        group.window.advance(now, steps, rule);
        if !group.window.fires(rule) {
            return Ok(());
        }
        let firing = Firing { alert: Some(event.alert.clone()), spent: group.window.take() };
        if rule.ceiling.is_none() {
            return (self.fire)(firing);
        }
        self.held.push_back((now, event.group.clone(), firing));
        Ok(())
    }

    /// Hands on the firings that no window ending now or later can hold. `None` is the end.
    fn release(&mut self, now: Option<i64>) -> Result<()> {
        let span = self.rule.span_micros;
        let is_past = |time: i64| now.is_none_or(|now| now.saturating_sub(time) > span);
        while let Some((time, group, mut firing)) = self.held.pop_front_if(|it| is_past(it.0)) {
            if self.groups.get(&group).is_some_and(|group| group.over_at >= Some(time)) {
                firing.alert = None;
            }
            (self.fire)(firing)?;
        }
        Ok(())
    }
}
