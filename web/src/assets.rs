//! The files that are the same for everybody.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;

use crate::failure::{Answered, Cause, Failure};

const FILES: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("../static/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("../static/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../static/icon.svg")),
];

/// It is in each file's address, so a browser can keep the files for good.
pub(crate) static VERSION: LazyLock<String> = LazyLock::new(|| {
    let all = String::from_iter(FILES.iter().map(|(.., content)| *content));
    blake3::hash(all.as_bytes()).to_hex()[..8].to_owned()
});

pub(crate) async fn file(Path(wanted): Path<String>) -> Answered {
    let (_, kind, content) =
        FILES.iter().find(|(name, ..)| *name == wanted).ok_or(Failure::of(Cause::NoPage))?;
    Ok(([(CONTENT_TYPE, *kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")], *content)
        .into_response())
}

pub(crate) async fn icon() -> Answered {
    file(Path("icon.svg".to_owned())).await
}

/// Gazettes name people, and a search engine's copy would outlive their right to be withheld.
pub(crate) async fn robots() -> &'static str {
    "User-agent: *\nDisallow: /\n"
}
