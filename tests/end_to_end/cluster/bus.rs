//! What the actors count on, from either bus.

use std::sync::Arc;
use std::time::Duration;

use crisol_actors::{Bus, InProcessBus};
use crisol_messages::work::{Address, Message, Progress};
use crisol_messages::{BlobId, JobId, NodeId};
use crisol_nodes::{Access, Link, NatsBus, Streams};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::runtime::Runtime;
use tokio::time::timeout;

use super::rig::Cluster;

const HERE: NodeId = NodeId(1);
const THERE: NodeId = NodeId(2);

fn note(text: &str) -> Message {
    Message::Progress(Progress { activity: text.to_owned(), ..Progress::default() })
}

async fn next(mailbox: &mut BoxStream<'static, Message>) -> String {
    match timeout(Duration::from_secs(60), mailbox.next()).await.unwrap() {
        Some(Message::Progress(progress)) => progress.activity,
        other => panic!("{other:?}"),
    }
}

fn keeps_the_contract(runtime: &Runtime, here: &dyn Bus, there: &dyn Bus) {
    runtime.block_on(async {
        let (worker, fusioner) = (Address::Worker(THERE), Address::Fusioner(THERE));
        let client = Address::Client(JobId::generate());
        let [mut at_worker, mut at_fusioner] = [worker, fusioner].map(|to| there.subscribe(to));
        let [mut at_splitter, mut at_client] =
            [Address::Splitter(HERE), client].map(|to| here.subscribe(to));

        // Each message reaches its address alone, and one to nobody harms nothing.
        for to in [Address::Splitter(THERE), Address::Worker(NodeId(3))] {
            here.send(to, note("to nobody")).await;
        }
        for to in [worker, fusioner, client] {
            here.send(to, note(&format!("{to:?}"))).await;
        }
        there.send(Address::Splitter(HERE), note("back")).await;
        assert_eq!(next(&mut at_worker).await, format!("{worker:?}"));
        assert_eq!(next(&mut at_fusioner).await, format!("{fusioner:?}"));
        assert_eq!(next(&mut at_client).await, format!("{client:?}"));
        assert_eq!(next(&mut at_splitter).await, "back");

        // Of any size, around the server's limit too.
        for bytes in [0, (1 << 20) - 600, (1 << 20) - 10, 1 << 20, 5 << 20] {
            here.send(worker, note(&"x".repeat(bytes))).await;
            assert_eq!(next(&mut at_worker).await.len(), bytes);
        }

        // More than a mailbox holds, each once.
        let send = async {
            for number in 0..3000 {
                here.send(worker, note(&number.to_string())).await;
            }
        };
        let receive = async {
            let mut numbers = Vec::new();
            while numbers.len() < 3000 {
                numbers.push(next(&mut at_worker).await.parse::<u32>().unwrap());
            }
            numbers
        };
        let ((), mut numbers) = tokio::join!(send, receive);
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..3000));
    });

    // Blobs are of any size, reach every node, and belong to their job.
    let job = JobId::generate();
    let blobs = here.blobs(job);
    for bytes in [0, 1, 3 << 20] {
        let content = Vec::from_iter((0..bytes).map(|at| (at % 251) as u8));
        let id = blobs.put(&content).unwrap();
        assert!(there.blobs(job).get(id).unwrap() == content);
        assert!(there.blobs(JobId::generate()).get(id).is_err());
    }
    assert!(blobs.get(BlobId(u64::MAX)).is_err());
}

#[test]
fn the_in_process_bus_keeps_the_contract() {
    let bus = InProcessBus::default();
    keeps_the_contract(&Runtime::new().unwrap(), &bus, &bus);
}

#[test]
fn the_nats_bus_keeps_the_contract() {
    let (cluster, runtime) = (Cluster::with_servers(1), Runtime::new().unwrap());
    let [here, there] = [HERE, THERE].map(|node| {
        runtime.block_on(async {
            let link = Link::connect(&Access::to(&cluster.url()), "test").await.unwrap();
            let bus = Arc::new(NatsBus::start(&link, node, 1).await.unwrap());
            // Its replies also show that the server has the subscription.
            Streams { replicas: None }.ensure(&link).await.unwrap();
            bus
        })
    });
    keeps_the_contract(&runtime, here.as_ref(), there.as_ref());
}
