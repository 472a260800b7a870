//! Many autocovariances at once, by Fourier transforms of blocks that stay in cache.

use realfft::RealFftPlanner;

const FIRST_BLOCK: usize = 512;
const BLOCK_GROWTH: usize = 16;

#[derive(Default)]
pub(super) struct Autocovariance {
    planner: RealFftPlanner<f64>,
}

impl Autocovariance {
    /// Lengthens `lags`, the mean autocovariances of the centred series of `length` in `series`.
    ///
    /// Lags up to a block's length pair a block only with itself and the next. Padded to twice its
    /// length, the next is a shift by half a period, which negates the odd frequencies.
    pub fn extend(&mut self, lags: &mut Vec<f64>, series: &[f64], length: usize) {
        let block = FIRST_BLOCK.max(BLOCK_GROWTH * lags.len()).min(length).next_power_of_two();
        let forward = self.planner.plan_fft_forward(2 * block);
        let mut padded = forward.make_input_vec();
        let mut scratch = forward.make_scratch_vec();
        let [mut current, mut next, mut total] = [(); 3].map(|()| forward.make_output_vec());
        for one in series.chunks_exact(length) {
            next.fill(0.0.into());
            for values in one.chunks(block).rev() {
                padded[..values.len()].copy_from_slice(values);
                padded[values.len()..].fill(0.0);
                forward
                    .process_with_scratch(&mut padded, &mut current, &mut scratch)
                    .expect("the plan made the buffers");
                let mut sign = 1.0;
                for ((total, current), next) in total.iter_mut().zip(&current).zip(&next) {
                    *total += current.conj() * (current + next * sign);
                    sign = -sign;
                }
                std::mem::swap(&mut current, &mut next);
            }
        }
        // The end frequencies are real unless a product overflowed.
        (total[0].im, total[block].im) = (0.0, 0.0);
        let inverse = self.planner.plan_fft_inverse(2 * block);
        inverse.process(&mut total, &mut padded).expect("the plans are of one size");
        let divisor = (2 * block) as f64 * series.len() as f64;
        lags.extend(padded[lags.len()..block].iter().map(|sum| sum / divisor));
    }
}
