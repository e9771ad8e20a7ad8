//! Which reader some files are for.

use std::path::PathBuf;

use crisol_messages::{DatasetKind, Reading};

use crate::{Reader, TABLE_EXTENSIONS, files_below};

const PAGE_EXTENSIONS: [&str; 4] = ["pdf", "html", "htm", "xhtml"];
const PAGES_PER_TABLE_MAX: usize = 2;

/// What some files hold.
#[derive(Clone, Copy, Default)]
pub struct Guess {
    pub kind: DatasetKind,
    /// A reader recognised one of them. Otherwise only an extension speaks for the kind.
    pub is_sure: bool,
}

impl Guess {
    /// The kind of the first file below the paths that a reader recognises. Failing that, it is the
    /// kind of the first reader that takes the extension of any of them. A few PDFs or pages beside
    /// tables or logs only describe those.
    pub fn of(readers: &[Box<dyn Reader>], paths: &[PathBuf], reading: &Reading) -> Option<Self> {
        const FILES_TRIED_MAX: usize = 1000;
        let mut first_taker = usize::MAX;
        let (mut pages, mut others) = (0, 0);
        let mut taker_of_pages = usize::MAX;
        for file in files_below(paths).take(FILES_TRIED_MAX) {
            let (extension, mut start) = (file.extension(), None);
            let is_page = PAGE_EXTENSIONS.contains(&extension.as_str());
            pages += usize::from(is_page);
            others += usize::from(TABLE_EXTENSIONS.contains(&extension.as_str()));
            let takes = |(_, reader): &(usize, &dyn Reader)| {
                reader.extensions().contains(&extension.as_str())
            };
            for (place, reader) in readers.iter().map(AsRef::as_ref).enumerate().filter(takes) {
                if reader.recognises(&file, start.get_or_insert_with(|| file.start(reading))) {
                    return Some(Self { kind: reader.kind(), is_sure: true });
                }
                let taker = if is_page { &mut taker_of_pages } else { &mut first_taker };
                *taker = place.min(*taker);
            }
        }
        if pages > PAGES_PER_TABLE_MAX * others {
            first_taker = first_taker.min(taker_of_pages);
        }
        readers.get(first_taker).map(|reader| Self { kind: reader.kind(), is_sure: false })
    }
}
