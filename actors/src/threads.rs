//! The threads that run one actor's blocking calls.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use crisol_messages::schedule::CallerName;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;

use crate::machine::OnBehalf;

/// Beside a thread of the usual priority, such a one gets about a seventieth of a core.
const YIELDING_NICENESS: i32 = 19;

pub(crate) struct Threads {
    for_each_caller: usize,
    /// A caller's calls wait here for a thread, in order.
    queues: HashMap<CallerName, Weak<Semaphore>>,
}

impl Threads {
    pub(crate) fn new(for_each_caller: usize) -> Self {
        Self { for_each_caller, queues: HashMap::new() }
    }

    /// `None` if the runtime has ended.
    pub(crate) fn run<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &mut self,
        OnBehalf { caller, yields }: OnBehalf,
        call: F,
    ) -> impl Future<Output = Option<T>> + use<T, F> {
        let queue = self.queues.get(&caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            let queue = Arc::new(Semaphore::new(self.for_each_caller));
            self.queues.retain(|_, queue| queue.strong_count() > 0);
            self.queues.insert(caller, Arc::downgrade(&queue));
            queue
        });
        async move {
            let _thread = queue.acquire().await;
            let pool = yields.then(yielding_pool).flatten().unwrap_or_else(Handle::current);
            pool.spawn_blocking(call).await.ok()
        }
    }
}

/// A thread cannot raise its priority again, so those that lower theirs are a pool of their own. Only
/// on Linux is a priority a thread's and not the whole process's.
fn yielding_pool() -> Option<Handle> {
    static POOL: OnceLock<Option<Runtime>> = OnceLock::new();
    let build = || {
        let lower = || _ = rustix::process::setpriority_process(None, YIELDING_NICENESS);
        let mut pool = Builder::new_current_thread();
        cfg!(target_os = "linux")
            .then(|| pool.thread_name("yielding").on_thread_start(lower).build().ok())?
    };
    POOL.get_or_init(build).as_ref().map(|pool| pool.handle().clone())
}
