//! For tests: some texts as a dataset of one segment, and questions about it.

use std::sync::Arc;

use arrow_array::RecordBatch;
use crisol_core::{Context, Engine, Registry};
use crisol_fusion::{RowReader, Tally};
use crisol_inputs::{FileBatch, Reader};
use crisol_messages::ColumnType::{Date, Integer, Text};
use crisol_messages::work::Outcome;
use crisol_messages::{Column, Question, Result, Row, Value};
use crisol_store::{
    ColumnLayout, Contents, DatasetKind, Intent, Keys, Manifest, Segment, SpillFile, Store,
    columns, encode_parquet,
};
use crisol_survey::Table;
use crisol_survey::many::{Hit, HitSink, Sought};

use crate::NgramIndex;

/// Names the columns. These tests read no files.
struct Columns;

impl Reader for Columns {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Documents
    }
    fn version(&self) -> u32 {
        1
    }
    fn columns(&self) -> Vec<Column> {
        Column::list(&[
            ("id", Text),
            ("date", Date),
            ("title", Text),
            ("url", Text),
            ("section", Text),
            ("department", Text),
            ("rank", Text),
            ("images", Integer),
            ("text", Text),
        ])
    }
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }
    fn whereabouts(&self) -> &'static [&'static str] {
        &["url"]
    }
    fn recognises(&self, _: &crisol_inputs::InputFile, _: &str) -> bool {
        false
    }
    fn read(
        &self,
        _: &FileBatch,
        _: &dyn crisol_fusion::Blobs,
        _: &mut Tally,
        _: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        unreachable!()
    }
    fn derive_again(&self, _: &Segment) -> Result<RecordBatch> {
        unreachable!()
    }
}

pub(crate) struct Corpus {
    context: Context,
    _folder: tempfile::TempDir,
}

impl Corpus {
    pub(crate) fn new(texts: &[impl AsRef<str>]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::new(folder.path()));
        let name = "texts".parse().unwrap();
        let dataset = store.pin(&name, Intent::Create).unwrap();

        let row = |(n, text): (usize, &str)| {
            vec![
                format!("{n:03}").into(),
                Value::Null,
                Value::Null,
                Value::Null,
                Value::Null,
                Value::Null,
                Value::Null,
                Value::Integer(0),
                text.into(),
            ]
        };
        let rows: Vec<Row> = texts.iter().map(AsRef::as_ref).enumerate().map(row).collect();
        let schema = columns::schema(&Columns.columns(), &["text"]);
        let batch = columns::batch(&schema, &Columns.columns(), &rows);
        let parquet =
            encode_parquet(&schema, &[("text", ColumnLayout::Seekable)], [batch]).unwrap();
        let contents = Contents {
            rows: rows.len() as u64,
            source_bytes: 1 << 22,
            reader: 1,
            keys: Keys::default(),
        };
        let info =
            dataset.stage_segment(parquet, contents, [&NgramIndex as _].into_iter()).unwrap();
        let mut manifest = Manifest::new(DatasetKind::Documents, Columns.columns());
        manifest.segments.push(info);
        dataset.publish(Some(&manifest.encode().unwrap()), || unreachable!()).unwrap();

        let registry =
            Arc::new(Registry { readers: vec![Box::new(Columns)], ..Registry::default() });
        let datasets = vec![store.pin(&name, Intent::Use).unwrap()];
        let context = Context {
            registry,
            store,
            datasets,
            blobs: Arc::new(SpillFile::default()),
            cores: 1,
            caller: Default::default(),
        };
        Self { context, _folder: folder }
    }

    /// By search, the rows of its hits.
    pub(crate) fn find_many(&self, sought: &[Sought]) -> Vec<Vec<usize>> {
        struct Hits(Vec<Vec<usize>>);

        impl HitSink for Hits {
            fn wants(&mut self, _: usize, _: usize) -> Result<bool> {
                Ok(true)
            }
            fn take(&mut self, search: usize, row: usize, _: Hit) -> Result<()> {
                self.0[search].push(row);
                Ok(())
            }
        }

        let dataset = self.context.dataset().unwrap();
        let table = Table::Stored(dataset.open_segment(&dataset.segments()[0]).unwrap());
        let numbered = Vec::from_iter(sought.iter().copied().enumerate());
        let compiled = crate::compile_many(&numbered, &Columns.columns());
        assert_eq!(compiled.refused, []);
        let mut hits = Hits(vec![Vec::new(); sought.len()]);
        let rows = (0..table.row_count()).collect();
        compiled.searches.find(&table, &rows, &mut hits, &Default::default()).unwrap();
        hits.0
    }

    /// Runs every round of a question.
    pub(crate) fn ask(&self, engine: &dyn Engine, question: &Question) -> Vec<Row> {
        let stop = &Default::default();
        let mut plan = engine.plan(question, &self.context).unwrap();
        let answer = loop {
            let round = engine.prepare(plan.step, self.context.clone()).unwrap();
            let partials = plan.units.into_iter().map(|it| round.scan(it.work, stop).unwrap().0);
            match round.finish(partials.collect(), stop).unwrap() {
                Outcome::Next(next) => plan = next,
                Outcome::Answer(answer) => break answer,
                Outcome::Commit(_) => unreachable!(),
            }
        };
        let rows = RowReader::new(answer.rows, self.context.blobs.as_ref()).map(Result::unwrap);
        rows.map(|row| answer.slots.iter().map(|&slot| row[slot].clone()).collect()).collect()
    }

    /// Asks with the public JSON, and checks that the index changes nothing.
    pub(crate) fn ask_both_ways(
        &self,
        engine: &dyn Engine,
        mut body: serde_json::Value,
    ) -> Vec<Row> {
        body["dataset"] = "texts".into();
        let [indexed, scanned] = [false, true].map(|no_index| {
            body["no_index"] = no_index.into();
            let (question, _) = engine.endpoints()[0].parse(body.to_string().as_bytes()).unwrap();
            self.ask(engine, &question)
        });
        assert_eq!(indexed, scanned, "{body}");
        indexed
    }
}
