//! `crisol watch`: a client that asks for one turn after another.

mod alerts;
mod folder;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use clap::Args;
use crisol_events::{
    ALERTS_DATASET, Alerts, Level, OUTDATED_FILES, Rules, Stamp, Turn, Watch, is_named_after,
    is_named_after_a_known_log, read_rule_files,
};
use crisol_ingest::Files;
use crisol_messages::events::BATCH_EVENTS;
use crisol_messages::reading::ReadingArgs;
use crisol_messages::{
    DatasetName, Error, ErrorCode, JobId, Reading, Result, Row, RowKind, Value, Warning,
    parse_duration,
};

use self::alerts::{AlertArgs, AlertSender};
use self::folder::{Folder, Look, Record};
use crate::output::{Format, is_stdout_closed, print_answer, print_error, print_warning};
use crate::{Exit, Global, Session};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(3);
/// What a `kill -9` can make it check again.
const TURN_FILES_MAX: usize = 256;
const TURN_BYTES: u64 = 256 << 20;

/// Check the event logs that are dropped in a folder, and store their alerts
#[derive(Args)]
// The variable keeps the addresses, which are secrets, out of the process list.
#[command(mut_arg("webhook", |it| it.env("CRISOL_WEBHOOK").hide_env_values(true).value_delimiter(' ')))]
#[command(after_help = "\
Examples:
  crisol watch /srv/logs --rules sigma/rules/windows --level high
  crisol watch /srv/logs --rules sigma --level high --webhook https://chat.example.org/hooks/KEY
  crisol watch /srv/logs --once    # with the rule files that are in the folder

Stop it at any time: running it again goes on from there. `crisol alerts` lists what it found.")]
pub(super) struct WatchArgs {
    /// The folder that logs are dropped in; its files are never changed
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Sigma files, or folders of them, read again for each new log [default: those in DIR]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    rules: Vec<PathBuf>,
    /// Check what is there, and stop
    #[arg(long)]
    once: bool,
    /// Only rules of this level or higher: informational, low, medium, high or critical
    #[arg(long, default_value = "informational")]
    level: Level,
    /// In a rule file that is named after a log, keep rules with no log source to that log
    #[arg(long)]
    pair_by_name: bool,
    /// The dataset of alerts, which is created if need be
    #[arg(long, value_name = "DATASET", default_value = ALERTS_DATASET)]
    into: DatasetName,
    /// About how many events a worker takes at a time
    #[arg(long, value_name = "EVENTS", default_value_t = BATCH_EVENTS)]
    batch: NonZeroU32,
    /// How long a file must stay the same to count as copied
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = parse_duration)]
    settle: Duration,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    alerts: AlertArgs,
}

struct Watcher {
    arguments: WatchArgs,
    reading: Reading,
    session: Session,
    sender: Option<AlertSender>,
    is_on_cluster: bool,
    format: Format,
    folder: Folder,
    /// Those of the last turn, which a person need not read again.
    warnings: Vec<Warning>,
    has_refused: bool,
}

pub(super) fn run(mut arguments: WatchArgs, global: Global) -> Result<Exit> {
    let root =
        arguments.folder.canonicalize().ok().filter(|root| root.is_dir()).ok_or_else(|| {
            Error::bad_request(format!("{} is not a folder", arguments.folder.display()))
                .hint("make it, or check one file with `crisol detect`")
        })?;
    if arguments.rules.is_empty() {
        arguments.rules.push(root.clone());
    }
    let session = Session::open_for_many(&global)?;
    let folder = Folder::new(root, arguments.settle, record(&session, &arguments.into)?);
    global.refuse_workbook()?;
    let (reading, format) = (arguments.reading.clone().into(), global.format);
    let sender = arguments.alerts.start(&arguments.into, &session, &global)?;
    let mut watcher = Watcher {
        sender,
        arguments,
        reading,
        session,
        is_on_cluster: global.server().is_some(),
        format,
        folder,
        warnings: Vec::new(),
        has_refused: false,
    };
    if watcher.arguments.once { watcher.once() } else { watcher.for_ever() }
}

fn record(session: &Session, dataset: &DatasetName) -> Result<Record> {
    let (level, scope, listing) = Default::default();
    let question = Alerts { dataset: dataset.clone(), level, files: true, scope, listing };
    let (answer, rows) = match session.ask_for_rows(question) {
        Err(error) if error.code == ErrorCode::UnknownDataset => return Ok(Record::default()),
        asked => asked?,
    };
    let stamp = |row: &Row| {
        let [file, bytes, modified] = row.first_chunk()?;
        Some(Stamp {
            file: file.to_string(),
            bytes: bytes.as_integer()? as u64,
            modified: modified.as_instant()?,
        })
    };
    let outdated = answer.sections.iter().filter(|section| section.name == OUTDATED_FILES);
    Ok(Record {
        stamps: rows.iter().filter_map(stamp).collect(),
        outdated: outdated
            .flat_map(|section| &section.rows)
            .flatten()
            .map(Value::to_string)
            .collect(),
    })
}

impl Watcher {
    /// A file that never stops changing is given up on, so that it ends.
    fn once(&mut self) -> Result<Exit> {
        const PATIENCE_LOOKS: u32 = 600;
        let mut look = self.folder.look();
        for _ in 0..PATIENCE_LOOKS {
            if !look.is_waiting {
                break;
            }
            sleep(LOOK_EVERY);
            look = self.folder.look();
        }
        let is_waiting = look.is_waiting;
        self.turn(&mut look)?;
        while !look.ready.is_empty() {
            self.turn(&mut look)?;
        }
        if let Err(error) = self.send(false) {
            print_error(&error, Format::Table);
            return Ok(Exit::Unfinished);
        }
        if is_waiting {
            let error = Error::new(
                ErrorCode::Timeout,
                "a file is still being written, and was not checked",
            );
            print_error(&error.hint("run the command again"), Format::Table);
            return Ok(Exit::Unfinished);
        }
        Ok(if self.has_refused { Exit::BadInput } else { Exit::Done })
    }

    /// Only its first turn can end it, since that is when somebody is looking.
    fn for_ever(&mut self) -> Result<Exit> {
        let mut look = self.folder.look();
        self.turn(&mut look)?;
        let mut last_error = None;
        while !is_stdout_closed() {
            if look.ready.is_empty() {
                if let Err(error) = self.send(true) {
                    print_warning(&error.to_string());
                }
                sleep(LOOK_EVERY);
                look = self.folder.look();
            }
            if look.ready.is_empty() {
                continue;
            }
            let error = self.turn(&mut look).err();
            if let Some(error) = &error {
                if last_error.as_ref() != Some(error) {
                    print_warning(&format!("the new files wait, and are tried again: {error}"));
                }
                look.ready.clear();
                sleep(RETRY_AFTER);
            }
            last_error = error;
        }
        Ok(Exit::Done)
    }

    fn send(&mut self, goes_on: bool) -> Result<()> {
        self.sender.as_mut().map_or(Ok(()), |sender| sender.send(&self.session, goes_on))
    }

    /// Checks the oldest of the files that are ready.
    fn turn(&mut self, look: &mut Look) -> Result<()> {
        let mut bytes = 0;
        let count = look.ready.iter().take(TURN_FILES_MAX).take_while(|file| {
            let has_room = bytes < TURN_BYTES;
            bytes += file.stamp.bytes;
            has_room
        });
        let files = Vec::from_iter(look.ready.drain(..count.count()));
        let gone = Vec::from_iter(look.gone.drain(..look.gone.len().min(2 * TURN_FILES_MAX)));

        let rules = read_rule_files(&self.arguments.rules)?;
        let is_paired = |name: &&String| {
            self.arguments.pair_by_name
                && (is_named_after_a_known_log(name)
                    || look.logs.iter().any(|log| is_named_after(name, log)))
        };
        let turn = Turn {
            level: self.arguments.level,
            batch_events: self.arguments.batch,
            stamps: files.iter().map(|file| file.stamp.clone()).collect(),
            gone: gone.clone(),
            paired: rules.iter().map(|file| &file.name).filter(is_paired).cloned().collect(),
            publish: self.is_on_cluster,
        };
        let paths = files.iter().map(|file| file.path.clone()).collect();
        let (dataset, logs) =
            (self.arguments.into.clone(), Files::Paths { paths, reading: self.reading.clone() });
        let question = Watch { dataset, rules: Rules::Given(rules), files: logs, turn };
        let (mut answer, alerts) = self.session.ask_for_rows(question)?;

        let is_refused = |file: &str| answer.refused.iter().any(|refusal| refusal.source == file);
        self.folder.record(files, |file| !is_refused(file), &gone);
        self.has_refused |= !answer.refused.is_empty();
        let said = std::mem::replace(&mut self.warnings, answer.warnings.clone());
        answer.warnings.retain(|warning| self.format == Format::Json || !said.contains(warning));
        let rows = &mut alerts.into_iter().map(Ok);
        print_answer(
            JobId::generate(),
            &answer,
            answer.total,
            rows,
            self.format,
            RowKind::NewAlerts,
        )
    }
}
