use std::fs;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use crisol_messages::{DatasetName, ErrorCode, Result};

use crate::*;

pub(crate) fn name() -> DatasetName {
    "notes".parse().unwrap()
}

pub(crate) fn texts(rows: u64) -> Vec<String> {
    (0..rows).map(|row| format!("{} ", row * 7919).repeat(row as usize % 300)).collect()
}

pub(crate) fn stage(dataset: &Dataset, rows: u64) -> SegmentInfo {
    let column: ArrayRef = Arc::new(StringArray::from(texts(rows)));
    let batch = RecordBatch::try_from_iter([("text", column)]).unwrap();
    let parquet =
        encode_parquet(&batch.schema(), &[("text", ColumnLayout::Seekable)], [Ok(batch)]).unwrap();
    let contents = Contents { rows, source_bytes: 0, reader: 1, keys: Keys::default() };
    dataset.stage_segment(parquet, contents, std::iter::empty()).unwrap()
}

fn publish(dataset: &Dataset, segment: SegmentInfo) -> Published {
    let mut manifest = Manifest::new(DatasetKind::Documents, vec![]);
    manifest.segments.push(segment);
    dataset.publish(Some(&manifest.encode().unwrap()), || unreachable!()).unwrap()
}

pub(crate) fn read_all(dataset: &Dataset, info: &SegmentInfo) -> Result<Vec<String>> {
    let batch = dataset.open_segment(info)?.read(&["text"], None)?;
    Ok(batch.column(0).as_string::<i32>().iter().flatten().map(str::to_owned).collect())
}

fn scratch() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path());
    (folder, store)
}

#[test]
fn of_two_writers_with_one_base_only_the_first_publishes() {
    let (_folder, store) = scratch();
    let [first, second] = [(); 2].map(|()| store.pin(&name(), Intent::Create).unwrap());
    assert_eq!(publish(&first, stage(&first, 3)), Published::Done);
    assert_eq!(publish(&second, stage(&second, 5)), Published::Conflict);
    assert_eq!(store.pin(&name(), Intent::Use).unwrap().manifest().unwrap().rows(), 3);
}

#[test]
fn a_write_that_is_redone_takes_the_next_number() {
    let (_folder, store) = scratch();
    let [first, second] = [(); 2].map(|()| store.pin(&name(), Intent::Create).unwrap());
    let mut late = stage(&second, 5);
    late.keys.commits = KeyRange::of([UNCOMMITTED]);
    publish(&first, stage(&first, 3));
    assert_eq!(publish(&second, late.clone()), Published::Conflict);
    publish(&store.pin_again(&second, Intent::Create).unwrap(), late);
    let dataset = store.pin(&name(), Intent::Use).unwrap();
    assert_eq!(dataset.commit(), 2);
    assert_eq!(dataset.segments()[0].keys.commits, KeyRange::of([2]));
}

#[test]
fn collection_spares_what_is_pinned_or_staged() {
    let (_folder, store) = scratch();
    let creator = store.pin(&name(), Intent::Create).unwrap();
    let old = stage(&creator, 3);
    drop(store.pin(&name(), Intent::Create).unwrap());
    publish(&creator, old.clone());
    let reader = store.pin(&name(), Intent::Change).unwrap();
    let new = stage(&reader, 5);
    publish(&reader, new.clone());
    drop(store.pin(&name(), Intent::Create).unwrap());
    assert_eq!(read_all(&reader, &old).unwrap(), texts(3));

    drop((creator, reader));
    let dataset = store.pin(&name(), Intent::Use).unwrap();
    assert!(!dataset.folder().unwrap().join(&old.file).exists());
    assert_eq!(read_all(&dataset, &new).unwrap(), texts(5));
}

#[test]
fn a_flipped_bit_anywhere_in_a_segment_is_noticed() {
    let (_folder, store) = scratch();
    let dataset = store.pin(&name(), Intent::Create).unwrap();
    let info = stage(&dataset, 2000);
    let path = dataset.folder().unwrap().join(&info.file);
    let sound = fs::read(&path).unwrap();
    for place in (0..sound.len()).step_by(sound.len() / 40).chain([sound.len() - 1]) {
        let mut damaged = sound.clone();
        damaged[place] ^= 1;
        fs::write(&path, damaged).unwrap();
        let error = read_all(&dataset, &info).unwrap_err();
        assert_eq!(error.code, ErrorCode::Damaged);
        assert!(error.message.contains(&info.file), "{error}");
    }
}

#[test]
fn any_value_is_read_by_decoding_little_else() {
    let (_folder, store) = scratch();
    let dataset = store.pin(&name(), Intent::Create).unwrap();
    let segment = dataset.open_segment(&stage(&dataset, 2000)).unwrap();
    let (texts, mut places) = (texts(2000), Vec::new());
    let runs = segment
        .for_each_value("text", |start, value| places.push(start..start + value.len()))
        .unwrap();
    for is_scan in [false, true] {
        let mut reader = RunReader::new(&segment, &runs, is_scan).unwrap();
        for row in (0..2000).chain((0..2000).map(|n| n * 611 % 2000)) {
            let before = reader.bytes_decoded();
            assert_eq!(reader.read(places[row].clone()).unwrap(), texts[row].as_bytes());
            assert!(reader.bytes_decoded() - before <= 22 << 10);
        }
    }
}

struct Copies(u32);

impl SideIndex for Copies {
    fn name(&self) -> &'static str {
        "copies"
    }
    fn version(&self) -> u32 {
        self.0
    }
    fn serves(&self, _: DatasetKind) -> bool {
        true
    }
    fn build(&self, _: &Segment) -> Result<Vec<u8>> {
        Ok(vec![self.0 as u8; 8192])
    }
}

#[test]
fn a_side_index_is_rebuilt_when_missing_outdated_or_damaged() {
    let (_folder, store) = scratch();
    let dataset = store.pin(&name(), Intent::Create).unwrap();
    let info = stage(&dataset, 3);
    let path = dataset.folder().unwrap().join(format!("indexes/{}.copies", info.hash()));
    let rebuilds = |version: u32| {
        let segment = dataset.open_segment(&info).unwrap();
        let last_byte = |side: &SideFile| Ok(side.read(8191..8192, &mut Vec::new())?[0]);
        assert_eq!(segment.with_side(&Copies(version), last_byte).unwrap(), version as u8);
        !segment.take_warnings().is_empty()
    };
    assert!(rebuilds(1));
    assert!(!rebuilds(1));
    assert!(rebuilds(2));
    let sound = fs::read(&path).unwrap();
    for length in [0, 3, 4100, sound.len() - 1] {
        fs::write(&path, &sound[..length]).unwrap();
        assert!(rebuilds(2), "cut to {length}");
    }
    assert!(!rebuilds(2));
}

#[test]
fn an_edited_manifest_is_damaged_and_a_reformatted_one_is_not() {
    let (_folder, store) = scratch();
    let dataset = store.pin(&name(), Intent::Create).unwrap();
    publish(&dataset, stage(&dataset, 3));
    let path = dataset.folder().unwrap().join("manifest.json");
    let sound = fs::read_to_string(&path).unwrap();
    let code_after = |from: &str, to: &str| {
        fs::write(&path, sound.replace(from, to)).unwrap();
        store.pin(&name(), Intent::Use).err().map(|error| error.code)
    };
    assert_eq!(code_after("\n", "\r\n  "), None);
    assert_eq!(code_after("\"rows\": 3", "\"rows\": 4"), Some(ErrorCode::Damaged));
    assert_eq!(code_after("\"format\": 1", "\"format\": 99"), Some(ErrorCode::NewerFormat));
}
