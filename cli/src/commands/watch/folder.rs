//! Which files of a watched folder are new, and have stopped changing.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crisol_events::{EXTENSIONS, RULE_EXTENSIONS, Stamp};
use crisol_inputs::files_below;
use jiff::Timestamp;

use crate::output::print_warning;

/// What a file has while it is being copied, before it gets its name.
const TEMPORARY_EXTENSIONS: [&str; 4] = ["tmp", "part", "partial", "filepart"];

/// The change time, unlike that of the content, cannot be set back by a copy. It also moves when a
/// file that could not be read gets other permissions.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Sighting {
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
    changed: Timestamp,
}

/// What the dataset of alerts has of the files that were checked.
#[derive(Default)]
pub(super) struct Record {
    pub(super) stamps: Vec<Stamp>,
    /// An earlier version checked these, and may have missed alerts.
    pub(super) outdated: HashSet<String>,
}

pub(super) struct Folder {
    root: PathBuf,
    settle: Duration,
    checked: HashMap<String, Stamp>,
    outdated: HashSet<String>,
    /// They are tried again when they change, or after a restart.
    refused: HashMap<String, Sighting>,
    unsettled: HashMap<String, (Sighting, Instant)>,
    others: HashSet<PathBuf>,
}

#[derive(Default)]
pub(super) struct Look {
    /// Oldest first.
    pub(super) ready: Vec<Sighting>,
    pub(super) is_waiting: bool,
    pub(super) gone: Vec<String>,
    pub(super) logs: HashSet<String>,
}

fn sight(path: &Path) -> Option<Sighting> {
    let file = path.metadata().ok()?;
    // The record keeps microseconds.
    let time = |seconds, nanos: i64| {
        Timestamp::new(seconds, (nanos / 1000 * 1000) as i32).unwrap_or_default()
    };
    let (modified, changed) =
        (time(file.mtime(), file.mtime_nsec()), time(file.ctime(), file.ctime_nsec()));
    let stamp = Stamp { file: path.display().to_string(), bytes: file.len(), modified };
    Some(Sighting { path: path.to_owned(), stamp, changed })
}

impl Folder {
    pub(super) fn new(
        root: PathBuf,
        settle: Duration,
        Record { stamps, outdated }: Record,
    ) -> Self {
        let own = stamps.into_iter().filter(|stamp| Path::new(&stamp.file).starts_with(&root));
        let checked = own.map(|stamp| (stamp.file.clone(), stamp)).collect();
        let (refused, unsettled, others) = Default::default();
        Self { root, settle, checked, outdated, refused, unsettled, others }
    }

    pub(super) fn look(&mut self) -> Look {
        let (mut look, mut others) = (Look::default(), HashSet::new());
        let mut before = std::mem::take(&mut self.unsettled);
        for file in files_below(std::slice::from_ref(&self.root)) {
            let extension = file.extension();
            if !EXTENSIONS.contains(&extension.as_str()) {
                let is_expected =
                    RULE_EXTENSIONS.iter().chain(&TEMPORARY_EXTENSIONS).any(|it| *it == extension);
                if !is_expected && !self.others.contains(&file.path) {
                    print_warning(&format!(
                        "{} is left alone: a log's name ends in .{}",
                        file.path.display(),
                        EXTENSIONS.join(", .")
                    ));
                }
                others.insert(file.path);
                continue;
            }
            let Some(now) = sight(&file.path) else { continue };
            let name = now.stamp.file.clone();
            look.logs.insert(name.clone());
            let is_checked = self.checked.get(&name) == Some(&now.stamp);
            if (is_checked && !self.outdated.contains(&name))
                || self.refused.get(&name) == Some(&now)
            {
                continue;
            }
            let since = before
                .remove(&name)
                .filter(|(seen, _)| *seen == now)
                .map_or_else(Instant::now, |(_, since)| since);
            let is_long_still = Duration::try_from(now.changed.duration_until(Timestamp::now()))
                .is_ok_and(|age| age >= self.settle);
            match is_long_still || since.elapsed() >= self.settle {
                true => look.ready.push(now.clone()),
                false => look.is_waiting = true,
            }
            self.unsettled.insert(name, (now, since));
        }
        self.others = others;
        self.refused.retain(|name, _| look.logs.contains(name));
        look.gone =
            self.checked.keys().filter(|name| !look.logs.contains(*name)).cloned().collect();
        look.ready.sort_by_key(|file| file.stamp.modified);
        look
    }

    pub(super) fn record(
        &mut self,
        tried: Vec<Sighting>,
        is_checked: impl Fn(&str) -> bool,
        gone: &[String],
    ) {
        gone.iter().for_each(|name| _ = self.checked.remove(name));
        for file in tried {
            self.outdated.remove(&file.stamp.file);
            match is_checked(&file.stamp.file) {
                true => _ = self.checked.insert(file.stamp.file.clone(), file.stamp),
                false => _ = self.refused.insert(file.stamp.file.clone(), file),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_an_earlier_version_checked_is_checked_once_more() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/events");
        let root = root.canonicalize().unwrap();
        let stamps = ["Security.xml", "System.xml"].map(|it| sight(&root.join(it)).unwrap().stamp);
        let record =
            Record { stamps: stamps.to_vec(), outdated: HashSet::from([stamps[1].file.clone()]) };
        let mut folder = Folder::new(root, Duration::ZERO, record);

        let ready = folder.look().ready;
        assert_eq!(Vec::from_iter(ready.iter().map(|file| &file.stamp)), [&stamps[1]]);
        folder.record(ready, |_| true, &[]);
        assert!(folder.look().ready.is_empty());
    }
}
