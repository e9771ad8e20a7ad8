//! How much memory this machine has, and who has reserved how much of it.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crisol_messages::schedule::CallerName;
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

/// What one caller's jobs have reserved in this process.
#[derive(Debug)]
pub struct Reserved(AtomicUsize);

static RESERVED: AtomicUsize = AtomicUsize::new(0);
static CALLERS: Mutex<BTreeMap<CallerName, Weak<Reserved>>> = Mutex::new(BTreeMap::new());

fn callers() -> MutexGuard<'static, BTreeMap<CallerName, Weak<Reserved>>> {
    let mut callers = CALLERS.lock().unwrap_or_else(PoisonError::into_inner);
    callers.retain(|_, reserved| reserved.strong_count() > 0);
    callers
}

impl Reserved {
    /// The caller counts as present until the last of these is dropped.
    pub fn of(caller: &CallerName) -> Arc<Self> {
        let mut callers = callers();
        callers.get(caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            let reserved = Arc::new(Self(AtomicUsize::new(0)));
            callers.insert(caller.clone(), Arc::downgrade(&reserved));
            reserved
        })
    }

    pub fn by_all() -> usize {
        RESERVED.load(Relaxed)
    }

    pub fn by_caller() -> Vec<(CallerName, usize)> {
        let bytes = |reserved: &Weak<Self>| reserved.upgrade().map_or(0, |it| it.0.load(Relaxed));
        callers().iter().map(|(caller, reserved)| (caller.clone(), bytes(reserved))).collect()
    }

    /// Anybody may have what is free of the `room`. When nothing is, a caller may still have up to an
    /// equal share, while those who have more cannot grow, and so spill or end.
    pub fn may_add(&self, bytes: usize, room: usize) -> bool {
        let [own, all] = [&self.0, &RESERVED].map(|it| it.load(Relaxed).saturating_add(bytes));
        all <= room || (all <= room + room / 2 && own <= room / callers().len().max(1))
    }

    pub fn add(&self, bytes: usize) {
        self.0.fetch_add(bytes, Relaxed);
        RESERVED.fetch_add(bytes, Relaxed);
    }

    pub fn release(&self, bytes: usize) {
        self.0.fetch_sub(bytes, Relaxed);
        RESERVED.fetch_sub(bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_who_has_all_the_room_leaves_another_its_share() {
        let first = Reserved::of(&"first".into());
        assert!(first.may_add(100, 100) && !first.may_add(101, 100));
        first.add(100);
        let second = Reserved::of(&"second".into());
        assert!(second.may_add(50, 100) && !second.may_add(51, 100));
        second.add(40);
        first.release(40);
        assert!(!first.may_add(1, 100) && !Reserved::of(&"first".into()).may_add(1, 100));
        assert_eq!(Reserved::by_caller(), [("first".into(), 60), ("second".into(), 40)]);
    }
}
