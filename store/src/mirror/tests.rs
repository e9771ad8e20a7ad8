use std::collections::BTreeSet;

use crisol_messages::{BlobId, JobId};
use tempfile::TempDir;

use super::*;
use crate::tests::{name, read_all, stage, texts};
use crate::{Dataset, DatasetKind, Intent, Published, Store};

struct Node {
    mirror: Arc<Mirror>,
    store: Store,
    folder: TempDir,
}

fn nodes<const N: usize>() -> (Arc<MemoryVault>, [Node; N]) {
    let vault = Arc::new(MemoryVault::default());
    let node = |_| {
        let folder = tempfile::tempdir().unwrap();
        let mirror = Arc::new(Mirror::new(vault.clone(), folder.path(), [], 0));
        Node { store: Store::mirrored(mirror.clone()), mirror, folder }
    };
    (vault.clone(), std::array::from_fn(node))
}

fn receipt() -> Receipt {
    Receipt { job: JobId::generate(), answer: BlobId(rand::random()) }
}

fn publish(dataset: &Dataset, segment: &SegmentInfo, receipt: Receipt) -> Result<Published> {
    let mut manifest = Manifest::new(DatasetKind::Documents, vec![]);
    manifest.segments.push(segment.clone());
    dataset.publish(Some(&manifest.encode()?), || Ok(receipt))
}

impl Node {
    fn write(&self, rows: u64) -> SegmentInfo {
        let dataset = self.store.pin(&name(), Intent::Create).unwrap();
        let segment = stage(&dataset, rows);
        assert_eq!(publish(&dataset, &segment, receipt()), Ok(Published::Done));
        segment
    }

    fn read(&self) -> Result<Vec<String>> {
        let dataset = self.store.pin(&name(), Intent::Use)?;
        read_all(&dataset, &dataset.segments()[0])
    }

    fn sweep(&self, leases: &BTreeSet<Lease>) -> bool {
        self.mirror.finish_sweep(self.mirror.start_sweep().unwrap(), leases).unwrap()
    }
}

#[test]
fn one_of_two_writers_publishes_and_a_repeat_does_nothing() {
    let (_, [a, b]) = nodes();
    let [first, second] = [&a, &b].map(|node| node.store.pin(&name(), Intent::Create).unwrap());
    let (segment, written) = (stage(&first, 3), receipt());
    assert_eq!(publish(&first, &segment, written), Ok(Published::Done));
    assert_eq!(publish(&second, &stage(&second, 4), receipt()), Ok(Published::Conflict));

    let again = b.store.pin_again(&second, Intent::Create).unwrap();
    let repeat = Receipt { answer: BlobId(0), ..written };
    assert_eq!(publish(&again, &stage(&again, 5), repeat), Ok(Published::Conflict));
    assert_eq!(b.store.receipt(&name(), written.job), Ok(Some(written.answer)));
    assert_eq!(b.read(), Ok(texts(3)));
}

#[test]
fn a_sweep_spares_what_is_leased_and_then_takes_it() {
    let (vault, [a, b]) = nodes();
    let old = a.write(3);
    let reading = b.store.pin(&name(), Intent::Use).unwrap();
    a.write(4);
    assert!(!a.sweep(&b.store.leases()));
    assert_eq!(read_all(&reading, &old), Ok(texts(3)));
    drop(reading);
    assert!(a.sweep(&b.store.leases()));
    assert_eq!(vault.uploads().unwrap().len(), 3, "a manifest, a segment and its checksums");
    assert_eq!(b.read(), Ok(texts(4)));
}

#[test]
fn a_writer_whose_lease_went_unheard_cannot_publish_what_was_swept() {
    let (_, [a, b, c]) = nodes();
    a.write(3);
    let writing = a.store.pin(&name(), Intent::Change).unwrap();
    let staged = stage(&writing, 4);
    assert!(!b.sweep(&a.store.leases()));
    assert!(b.sweep(&BTreeSet::new()));
    for dataset in [a.store.pin_again(&writing, Intent::Change).unwrap(), writing] {
        assert_eq!(publish(&dataset, &staged, receipt()).unwrap_err().code, ErrorCode::Conflict);
    }
    assert_eq!(c.read(), Ok(texts(3)));
}

#[test]
fn a_sweep_that_stalls_deletes_nothing_that_was_published_meanwhile() {
    let (_, [a, b]) = nodes();
    let writing = a.store.pin(&name(), Intent::Create).unwrap();
    let staged = stage(&writing, 4);
    let sweep = b.mirror.start_sweep().unwrap();
    assert_eq!(publish(&writing, &staged, receipt()), Ok(Published::Done));
    assert_eq!(b.mirror.finish_sweep(sweep, &BTreeSet::new()), Ok(false));
    assert_eq!(b.read(), Ok(texts(4)));
}

#[test]
fn a_copy_and_its_object_restore_each_other() {
    let (vault, [a, b, c]) = nodes();
    let segment = a.write(300);
    let copy = a.folder.path().join(name().as_str()).join(&segment.file);
    let spoil = || fs::write(&copy, vec![0; segment.bytes as usize]).unwrap();
    spoil();
    assert_eq!(a.read().unwrap_err().code, ErrorCode::DamagedCopy);
    assert_eq!(a.read(), Ok(texts(300)), "the next attempt fetches it anew");

    // Damage to a copy that is open, and whose hash has been checked.
    a.mirror.open_segment(&name(), &segment).unwrap().verify().unwrap();
    spoil();
    assert_eq!([(); 2].map(|()| a.read().unwrap_err().code), [ErrorCode::DamagedCopy; 2]);
    assert_eq!(a.read(), Ok(texts(300)));

    let object = object(&name(), &segment.file);
    vault.remove(&Upload { id: object, object: None }).unwrap();
    let mend = |node: &Node| node.store.pin(&name(), Intent::Use)?.mend(&segment.file);
    assert_eq!([b.read().unwrap_err().code, mend(&b).unwrap_err().code], [ErrorCode::Damaged; 2]);
    assert_eq!(mend(&a).unwrap().unwrap().code, "restored");
    assert_eq!(c.read(), Ok(texts(300)));
}
