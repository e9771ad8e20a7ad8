//! What a long-running process keeps of the segments in its own folder.

use std::path::Path;
use std::sync::Arc;

use crisol_messages::{DatasetName, Result};
use quick_cache::sync::Cache;

use crate::pages::PageCache;
use crate::segment::Origin;
use crate::{DatasetKind, Manifest, Segment, SegmentInfo};

/// Each keeps up to four files open, and its footer and the head of its index in memory.
const SEGMENTS_MAX: usize = 160;

pub(crate) struct OpenSegments {
    /// By dataset and hash.
    open: Cache<(DatasetName, String), Segment>,
    pages: Arc<PageCache>,
}

impl OpenSegments {
    pub(crate) fn new(page_cache_bytes: u64) -> Self {
        Self { open: Cache::new(SEGMENTS_MAX), pages: Arc::new(PageCache::new(page_cache_bytes)) }
    }

    pub(crate) fn get(
        &self,
        name: &DatasetName,
        kind: DatasetKind,
        folder: &Path,
        info: &SegmentInfo,
    ) -> Result<Segment> {
        let key = (name.clone(), info.hash().to_owned());
        if let Some(open) =
            self.open.get(&key).filter(|open| !open.is_spoilt() && open.info() == info)
        {
            return Ok(open);
        }
        let origin = Origin {
            dataset: name.clone(),
            kind,
            folder: folder.to_owned(),
            is_copy: false,
            remote: None,
        };
        let segment = Segment::open(origin, info, Some(self.pages.clone()))?;
        self.open.insert(key, segment.clone());
        Ok(segment)
    }

    /// An open file keeps its room on the disk after it is deleted.
    pub(crate) fn close_unlisted(&self, name: &DatasetName, manifest: Option<&Manifest>) {
        let listed = || manifest.into_iter().flat_map(|manifest| &manifest.segments);
        self.open
            .retain(|(dataset, hash), _| dataset != name || listed().any(|it| it.hash() == hash));
    }
}
