//! `crisol show`.

use crisol_gazette::Show;
use crisol_messages::{Question, Result};

use crate::output::Format;
use crate::source::find_source;
use crate::{Exit, Global, Session};

pub(super) fn run(mut show: Show, global: Global) -> Result<Exit> {
    show.source = find_source(show.source, &global)?;
    show.blocks |= global.format == Format::Table;
    Session::open(&global)?.ask_and_print(Question::checked(show, &global.options)?)
}
