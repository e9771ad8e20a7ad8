//! The processes that `crisol up` starts, and stops however it ends.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crisol_messages::{Error, Result};
use rustix::process::{Pid, Signal, kill_process};

pub(super) const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A little more than a node may take to drain.
const STOP_MAX: Duration = Duration::from_secs(35);

/// Dropping them stops them all together.
#[derive(Default)]
pub(super) struct Children(Vec<Started>);

struct Started {
    name: String,
    process: Child,
    log: PathBuf,
}

impl Children {
    pub(super) fn start(&mut self, name: &str, command: &mut Command, folder: &Path) -> Result<()> {
        let log = folder.join(format!("{name}.log"));
        let failed = |cause| Error::io("write", &log, &cause);
        let out = File::create(&log).map_err(failed)?;
        let process = command.stderr(out.try_clone().map_err(failed)?).stdout(out).spawn();
        let process =
            process.map_err(|cause| Error::io("start", command.get_program().as_ref(), &cause))?;
        self.0.push(Started { name: name.to_owned(), process, log });
        Ok(())
    }

    pub(super) fn pids(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|child| child.process.id())
    }

    /// Fails for one that has ended, and forgets it.
    pub(super) fn check(&mut self) -> Result<()> {
        let ended =
            |(index, child): (usize, &mut Started)| Some((index, child.process.try_wait().ok()??));
        let Some((index, status)) = self.0.iter_mut().enumerate().find_map(ended) else {
            return Ok(());
        };
        let Started { name, log, .. } = self.0.remove(index);
        let said = std::fs::read_to_string(&log).unwrap_or_default();
        let cause = said.lines().rev().take(3).find_map(|line| line.strip_prefix("error"));
        Err(Error::unavailable(format!("{name} has ended ({status}){}", cause.unwrap_or_default()))
            .hint(format!("see {}", log.display())))
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        for child in &self.0 {
            let _ = kill_process(Pid::from_child(&child.process), Signal::TERM);
        }
        let started = Instant::now();
        while !self.0.is_empty() && started.elapsed() < STOP_MAX {
            if self.check().is_ok() {
                sleep(LOOK_EVERY);
            }
        }
        for child in &mut self.0 {
            let _ = child.process.kill().and_then(|()| child.process.wait());
        }
    }
}
