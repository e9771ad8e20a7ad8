//! The options that say how to read files.

use clap::Args;
use crisol_messages::{Error, Reading, Result};

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading files")]
pub(crate) struct ReadingArgs {
    /// The encoding of files with no byte order mark [default: as declared, else UTF-8]
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
    /// For CSV: what separates its cells [default: whichever of , ; tab and | gives a header]
    #[arg(long, value_name = "C", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// For events: dmy or mdy, if their dates do not show it, or one such as '%d %b %Y %H:%M'
    #[arg(long, value_name = "F")]
    date_format: Option<String>,
    /// For events whose times name no zone: such as Europe/Madrid or +02:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    /// For events that name no channel, as in most CSV: such as System
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
}

fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err(Error::bad_request("it is not one ASCII character, or `tab`")),
    }
}

impl From<ReadingArgs> for Reading {
    fn from(
        ReadingArgs { encoding, delimiter, date_format, time_zone, channel }: ReadingArgs,
    ) -> Self {
        Self { encoding, delimiter, date_format, time_zone, channel }
    }
}
