mod memory_vault;

use std::collections::BTreeSet;

use crisol_messages::{BlobId, JobId};
use tempfile::TempDir;

use self::memory_vault::MemoryVault;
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
    let node = |_| Node::start(&vault, tempfile::tempdir().unwrap(), "lab1:4222");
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
    fn start(vault: &Arc<MemoryVault>, folder: TempDir, server: &str) -> Self {
        let mirror = Mirror::new(vault.clone(), folder.path(), [], 0);
        let mirror = Arc::new(mirror.keeping_entries(vec![server.to_owned()]));
        Self { store: Store::mirrored(mirror.clone()), mirror, folder }
    }

    fn drop_dataset(&self) {
        let dataset = self.store.pin(&name(), Intent::Remove).unwrap();
        assert_eq!(dataset.publish(None, || Ok(receipt())), Ok(Published::Done));
    }

    fn reconcile(&self) -> bool {
        self.mirror.reconcile(&mut Confirmed::default()).unwrap()
    }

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

    assert_eq!(publish(&again, &stage(&again, 5), receipt()), Ok(Published::Done));
    assert_eq!(a.store.pin(&name(), Intent::Use).unwrap().commit(), 2);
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
    a.mirror
        .open_segment(&name(), crisol_messages::DatasetKind::Documents, &segment)
        .unwrap()
        .verify()
        .unwrap();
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

#[test]
fn what_was_replaced_is_collected_while_a_write_goes_on() {
    let (vault, [a, b]) = nodes();
    let old = a.write(3);
    a.write(4);
    let writing = a.store.pin(&name(), Intent::Change).unwrap();
    let staged = stage(&writing, 5);
    assert!(!b.sweep(&a.store.leases()));
    assert_eq!(a.mirror.tidy(&a.store.leases()), Ok(false));
    assert_eq!(vault.size(&object(&name(), &old.file)), Ok(None));
    assert!(!a.mirror.has_copy(&name(), &old.file));
    assert_eq!(b.read(), Ok(texts(4)));
    assert_eq!(publish(&writing, &staged, receipt()), Ok(Published::Done));
    assert_eq!(b.read(), Ok(texts(5)));
}

#[test]
fn a_write_outlives_the_loss_of_what_it_had_staged() {
    let (vault, [a, b]) = nodes();
    let writing = a.store.pin(&name(), Intent::Create).unwrap();
    let earlier = vault.kept().clone();
    let staged = stage(&writing, 4);
    *vault.kept() = earlier;
    assert_eq!(publish(&writing, &staged, receipt()), Ok(Published::Done));
    assert_eq!(b.read(), Ok(texts(4)));
}

#[test]
fn a_drop_works_on_a_full_vault_and_is_written_once_there_is_room() {
    let (vault, [a, b]) = nodes();
    a.write(3);
    vault.kept().is_full = true;
    a.drop_dataset();
    assert_eq!(a.store.names(), Ok(BTreeSet::new()));
    a.sweep(&BTreeSet::new());
    assert_eq!(vault.uploads(), Ok(vec![]));
    assert!(!a.reconcile());
    vault.kept().is_full = false;
    assert!(a.reconcile());
    assert_eq!(b.store.names(), Ok(BTreeSet::new()));
}

#[test]
fn a_write_by_a_node_that_keeps_no_time_is_not_taken_for_a_loss() {
    let (vault, [a, b]) = nodes();
    a.write(3);
    b.write(4);
    let (json, revision) = vault.entry(&name()).unwrap().unwrap();
    let mut entry: serde_json::Value = serde_json::from_slice(&json).unwrap();
    entry.as_object_mut().unwrap().remove("written_at").unwrap();
    vault.swap_entry(&name(), entry.to_string().into(), revision).unwrap();
    assert_eq!(a.read(), Ok(texts(4)));
}

#[test]
fn only_an_empty_vault_at_the_same_address_gets_a_folder_s_entries() {
    for (server, is_in_use, is_restored) in
        [("lab1:4222", false, true), ("lab1:4222", true, false), ("lab2:4222", false, false)]
    {
        let (_, [a]) = nodes();
        a.write(3);
        let (other, [b]) = nodes();
        if is_in_use {
            b.reconcile();
        }
        Node::start(&other, a.folder, server).reconcile();
        assert_eq!(b.read().ok(), is_restored.then(|| texts(3)));
    }
}

proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig::with_cases(32))]

    /// Each node misses the others' writes. The vault goes back to any earlier state, and the nodes
    /// come back in any order.
    #[test]
    fn the_last_write_outlives_any_loss(
        steps in proptest::collection::vec((0..3_usize, 0..4_u64, proptest::bool::ANY), 1..6),
        back_to: proptest::sample::Index,
        first_back in 0..3_usize,
    ) {
        let (vault, writers) = nodes::<3>();
        let mut states = vec![vault.kept().clone()];
        let mut expected = None;
        for (node, rows, is_swept) in steps {
            let node = &writers[node];
            if rows > 0 {
                node.write(rows);
            } else if expected.is_some() {
                node.drop_dataset();
            }
            expected = (rows > 0).then(|| texts(rows));
            states.push(vault.kept().clone());
            if is_swept {
                node.sweep(&BTreeSet::new());
                node.mirror.tidy(&BTreeSet::new()).unwrap();
                states.push(vault.kept().clone());
            }
        }
        // A node that has never served the cluster cannot name it, so each has looked once.
        writers.iter().for_each(|node| _ = node.store.names());
        *vault.kept() = back_to.get(&states).clone();
        let mut folders = writers.map(|node| node.folder);
        folders.rotate_left(first_back);
        let _back = folders.map(|folder| {
            let node = Node::start(&vault, folder, "lab1:4222");
            node.reconcile();
            node.sweep(&BTreeSet::new());
            node.mirror.tidy(&BTreeSet::new()).unwrap();
            node
        });
        let newcomer = Node::start(&vault, tempfile::tempdir().unwrap(), "lab1:4222");
        let read = newcomer.read().map_err(|error| error.code);
        proptest::prop_assert_eq!(read, expected.ok_or(ErrorCode::UnknownDataset));
    }
}
