//! How much memory this machine has.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

const UNTOLD_BYTES: u64 = 2 << 30;
const FRESH_FOR: Duration = Duration::from_millis(40);

#[derive(Clone, Copy)]
pub struct Machine {
    pub total: u64,
    pub free: u64,
}

/// Within the process's cgroup, if it has a limit.
pub fn machine() -> Machine {
    static LAST: Mutex<Option<(Instant, Machine)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, machine)) = last.filter(|(at, _)| at.elapsed() < FRESH_FOR) {
        return machine;
    }
    // A system that does not tell is taken for a small one.
    let machine = measure().unwrap_or(Machine { total: UNTOLD_BYTES, free: UNTOLD_BYTES });
    last.insert((Instant::now(), machine)).1
}

fn measure() -> Option<Machine> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Machine { total: system.total_memory(), free: system.available_memory() };
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        system.process(pid)?.cgroup_limits()
    });
    Some(match own.filter(|group| group.total_memory < machine.total) {
        // Its own figure for what is free counts cached files as used.
        Some(group) => Machine {
            total: group.total_memory,
            free: machine.free.min(group.total_memory.saturating_sub(group.rss)),
        },
        None => machine,
    })
}
