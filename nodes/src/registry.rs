//! The only place that lists the engines.

use crisol_core::Registry;

pub(crate) fn registry() -> Registry {
    Registry {
        engines: vec![
            Box::new(crisol_search::SearchEngine),
            Box::new(crisol_gazette::ReportEngine),
            Box::new(crisol_gazette::IngestEngine),
            Box::new(crisol_gazette::EXPORT_ENGINE),
            Box::new(crisol_gazette::DaysEngine),
            Box::new(crisol_events::DetectEngine),
            Box::new(crisol_events::IngestEngine),
            Box::new(crisol_events::WatchEngine),
            Box::new(crisol_events::AlertsEngine),
            Box::new(crisol_events::EXPORT_ENGINE),
            Box::new(crisol_events::RESTORE_ENGINE),
            Box::new(crisol_tables::IngestEngine),
            Box::new(crisol_tables::EXPORT_ENGINE),
            Box::new(crisol_tables::RESTORE_ENGINE),
            Box::new(crisol_sql::SqlEngine),
            Box::new(crisol_spatial::PointsEngine),
            Box::new(crisol_streams::WindowsEngine::default()),
            Box::new(crisol_catalog::CatalogEngine),
            Box::new(crisol_timed::TimedEngine),
        ],
        readers: vec![
            Box::new(crisol_gazette::DocumentReader),
            Box::new(crisol_events::EventReader),
            Box::new(crisol_events::AlertReader),
        ],
        indexes: vec![
            Box::new(crisol_search::NgramIndex),
            Box::new(crisol_core::survey::HeadingIndex),
            Box::new(crisol_spatial::PointIndex),
        ],
        filters: Some(Box::new(crisol_sql::SqlFilters)),
        standing: Some(Box::new(crisol_streams::RdfQueries)),
        teacher: Some(Box::new(crisol_learn::SparseTeacher)),
        ..Registry::default()
    }
}
