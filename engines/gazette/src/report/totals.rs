//! `report awards --by winner` and `--by buyer`: sums, with each party's spellings joined.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::marker::PhantomData;

use crisol_core::Context;
use crisol_fusion::RowReader;
use crisol_gazettes::companies::company_key;
use crisol_gazettes::reports::Award;
use crisol_messages::ColumnType::{Decimal, Integer, Text};
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, Error, Result, Row, Value};
use crisol_survey::{Finder, Found, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;

use super::rows::{RowFinder, euros};
use super::spellings::best_spelling;

const WINNER: &str = "winner";
const NIF: &str = "winner_nif";

pub(super) struct TotalFinder {
    party: &'static str,
    limit: Option<u64>,
}

/// A name as it is spelt, and its tax number.
type Spelling = (Value, Value);

#[derive(Clone, Copy, Default)]
struct Sum {
    lots: u64,
    /// `None` while no amount has been read.
    cents: Option<i128>,
    doubtful: u64,
}

impl Sum {
    fn plus(self, other: Self) -> Self {
        let cents = self.cents.into_iter().chain(other.cents).reduce(|a, b| a + b);
        Self { lots: self.lots + other.lots, cents, doubtful: self.doubtful + other.doubtful }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Party {
    Number(String),
    /// With what is shown of a masked number, since two people can have one name.
    Name(Vec<u8>, Value),
}

/// A masked number fits many people, and one of all zeros stands for none.
fn whole_number(nif: &Value) -> Option<&str> {
    let nif = nif.as_text()?;
    let nif = nif.strip_prefix("ES").filter(|rest| rest.len() == 9).unwrap_or(nif);
    let digits = BTreeSet::from_iter(nif.chars().filter(char::is_ascii_digit));
    (nif.chars().all(char::is_alphanumeric) && !nif.contains("XX") && digits.len() > 1)
        .then_some(nif)
}

impl TotalFinder {
    /// `None` for a column that is only counted.
    pub(super) fn by(column: &str, limit: Option<u64>) -> Option<Self> {
        let party = [WINNER, "buyer"].into_iter().find(|it| it.eq_ignore_ascii_case(column))?;
        Some(Self { party, limit })
    }

    fn sums(&self, answer: &mut Answer, context: &Context) -> Result<HashMap<Spelling, Sum>> {
        let slot = |name| answer.slot(name).ok_or_else(|| Error::internal("a column is missing"));
        let (name, nif, amount, doubt) =
            (slot(self.party)?, slot(NIF)?, slot("amount")?, slot("doubt")?);
        let mut sums: HashMap<Spelling, Sum> = HashMap::new();
        for row in RowReader::new(std::mem::take(&mut answer.rows), context.blobs.as_ref()) {
            let row = row?;
            let nif = if self.party == WINNER { row[nif].clone() } else { Value::Null };
            let cents = row[amount].to_string().replace('.', "").parse().ok();
            let sum = sums.entry((row[name].clone(), nif)).or_default();
            *sum = sum.plus(Sum { lots: 1, cents, doubtful: (row[doubt] != Value::Null).into() });
        }
        Ok(sums)
    }
}

/// A tax number decides. A name with none joins the number that the same name has elsewhere, if it
/// has just one.
fn join(sums: HashMap<Spelling, Sum>) -> HashMap<Party, Vec<(Spelling, Sum)>> {
    let key = |name: &Value| company_key(name.as_text().unwrap_or_default());
    let mut numbers: HashMap<Vec<u8>, BTreeSet<String>> = HashMap::new();
    for (name, nif) in sums.keys().filter(|(name, _)| *name != Value::Null) {
        numbers.entry(key(name)).or_default().extend(whole_number(nif).map(str::to_owned));
    }
    let mut parties: HashMap<Party, Vec<(Spelling, Sum)>> = HashMap::new();
    for ((name, nif), sum) in sums {
        let key = key(&name);
        let known = numbers.get(&key).filter(|it| it.len() == 1 && nif == Value::Null);
        let party = match whole_number(&nif).or(known.and_then(|it| it.first()).map(String::as_str))
        {
            Some(number) => Party::Number(number.to_owned()),
            None => Party::Name(key, nif.clone()),
        };
        parties.entry(party).or_default().push(((name, nif), sum));
    }
    parties
}

fn total((party, spellings): (Party, Vec<(Spelling, Sum)>)) -> (Reverse<Option<i128>>, Row) {
    let sum = spellings.iter().fold(Sum::default(), |total, (_, sum)| total.plus(*sum));
    let mut names: HashMap<Value, u64> = HashMap::new();
    for ((name, _), sum) in spellings {
        *names.entry(name).or_default() += sum.lots;
    }
    let nif = match party {
        Party::Number(number) => number.into(),
        Party::Name(_, shown) => shown,
    };
    let amount = sum.cents.map(euros).into();
    (
        Reverse(sum.cents),
        vec![best_spelling(names), sum.lots.into(), amount, sum.doubtful.into(), nif],
    )
}

impl Finder for TotalFinder {
    fn layout(&self) -> RowLayout {
        let shown = [self.party, NIF, "amount", "doubt"].map(str::to_owned).to_vec();
        RowLayout { shown, ..RowFinder::<Award>(PhantomData).layout() }
    }

    fn needs_text(&self) -> bool {
        true
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        RowFinder::<Award>(PhantomData).find(table, rows, sink)
    }

    fn conclude(&self, Found { mut answer, .. }: Found, context: &Context) -> Result<Outcome> {
        let mut totals =
            Vec::from_iter(join(self.sums(&mut answer, context)?).into_iter().map(total));
        totals.sort_unstable();
        let mut columns = Column::list(&[
            (self.party, Text),
            ("count", Integer),
            ("amount", Decimal),
            ("doubtful", Integer),
        ]);
        columns.extend((self.party == WINNER).then(|| Column::new(NIF, Text)));
        answer.set_table(columns, totals.into_iter().map(|(_, row)| row).collect(), self.limit);
        Ok(answer.into())
    }
}
