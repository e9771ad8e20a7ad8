//! A table's `text`, a passage at a time. A passage is a block of the index or, with no index, a
//! whole document. Either way it is whole lines.

use std::ops::Range;
use std::sync::Arc;

use crisol_fusion::Tally;
use crisol_messages::Result;
use crisol_store::columns;
use crisol_survey::Table;
use fixedbitset::FixedBitSet;

use crate::context::MARGIN_BYTES;
use crate::index::{BlockMap, LineNeed, Lookup, ManyLines, NgramIndex, TEXT};
use crate::texts::{ColumnTexts, IndexedTexts, Texts};

/// What the index says of a table, if it is asked.
pub(crate) struct Places {
    pub(crate) rows: FixedBitSet,
    /// `None` for every passage of those rows.
    blocks: Option<FixedBitSet>,
}

impl Places {
    pub(crate) fn everywhere(rows: &FixedBitSet) -> Self {
        Self { rows: rows.clone(), blocks: None }
    }

    /// The passages among `rows` that may have a line that meets a need.
    pub(crate) fn of(
        need: &LineNeed,
        rows: &FixedBitSet,
        lookup: Option<&mut Lookup>,
    ) -> Result<Self> {
        let mut places = Self::everywhere(rows);
        if let Some(lookup) = lookup.filter(|_| !need.is_nothing()) {
            places.blocks = Some(lookup.narrow_rows(need, &mut places.rows)?);
        }
        Ok(places)
    }

    /// The same, for any of many lines.
    pub(crate) fn of_any(
        lines: Option<&ManyLines>,
        rows: &FixedBitSet,
        lookup: Option<&mut Lookup>,
    ) -> Result<Self> {
        let mut places = Self::everywhere(rows);
        if let Some((lookup, lines)) = lookup.zip(lines) {
            places.blocks = lookup.narrow_rows_to_any(lines, &mut places.rows)?;
        }
        Ok(places)
    }

    /// For a passage of one of its rows.
    pub(crate) fn has(&self, passage: &Passage) -> bool {
        self.blocks.as_ref().is_none_or(|blocks| blocks[passage.block])
    }

    /// Whether it has most of a table.
    pub(crate) fn is_scan(&self) -> bool {
        let set = self.blocks.as_ref().unwrap_or(&self.rows);
        set.count_ones(..) * 2 > set.len()
    }
}

/// Runs `narrow` with a stored table's index, or else with none.
pub(crate) fn look_up<T>(
    table: &Table,
    uses_index: bool,
    narrow: impl Fn(Option<&mut Lookup>) -> Result<T>,
) -> Result<(Option<Arc<BlockMap>>, T)> {
    match table {
        Table::Stored(segment) if uses_index => segment.with_side(&NgramIndex, |file| {
            let mut lookup = Lookup::open(file)?;
            Ok((Some(lookup.block_map()?), narrow(Some(&mut lookup))?))
        }),
        _ => Ok((None, narrow(None)?)),
    }
}

pub(crate) struct Passage {
    block: usize,
    /// In its document.
    pub(crate) span: Range<usize>,
}

pub(crate) enum Passages<'a> {
    Indexed(&'a BlockMap, IndexedTexts<'a>),
    Whole(ColumnTexts),
}

impl<'a> Passages<'a> {
    pub(crate) fn open(
        table: &'a Table,
        block_map: Option<&'a BlockMap>,
        is_scan: bool,
    ) -> Result<Self> {
        Ok(match (table, block_map) {
            (Table::Stored(segment), Some(block_map)) => {
                Self::Indexed(block_map, IndexedTexts::new(segment, block_map, is_scan)?)
            }
            _ => Self::Whole(ColumnTexts::new(
                columns::named(&table.columns(&[TEXT])?, TEXT)?.clone(),
            )),
        })
    }

    /// From a bucket, fetches at once the places that lie in some rows.
    pub(crate) fn fetch_ahead(&self, places: &Places, rows: &FixedBitSet) -> Result<()> {
        match self {
            Self::Indexed(_, texts) => texts.fetch_ahead(rows, places.blocks.as_ref()),
            Self::Whole(_) => Ok(()),
        }
    }

    pub(crate) fn of(&self, row: usize) -> impl Iterator<Item = Passage> + use<'a> {
        let block_map = match self {
            Self::Indexed(block_map, _) => Some(*block_map),
            Self::Whole(_) => None,
        };
        block_map.map_or(0..1, |map| map.blocks_of(row)).map(move |block| Passage {
            block,
            span: block_map.map_or(0..usize::MAX, |map| map.span(row, block)),
        })
    }

    /// As much of a range as a document has.
    pub(crate) fn read(&mut self, row: usize, range: Range<usize>) -> Result<&[u8]> {
        let text = match self {
            Self::Indexed(_, texts) => texts.part(row, range),
            Self::Whole(texts) => texts.part(row, range),
        };
        text.map(Option::unwrap_or_default)
    }

    /// A match with enough on each side for its context, and its place in that.
    pub(crate) fn read_around(
        &mut self,
        row: usize,
        found: &Range<usize>,
    ) -> Result<(&[u8], Range<usize>)> {
        let start = found.start.saturating_sub(MARGIN_BYTES);
        let text = self.read(row, start..found.end + MARGIN_BYTES)?;
        Ok((text, found.start - start..found.end - start))
    }

    /// In bytes.
    pub(crate) fn length(&mut self, row: usize) -> Result<usize> {
        match self {
            Self::Indexed(block_map, _) => Ok(block_map.place(row).len()),
            Self::Whole(_) => self.read(row, 0..usize::MAX).map(<[u8]>::len),
        }
    }

    pub(crate) fn count(&self, tally: &mut Tally) {
        if let Self::Indexed(_, texts) = self {
            texts.count(tally);
        }
    }
}
