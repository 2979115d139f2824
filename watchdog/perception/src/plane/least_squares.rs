//! Levenberg-Marquardt for a few unknowns, with slopes by differences.

pub(super) struct Minimum<const N: usize> {
    pub at: [f64; N],
    /// The sum of the squared residuals.
    pub cost: f64,
    /// In steps.
    normal: [[f64; N]; N],
    steps: [f64; N],
}

/// A step is a change of an unknown that hardly matters. With a step of 0 it is held fixed. `residuals` appends
/// the same number of them each time.
pub(super) fn minimise<const N: usize>(
    start: [f64; N],
    steps: [f64; N],
    rounds: usize,
    residuals: impl Fn(&[f64; N], &mut Vec<f64>),
) -> Minimum<N> {
    let evaluate = |at: &[f64; N], into: &mut Vec<f64>| {
        into.clear();
        residuals(at, into);
        dot(into, into)
    };
    let (mut here, mut tried, mut slopes) = (Vec::new(), Vec::new(), [const { Vec::new() }; N]);
    let mut best = Minimum { at: start, cost: evaluate(&start, &mut here), normal: [[0.0; N]; N], steps };
    let mut damping = 1e-3;
    for _ in 0..rounds {
        for (unknown, slope) in slopes.iter_mut().enumerate().filter(|(unknown, _)| steps[*unknown] != 0.0) {
            let mut beside = best.at;
            beside[unknown] += steps[unknown];
            evaluate(&beside, slope);
            slope.iter_mut().zip(&here).for_each(|(there, here)| *there -= here);
        }
        best.normal = slopes.each_ref().map(|row| slopes.each_ref().map(|column| dot(row, column)));
        let (gradient, before) = (slopes.each_ref().map(|slope| dot(slope, &here)), best.cost);
        for _ in 0..6 {
            let change = solve(best.normal, gradient, damping);
            let at = std::array::from_fn(|unknown| best.at[unknown] - change[unknown] * steps[unknown]);
            let cost = evaluate(&at, &mut tried);
            if cost < best.cost {
                (best.at, best.cost, damping) = (at, cost, damping / 5.0);
                std::mem::swap(&mut here, &mut tried);
                break;
            }
            damping *= 8.0;
        }
        if best.cost > 0.998 * before {
            break;
        }
    }
    best
}

impl<const N: usize> Minimum<N> {
    /// The standard deviation of an unknown, if that of each residual is one.
    pub fn deviation(&self, unknown: usize) -> f64 {
        let unit = std::array::from_fn(|index| f64::from(index == unknown));
        solve(self.normal, unit, 0.0)[unknown].abs().sqrt() * self.steps[unknown]
    }
}

/// A residual whose square grows only in proportion once it is beyond `scale`.
pub(super) fn softened(residual: f64, scale: f64) -> f64 {
    if residual.abs() <= scale {
        return residual;
    }
    (scale * (2.0 * residual.abs() - scale)).sqrt().copysign(residual)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The matrix is symmetric and not negative, so it needs no pivots.
fn solve<const N: usize>(mut matrix: [[f64; N]; N], mut right: [f64; N], damping: f64) -> [f64; N] {
    (0..N).for_each(|index| matrix[index][index] = matrix[index][index] * (1.0 + damping) + 1e-9);
    for pivot in 0..N {
        let above = matrix[pivot];
        for row in (0..N).filter(|row| *row != pivot) {
            let factor = matrix[row][pivot] / above[pivot];
            matrix[row].iter_mut().zip(above).for_each(|(entry, above)| *entry -= factor * above);
            right[row] -= factor * right[pivot];
        }
    }
    std::array::from_fn(|index| right[index] / matrix[index][index])
}
