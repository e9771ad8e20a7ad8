//! Some libraries panic on a damaged file. That is the file's fault, and is told as such.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crisol_messages::{Error, Result};

thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });

/// Runs a library's decoder. A panic in it prints nothing, and refuses the file.
pub fn contain<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                usual(panic);
            }
        }));
    });
    let was_decoding = IS_DECODING.replace(true);
    let decoded = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    decoded.unwrap_or_else(|_| {
        Err(Error::bad_input("it is damaged").hint("copy it again from its source"))
    })
}
