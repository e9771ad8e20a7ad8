//! Who won which contract, from a notice of its award or its signing.

mod entries;

use std::collections::HashMap;

use jiff::civil::Date;

use self::entries::{Entry, by_lot, entries};
use super::values::{amount_in, date_in, without_stop};
use crate::blocks::Block;
use crate::document::{Document, Field};
use crate::pattern::pattern;
use crate::reports::{Award, Doubt};

/// Contracts this small are not published, so such an amount is likely a price for each unit.
const UNIT_PRICE_CENTS_MAX: i64 = 1000 * 100;
/// Each row repeats what its notice says, so a longer value is cut.
const REPEATED_CHARS_MAX: usize = 4000;

pub(super) fn is_award(document: &Document) -> bool {
    if !document.text(Field::Id).starts_with("BOE-B") {
        return false;
    }
    let title = document.text(Field::Title);
    // What is bought can have any word.
    let title = title.split_once("Objeto:").map_or(title, |(start, _)| start);
    if pattern!(r"(?i)^(?:anuncio de )?(?:correcci|rectificaci)|se corrige").is_match(title) {
        return false;
    }
    let kind = document.text(Field::ContractNotice);
    if kind.starts_with("Formaliza") || kind.starts_with("Adjudica") {
        return true;
    }
    let tells_of_award = pattern!(concat!(
        r"(?i)^(?:anuncio de )?(?:adjudicaci|formalizaci)|se adjudica|se formaliza",
        r"|(?:públic[ao]s?|publican?|publicidad(?: a| de)?|anuncian?|anunciando|comunica|sobre|referente a|relativ[ao] a)",
        r" (?:las? )?(?:adjudicaci|formalizaci)"
    ));
    let is_procurement = matches!(document.text(Field::Subsection), "A" | "");
    is_procurement && !kind.starts_with("Licitaci") && tells_of_award.is_match(title)
}

/// What a notice says of one lot, or of no lot in particular.
#[derive(Default)]
struct Lot {
    name: Option<String>,
    /// Each with its tax number.
    winners: Vec<(Option<String>, Option<String>)>,
    /// Each in cents if it can be read, and with whether it is said to be a unit price.
    amounts: Vec<(Option<i64>, bool)>,
    own_amounts: Vec<(Option<i64>, bool)>,
    awarded_on: Option<Date>,
    bids: Option<u32>,
    is_void: bool,
}

#[derive(Default)]
struct Notice {
    common: Award,
    is_framework: bool,
    /// The first is for no lot in particular.
    lots: Vec<Lot>,
    places: HashMap<String, usize>,
}

/// A notice that cannot be read still gives a row.
pub(super) fn awards(document: &Document, blocks: &[Block]) -> Vec<Award> {
    let mut notice = Notice { lots: vec![Lot::default()], ..Notice::default() };
    entries(blocks).iter().for_each(|entry| notice.read(entry));
    notice.fill_from_title(document);
    notice.into_rows()
}

fn repeated(value: &str) -> Option<String> {
    without_stop(value).map(|text| text.chars().take(REPEATED_CHARS_MAX).collect())
}

fn is_void(winner: &str) -> bool {
    let start =
        winner.split_whitespace().take(4).map(|word| word.trim_end_matches('.').to_lowercase());
    let start = Vec::from_iter(start).join(" ");
    let start = start.trim_start_matches("se declara ").trim_start_matches("declarado ");
    ["desierto", "desierta", "no adjudicado", "sin adjudicar"].contains(&start)
}

impl Lot {
    /// `Faros, S.A. (CIF A00000001), 1.000,00 euros; Boyas, S.L., 2.000,00 euros`
    fn add_winners(&mut self, value: &str) {
        let amount = pattern!(
            r"[,:]? (?:por (?:un )?(?:importe|precio) de |por )?([0-9][0-9.,]* ?(?:euros|€|pesetas).*)"
        );
        let number =
            pattern!(r"(?i),? \(?(?:con )?[CN]\.? ?I\.? ?F\.?:? ([0-9A-Z*][0-9A-Z*.-]{7,})\)?");
        for part in value.split("; ") {
            let stated = amount.captures(part).and_then(|found| found.get(0).zip(found.get(1)));
            let name = &part[..stated.map_or(part.len(), |(whole, _)| whole.start())];
            let nif = number.captures(name).map(|found| tax_number(&found[1]));
            self.winners.push((without_stop(&number.replace(name, "")), nif));
            self.own_amounts
                .extend(stated.map(|(_, amount)| (amount_in(amount.as_str(), false), false)));
        }
    }

    /// Those that stand beside the winners' names go before a total that is given apart.
    fn amounts(&self) -> &[(Option<i64>, bool)] {
        let has_own = !self.own_amounts.is_empty() && self.own_amounts.len() == self.winners.len();
        if has_own { &self.own_amounts } else { &self.amounts }
    }
}

fn tax_number(text: &str) -> String {
    text.to_uppercase().replace([' ', '.', '-'], "")
}

impl Notice {
    fn lot(&mut self, group: Option<&str>, name: Option<&str>) -> &mut Lot {
        let place = group.map_or(0, |group| {
            *self.places.entry(group.to_owned()).or_insert_with(|| {
                self.lots.push(Lot { name: name.map(str::to_owned), ..Lot::default() });
                self.lots.len() - 1
            })
        });
        &mut self.lots[place]
    }

    /// Gives `add` each lot that a value speaks of, with its part of the value.
    fn each_lot(&mut self, entry: &Entry, add: impl Fn(&mut Lot, &str)) {
        let parts = by_lot(&entry.value);
        if parts.is_empty() {
            add(self.lot(entry.group.as_deref(), entry.lot.as_deref()), &entry.value);
        }
        for (name, value) in parts {
            add(self.lot(Some(&format!("lote {name}")), Some(&name)), value);
        }
    }

    fn read(&mut self, entry: &Entry) {
        let Entry { part, label, value, .. } = entry;
        if value.is_empty() {
            return;
        }
        let is = |starts: &[&str]| starts.iter().any(|start| label.starts_with(start));
        let is_in = |starts: &[&str]| starts.iter().any(|start| part.starts_with(start));
        let is_of_winner = is_in(&["adjudicatari", "contratista"]);
        let is_of_award = is_in(&["adjudicacion", "formalizacion"]);
        let common = &mut self.common;
        let keep_first =
            |known: &mut Option<String>| *known = known.take().or_else(|| repeated(value));
        if is_in(&["poder adjudicador", "entidad adjudicadora", "entidad contratante"])
            && (label == part || is(&["nombre", "organismo"]))
        {
            keep_first(&mut common.buyer);
        } else if is(&["numero de expediente", "expediente"]) {
            keep_first(&mut common.file_number);
        } else if is(&["descripcion"]) && !is_in(&["informacion sobre la subcontrat"]) {
            keep_first(&mut common.subject);
        } else if label == "procedimiento" || is(&["tipo de procedimiento"]) {
            // The reason for an urgent one follows in brackets.
            let name = value.split(" (").next().and_then(repeated);
            common.procedure = common.procedure.take().or(name);
        } else if is(&["informacion sobre un acuerdo marco"]) {
            self.is_framework = value.contains("establecimiento de un acuerdo marco");
        } else if is(&["fecha de adjudicacion"])
            || is_in(&["fecha de adjudicacion"])
            || (is_of_award && label == "fecha")
        {
            self.each_lot(entry, |lot, value| lot.awarded_on = date_in(value));
        } else if label == "numero de ofertas recibidas" {
            self.each_lot(entry, |lot, value| lot.bids = value.trim_end_matches('.').parse().ok());
        } else if is(&["contratista", "adjudicatari", "empresa adjudicataria"])
            || (is_of_winner && is(&["nombre"]))
        {
            self.each_lot(entry, |lot, value| match is_void(value) {
                true => lot.is_void = true,
                false => lot.add_winners(value),
            });
        } else if (is_of_winner || is_of_award)
            && is(&["numero de identificacion fiscal", "nif", "cif"])
        {
            self.each_lot(entry, |lot, value| {
                let number = tax_number(value);
                lot.winners
                    .last_mut()
                    .into_iter()
                    .for_each(|winner| winner.1 = Some(number.clone()));
            });
        } else if is(&["valor de la oferta seleccionada"])
            || (is(&["importe"]) && (is_of_award || label.contains("adjudica")))
        {
            let is_in_euros = label.contains("euros");
            self.each_lot(entry, |lot, value| {
                let is_per_unit = value.contains('/') || value.to_lowercase().contains("unitario");
                // The amount after tax only repeats the one before.
                if !(label.starts_with("importe total")
                    && lot.amounts.len() >= lot.winners.len().max(1))
                {
                    lot.amounts.push((amount_in(value, is_in_euros), is_per_unit));
                }
            });
        }
    }

    fn fill_from_title(&mut self, document: &Document) {
        let title = document.text(Field::Title);
        let (title, file_number) = title.rsplit_once(" Expediente: ").unwrap_or((title, ""));
        let (title, subject) = title.split_once(" Objeto: ").unwrap_or((title, ""));
        let (_, buyer) = title.split_once(" de: ").unwrap_or_default();
        let Award {
            buyer: own_buyer,
            subject: own_subject,
            file_number: own_number,
            procedure,
            ..
        } = &mut self.common;
        let stated = document.text(Field::ContractProcedure);
        for (known, other) in [
            (own_buyer, buyer),
            (own_subject, subject),
            (own_number, file_number),
            (procedure, stated),
        ] {
            *known = known.take().or_else(|| repeated(other));
        }
    }

    fn into_rows(self) -> Vec<Award> {
        let Some((whole, lots)) = self.lots.split_first() else { return Vec::new() };
        let is_awarded = |lot: &&Lot| match lot.winners.is_empty() {
            true => !lot.amounts.is_empty() && !lot.is_void,
            false => true,
        };
        let mut awarded = Vec::from_iter(lots.iter().filter(is_awarded));
        let has_void = self.lots.iter().any(|lot| lot.is_void);
        let is_for_lots = awarded.iter().any(|lot| lot.winners.is_empty());
        if (!whole.winners.is_empty() && !is_for_lots) || (awarded.is_empty() && !has_void) {
            awarded.insert(0, whole);
        }
        let unread = [(None, None)];
        let mut rows = Vec::new();
        for lot in &awarded {
            let winners = match (&lot.winners[..], &whole.winners[..]) {
                ([], only @ [_]) => only,
                ([], _) => &unread,
                (own, _) => own,
            };
            let (amounts, sharing_lots) = match lot.amounts().is_empty() {
                true => (whole.amounts(), awarded.len()),
                false => (lot.amounts(), 1),
            };
            for (place, (winner, winner_nif)) in winners.iter().cloned().enumerate() {
                let is_own = sharing_lots == 1 && amounts.len() == winners.len();
                let (amount, doubt) = match amounts.get(place).filter(|_| is_own) {
                    Some(&(amount, is_per_unit)) => (amount, self.doubt(amount, is_per_unit)),
                    None if amounts.len() == 1 => (None, Some(Doubt::Shared)),
                    None => (None, Some(Doubt::Unread)),
                };
                rows.push(Award {
                    winner,
                    winner_nif,
                    amount,
                    doubt,
                    lot: lot.name.clone(),
                    awarded_on: lot.awarded_on.or(whole.awarded_on),
                    bids: lot.bids.or(whole.bids),
                    ..self.common.clone()
                });
            }
        }
        rows
    }

    fn doubt(&self, amount: Option<i64>, is_per_unit: bool) -> Option<Doubt> {
        match amount {
            None => Some(Doubt::Unread),
            Some(0) => Some(Doubt::Zero),
            Some(cents) if is_per_unit || cents < UNIT_PRICE_CENTS_MAX => Some(Doubt::UnitPrice),
            Some(_) => self.is_framework.then_some(Doubt::Framework),
        }
    }
}

#[cfg(test)]
mod tests;
