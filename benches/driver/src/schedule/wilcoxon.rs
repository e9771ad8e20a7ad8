//! Wilcoxon's signed-rank test.

/// The chance of a sum of ranks this far out on either side, if each difference were as likely to
/// have either sign. It is exact, with ties too. Zeros are left out.
pub(super) fn p_value(differences: impl Iterator<Item = f64>) -> f64 {
    let mut differences = Vec::from_iter(differences.filter(|&difference| difference != 0.0));
    differences.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    // Ranks are doubled, so that the mean rank of a tie is whole.
    let total = differences.len() * (differences.len() + 1);
    let (mut chances, mut positive, mut below) = (vec![0.0; total + 1], 0, 0);
    chances[0] = 1.0;
    for tie in differences.chunk_by(|a, b| a.abs() == b.abs()) {
        let rank = 2 * below + tie.len() + 1;
        below += tie.len();
        for &difference in tie {
            positive += if difference > 0.0 { rank } else { 0 };
            for sum in (0..=total).rev() {
                chances[sum] =
                    (chances[sum] + sum.checked_sub(rank).map_or(0.0, |rest| chances[rest])) / 2.0;
            }
        }
    }
    let tail: f64 = chances[..=positive.min(total - positive)].iter().sum();
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `scipy.stats.wilcoxon`, with every permutation.
    #[test]
    fn it_agrees_with_scipy_on_ties_and_zeros() {
        let cases: [(&[f64], f64); 4] = [
            (&[-1.0, -2.0, -3.0, -4.0, -5.0, -6.0], 0.03125),
            (&[1.5, -1.5, 0.0, 2.0, 2.0, 2.0, -0.5, 7.0, 3.0], 0.046875),
            (&[1.0, -1.0], 1.0),
            (&[0.0, 0.0], 1.0),
        ];
        for (differences, expected) in cases {
            assert_eq!(p_value(differences.iter().copied()), expected, "{differences:?}");
        }
    }
}
