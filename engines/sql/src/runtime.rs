//! Between the engines' plain threads and DataFusion's futures.

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use crisol_core::Stop;
use crisol_messages::{Error, Result};
use futures_util::future::{Either, select};
use tokio::runtime::{Builder, Runtime};

use crate::memory;

/// DataFusion recurses once for each level of an expression, in large frames. Only the part of a
/// stack that is used takes memory.
const STACK_BYTES: usize = 128 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(50);

pub(crate) fn with_deep_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, run)
}

fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let build = || {
        Builder::new_multi_thread()
            .thread_name("sql")
            .thread_stack_size(STACK_BYTES)
            .enable_time()
            .build()
    };
    RUNTIME.get_or_init(build).as_ref().map_err(Error::internal)
}

/// Runs it on this thread, and what it spawns on others, unless it is stopped or memory runs out.
pub(crate) fn run<T>(stop: &Stop, work: impl Future<Output = Result<T>>) -> Result<T> {
    let watch = async {
        loop {
            tokio::time::sleep(WATCH_EVERY).await;
            stop.check()?;
            memory::check_machine()?;
        }
    };
    runtime()?.block_on(async {
        let (Either::Left((result, _)) | Either::Right((result, _))) =
            select(pin!(watch), pin!(work)).await;
        result
    })
}

/// For what may wait on the cluster, which has a runtime of its own.
pub(crate) fn blocking<T>(wait: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(wait)
}
