//! An affine map under which a mode looks like a standard normal.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// How many draws the present shape counts for when it is refitted.
const INERTIA: f64 = 4.0;

pub(super) fn square(vector: &[f64]) -> f64 {
    dot(vector, vector)
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    nalgebra::DVectorView::from(a).dot(&nalgebra::DVectorView::from(b))
}

pub(super) fn add_scaled(totals: &mut [f64], scale: f64, terms: &[f64]) {
    totals.iter_mut().zip(terms).for_each(|(total, term)| *total += scale * term);
}

/// Straightened coordinates = centre + factor × white coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Frame {
    centre: Vec<f64>,
    /// Lower triangular, column by column.
    factor: Vec<f64>,
    log_volume: f64,
}

impl Frame {
    /// The frame whose covariance is `root × rootᵀ`, unless that is singular.
    pub fn new(centre: Vec<f64>, root: &DMatrix<f64>) -> Option<Self> {
        let factor = (root * root.transpose()).cholesky()?.unpack();
        let log_volume = factor.diagonal().map(f64::ln).sum();
        (log_volume.is_finite() && centre.iter().all(|entry| entry.is_finite())).then(|| Self {
            centre,
            factor: factor.data.into(),
            log_volume,
        })
    }

    pub fn dimension(&self) -> usize {
        self.centre.len()
    }

    pub fn log_volume(&self) -> f64 {
        self.log_volume
    }

    pub fn factor(&self) -> DMatrix<f64> {
        DMatrix::from_column_slice(self.dimension(), self.dimension(), &self.factor)
    }

    /// Each column from the diagonal down.
    fn columns(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.factor
            .chunks_exact(self.dimension().max(1))
            .enumerate()
            .map(|(index, column)| (index, &column[index..]))
    }

    pub fn unwhiten(&self, white: &[f64], straight: &mut Vec<f64>) {
        straight.clone_from(&self.centre);
        self.columns()
            .for_each(|(index, column)| add_scaled(&mut straight[index..], white[index], column));
    }

    /// Turns straightened coordinates into white ones.
    pub fn whiten(&self, white: &mut [f64]) {
        add_scaled(white, -1.0, &self.centre);
        for (index, column) in self.columns() {
            let value = white[index] / column[0];
            add_scaled(&mut white[index..], -value, column);
            white[index] = value;
        }
    }

    /// Turns a gradient in straightened coordinates into one in white coordinates.
    pub fn whiten_gradient(&self, gradient: &mut [f64]) {
        self.columns()
            .for_each(|(index, column)| gradient[index] = dot(column, &gradient[index..]));
    }

    /// The frame that best fits white draws and their gradients, a column each, and the spread of
    /// the draws along its widest axis.
    ///
    /// Its covariance is the geometric mean of the draws' covariance and the inverse of the
    /// gradients'. For a Gaussian that is exact from few draws, however correlated.
    pub fn refit(
        &self,
        mut draws: DMatrix<f64>,
        mut gradients: DMatrix<f64>,
    ) -> Option<(Self, f64)> {
        let size = self.dimension();
        let [(mean, spread), (pull, stiffness)] = [&mut draws, &mut gradients].map(|values| {
            let mean = values.column_mean();
            values.column_iter_mut().for_each(|mut column| column -= &mean);
            let scatter = &*values * values.transpose() + DMatrix::identity(size, size) * INERTIA;
            (mean, scatter / (values.ncols() as f64 + INERTIA))
        });
        let stiffness = stiffness.cholesky()?.unpack();
        let eigen =
            (stiffness.transpose() * spread * &stiffness).try_symmetric_eigen(1e-12, 100_000)?;
        let widths = eigen.eigenvalues.map(|value| value.max(1e-12).powf(0.25));
        let root = stiffness
            .tr_solve_lower_triangular(&(eigen.eigenvectors * DMatrix::from_diagonal(&widths)))?;
        // The mean gradient is 0 in expectation, so adding it removes noise from the mean.
        let centre: DVector<f64> = mean
            + &root
                * (root.transpose() * pull)
                    .component_div(&widths.map(|width| width.max(1.0).powi(2)));
        let mut straight = Vec::new();
        self.unwhiten(centre.as_slice(), &mut straight);
        // Sampling noise alone widens the widest axis by about this much.
        let noise = (1.0 + (size as f64 / draws.ncols() as f64).sqrt()).sqrt();
        Some((Self::new(straight, &(self.factor() * root))?, (widths.max() / noise).max(1.0)))
    }
}
