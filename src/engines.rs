//! The only place that lists the engines. Each brings its own requests, and so its commands.

use crisol_core::Registry;
use crisol_messages::DatasetKind;

pub(crate) fn registry() -> Registry {
    Registry {
        engines: vec![
            Box::new(crisol_search::FindEngine),
            Box::new(crisol_search::SearchEngine),
            Box::new(crisol_gazette::ShowEngine),
            Box::new(crisol_search::ScreenEngine),
            Box::new(crisol_gazette::ReportEngine),
            Box::new(crisol_gazette::DaysEngine),
            Box::new(crisol_catalog::CatalogEngine),
            Box::new(crisol_gazette::IngestEngine),
            Box::new(crisol_gazette::EXPORT_ENGINE),
            #[cfg(feature = "follow")]
            Box::new(crisol_follow::FollowEngine { compile: crisol_search::compile_many }),
            #[cfg(feature = "events")]
            Box::new(crisol_events::DetectEngine),
            #[cfg(feature = "events")]
            Box::new(crisol_events::AroundEngine),
            #[cfg(feature = "events")]
            Box::new(crisol_events::IngestEngine),
            #[cfg(feature = "events")]
            Box::new(crisol_events::WatchEngine),
            #[cfg(feature = "events")]
            Box::new(crisol_events::AlertsEngine),
            #[cfg(feature = "events")]
            Box::new(crisol_events::EXPORT_ENGINE),
            #[cfg(feature = "events")]
            Box::new(crisol_events::RESTORE_ENGINE),
            #[cfg(feature = "tables")]
            Box::new(crisol_tables::IngestEngine),
            #[cfg(feature = "tables")]
            Box::new(crisol_tables::EXPORT_ENGINE),
            #[cfg(feature = "tables")]
            Box::new(crisol_tables::RESTORE_ENGINE),
            #[cfg(feature = "tables")]
            Box::new(crisol_sql::SqlEngine),
            #[cfg(feature = "tables")]
            Box::new(crisol_spatial::PointsEngine),
            #[cfg(feature = "streams")]
            Box::new(crisol_streams::WindowsEngine::default()),
            #[cfg(feature = "cluster")]
            Box::new(crisol_bench::TimedEngine),
        ],
        readers: vec![
            Box::new(crisol_gazette::DocumentReader),
            #[cfg(feature = "events")]
            Box::new(crisol_events::EventReader),
            #[cfg(feature = "events")]
            Box::new(crisol_events::AlertReader),
        ],
        indexes: vec![
            Box::new(crisol_search::NgramIndex),
            Box::new(crisol_survey::HeadingIndex),
            #[cfg(feature = "tables")]
            Box::new(crisol_spatial::PointIndex),
        ],
        #[cfg(feature = "tables")]
        filters: Some(Box::new(crisol_sql::SqlFilters)),
        #[cfg(feature = "tables")]
        trainer: Some(Box::new(crisol_learn::SparseTrainer)),
        #[cfg(feature = "streams")]
        continuous: Some(Box::new(crisol_streams::RdfQueries)),
        left_out: [
            (DatasetKind::Events, cfg!(feature = "events")),
            (DatasetKind::Alerts, cfg!(feature = "events")),
            (DatasetKind::Table, cfg!(feature = "tables")),
        ]
        .into_iter()
        .filter_map(|(kind, is_built)| (!is_built).then_some(kind))
        .collect(),
        ..Registry::default()
    }
}
