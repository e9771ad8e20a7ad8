//! LZ4 blocks that can be entered in the middle.
//!
//! A Parquet value cannot span pages, and LZ4 decodes from the start of a page, so one line of a
//! 2 MB law would cost 2 MB of decoding. Here a page is compressed in independent pieces, which
//! are joined into one ordinary block. Every Parquet reader decodes it as usual, and Crisol can
//! also start at any joint.
//!
//! A block is a list of sequences: a token, some literal bytes, and a match that copies earlier
//! output. The last sequence has no match, so joining two blocks means giving the literals that
//! end the first to the sequence that opens the second.

use std::ops::Range;

/// Smaller pieces decode less for each candidate, and compress worse.
const PIECE_BYTES: usize = 10 << 10;
/// The lowest of LZ4's high levels. At half the speed of the default it saves a twelfth of the room,
/// and what it writes decodes faster.
const LEVEL: i32 = 2;
const MATCH_BYTES_MIN: usize = 4;
/// A token's half that says "the length goes on in further bytes".
const LENGTH_GOES_ON: usize = 15;

/// A place where decoding can start: in the block, and in its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Joint {
    pub(crate) stored: usize,
    pub(crate) decoded: usize,
}

struct Sequence {
    start: usize,
    literals: Range<usize>,
    /// Zero in the last sequence.
    match_bytes: usize,
    match_distance: usize,
}

/// Ends early if the block is malformed.
fn sequences(block: &[u8]) -> impl Iterator<Item = Sequence> {
    let length = |half: u8, at: &mut usize| {
        let mut length = usize::from(half);
        let mut goes_on = length == LENGTH_GOES_ON;
        while goes_on {
            let more = *block.get(*at)?;
            (length, goes_on) = (length + usize::from(more), more == u8::MAX);
            *at += 1;
        }
        Some(length)
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, token) = (at, *block.get(at)?);
        at += 1;
        let literal_bytes = length(token >> 4, &mut at)?;
        let literals = at..at + literal_bytes;
        at = literals.end + 2;
        let Some(&distance) = block.get(literals.end..)?.first_chunk() else {
            return Some(Sequence { start, literals, match_bytes: 0, match_distance: 0 });
        };
        let match_bytes = length(token & 0xf, &mut at)? + MATCH_BYTES_MIN;
        Some(Sequence {
            start,
            literals,
            match_bytes,
            match_distance: u16::from_le_bytes(distance).into(),
        })
    })
}

pub(crate) fn compress(bytes: &[u8]) -> Result<Vec<u8>, lzzzz::Error> {
    let mut block = Vec::with_capacity(bytes.len() * 2 / 3);
    let mut buffer = vec![0; lzzzz::lz4::max_compressed_size(PIECE_BYTES)];
    // Where the literals start that no sequence holds yet.
    let mut unwritten = 0;
    for (offset, piece) in (0..).step_by(PIECE_BYTES).zip(bytes.chunks(PIECE_BYTES)) {
        let length = lzzzz::lz4_hc::compress(piece, &mut buffer, LEVEL)?;
        let mut sequences = sequences(&buffer[..length]);
        if let (Some(first), Some(last)) = (sequences.next(), sequences.last()) {
            write_literals(
                &bytes[unwritten..offset + first.literals.len()],
                buffer[0] & 0xf,
                &mut block,
            );
            block.extend_from_slice(&buffer[first.literals.end..last.start]);
            unwritten = offset + piece.len() - last.literals.len();
        }
    }
    write_literals(&bytes[unwritten..], 0, &mut block);
    Ok(block)
}

fn write_literals(literals: &[u8], match_half: u8, block: &mut Vec<u8>) {
    block.push((literals.len().min(LENGTH_GOES_ON) as u8) << 4 | match_half);
    if let Some(more) = literals.len().checked_sub(LENGTH_GOES_ON) {
        block.extend(std::iter::repeat_n(u8::MAX, more / 255).chain([(more % 255) as u8]));
    }
    block.extend_from_slice(literals);
}

/// The joints of any block, its start included. Each is proved, not assumed: no later match
/// reaches back past it.
pub(crate) fn joints(block: &[u8]) -> Vec<Joint> {
    let mut joints: Vec<Joint> = Vec::new();
    let (mut decoded, mut next_piece) = (0, 0);
    for sequence in sequences(block) {
        let match_start = decoded + sequence.literals.len();
        if match_start >= next_piece {
            joints.push(Joint { stored: sequence.start, decoded });
            next_piece = (match_start + 1).next_multiple_of(PIECE_BYTES);
        }
        let source = match_start.saturating_sub(sequence.match_distance);
        while joints.pop_if(|joint| joint.decoded > source).is_some() {}
        decoded = match_start + sequence.match_bytes;
    }
    joints
}

/// Fills `out` from a joint. `stored` must reach [`READ_PAST_BYTES`] beyond the sequences that
/// make `out`, or to the end of the block.
pub(crate) fn decode(stored: &[u8], out: &mut [u8]) -> Option<()> {
    let wanted = out.len();
    (lzzzz::lz4::decompress_partial(stored, out, wanted).ok()? == wanted).then_some(())
}

/// The decoder takes the last few bytes of its input for the end of a block.
pub(crate) const READ_PAST_BYTES: usize = 32;

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Stretches of noise, of one byte, and of words, some longer than a piece.
    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let length =
            || prop_oneof![0..300_usize, PIECE_BYTES - 20..PIECE_BYTES + 20, 0..3 * PIECE_BYTES];
        let stretch = (0..3, length(), any::<u64>()).prop_map(|(kind, length, seed)| {
            let noise =
                (0_u64..).map(|n| twox_hash::XxHash3_64::oneshot_with_seed(seed, &n.to_le_bytes()));
            match kind {
                0 => noise.map(|word| word as u8).take(length).collect(),
                1 => vec![seed as u8; length],
                _ => noise
                    .flat_map(|word| format!("ley {} ", word % 40).into_bytes())
                    .take(length)
                    .collect(),
            }
        });
        vec(stretch, 1..6).prop_map(|stretches| [b"x".to_vec(), stretches.concat()].concat())
    }

    fn check_joints(block: &[u8], bytes: &[u8]) {
        let end = Joint { stored: block.len(), decoded: bytes.len() };
        for [joint, next] in [joints(block), vec![end]].concat().array_windows() {
            let stored = &block[joint.stored..block.len().min(next.stored + READ_PAST_BYTES)];
            for length in [next.decoded - joint.decoded, (next.decoded - joint.decoded).div_ceil(3)]
            {
                let mut out = vec![0; length];
                decode(stored, &mut out).unwrap();
                assert!(out == bytes[joint.decoded..][..length]);
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_joined_block_is_plain_lz4_and_opens_at_every_joint(bytes in bytes()) {
            let block = compress(&bytes).unwrap();
            let mut whole = vec![0; bytes.len()];
            prop_assert_eq!(lzzzz::lz4::decompress(&block, &mut whole).unwrap(), bytes.len());
            prop_assert!(whole == bytes);
            check_joints(&block, &bytes);
        }

        #[test]
        fn the_joints_of_any_bytes_lie_within_them_in_order(block in vec(any::<u8>(), 0..2000)) {
            let joints = joints(&block);
            prop_assert!(joints.is_sorted_by(|a, b| a.stored < b.stored && a.decoded <= b.decoded));
            prop_assert!(joints.iter().all(|joint| joint.stored < block.len()));
        }

        #[test]
        fn no_false_joint_is_found_in_an_ordinary_block(bytes in bytes()) {
            let mut block = Vec::new();
            lzzzz::lz4::compress_to_vec(&bytes, &mut block, 1).unwrap();
            check_joints(&block, &bytes);
        }
    }
}
