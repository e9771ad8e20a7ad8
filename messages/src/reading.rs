//! The options that say how to read files.

use clap::Args;
use clap::builder::BoolishValueParser;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::tables::PointColumns;
use crate::{Error, Result};

/// What the user says of files that do not say it themselves. Uploads hold it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    pub date_format: Option<String>,
    pub time_zone: Option<String>,
    pub channel: Option<String>,
    pub decimal: Option<u8>,
    pub sheet: Option<String>,
    /// From 1, or 0 for none.
    pub header_row: Option<u32>,
    /// What stands for no value, in place of the usual markers.
    pub nulls: Option<Vec<String>>,
    /// Columns to keep as they are written.
    pub texts: Vec<String>,
    /// Whether quotes enclose cells, or are text like any other.
    pub quotes: Option<bool>,
    /// Rows of totals are stored as any other.
    pub keep_totals: bool,
}

impl Reading {
    pub fn zone(&self) -> Result<Option<TimeZone>> {
        let parse = |name: &str| {
            DateTimeParser::new().parse_time_zone(name).map_err(|_| {
                Error::bad_request(format!("`{name}` is not a time zone"))
                    .hint("give --time-zone a name such as Europe/Paris, UTC or +02:00")
            })
        };
        self.time_zone.as_deref().map(parse).transpose()
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading files")]
pub struct ReadingArgs {
    /// The encoding of files with no byte order mark [default: as declared, else UTF-8]
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
    /// For CSV: what separates its cells, or `none` for one column [default: whichever of , ; tab and | gives a header]
    #[arg(long, value_name = "C", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// dmy or mdy, if the dates do not show it, or a format such as '%d %b %Y %H:%M'
    #[arg(long, value_name = "F")]
    date_format: Option<String>,
    /// For times that name no zone: such as Europe/Paris or +02:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    /// For events that name no channel, as in most CSV: such as System
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading files")]
pub struct TableReadingArgs {
    #[command(flatten)]
    any: ReadingArgs,
    /// For tables: the decimal mark, if the numbers do not show it
    #[arg(long, value_name = "C", value_parser = parse_decimal)]
    decimal: Option<u8>,
    /// For workbooks: the sheet's name, or its number from 1
    #[arg(long, value_name = "S")]
    sheet: Option<String>,
    /// For tables: the row that names the columns, from 1, or 0 for none [default: found]
    #[arg(long, value_name = "N")]
    header_row: Option<u32>,
    /// For tables: what stands for no value, beside an empty cell (repeatable) [default: NA, NULL…]
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    nulls: Option<Vec<String>>,
    /// For tables: keep this column as it is written (repeatable), or all with '*'
    #[arg(long = "text", value_name = "COLUMN")]
    texts: Vec<String>,
    /// For tables: whether quotes enclose cells, or are text like any other [default: found]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    quotes: Option<bool>,
    /// For tables: store rows of totals as any other
    #[arg(long)]
    keep_totals: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading files")]
pub struct PointArgs {
    /// For tables: the column of latitudes [default: one named latitude, lat or the like]
    #[arg(long, value_name = "COLUMN", requires = "lon")]
    lat: Option<String>,
    /// For tables: the column of longitudes
    #[arg(long, value_name = "COLUMN", requires = "lat")]
    lon: Option<String>,
}

impl PointArgs {
    pub fn columns(self) -> Option<PointColumns> {
        self.lat.zip(self.lon).map(|(lat, lon)| PointColumns { lat, lon })
    }
}

fn parse_decimal(text: &str) -> Result<u8> {
    match text.as_bytes() {
        &[mark @ (b'.' | b',')] => Ok(mark),
        _ => Err(Error::bad_request("it is neither . nor ,")),
    }
}

fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        // No text has this byte.
        b"none" => Ok(0),
        &[byte] => Ok(byte),
        _ => Err(Error::bad_request("it is not one ASCII character, `tab` or `none`")),
    }
}

impl From<ReadingArgs> for Reading {
    fn from(
        ReadingArgs { encoding, delimiter, date_format, time_zone, channel }: ReadingArgs,
    ) -> Self {
        Self { encoding, delimiter, date_format, time_zone, channel, ..Self::default() }
    }
}

impl From<TableReadingArgs> for Reading {
    fn from(arguments: TableReadingArgs) -> Self {
        let TableReadingArgs { any, decimal, sheet, header_row, nulls, texts, quotes, keep_totals } =
            arguments;
        Self { decimal, sheet, header_row, nulls, texts, quotes, keep_totals, ..any.into() }
    }
}
