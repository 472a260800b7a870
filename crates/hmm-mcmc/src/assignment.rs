//! The cheapest one-to-one assignment, by the Hungarian method, without allocation.

use hmm_core::MAX_STATES;

/// Gives each row of a square cost matrix its own column, at the least total cost.
pub(crate) fn solve(costs: &[f64], columns: &mut [usize]) {
    let size = columns.len();
    let mut taken = 0_u64;
    for (column, row) in columns.iter_mut().zip(costs.chunks_exact(size)) {
        *column =
            (1..size).fold(0, |best, other| if row[other] < row[best] { other } else { best });
        taken |= 1 << *column;
    }
    if taken.count_ones() as usize == size {
        return;
    }
    const NONE: usize = usize::MAX;
    // Column `size` is a spare that holds the row being placed.
    let (mut row_price, mut column_price) = ([0.0; MAX_STATES], [0.0; MAX_STATES + 1]);
    let mut holder = [NONE; MAX_STATES + 1];
    for row in 0..size {
        let (mut slack, mut came_from) = ([f64::INFINITY; MAX_STATES], [size; MAX_STATES]);
        let (mut column, mut reached) = (size, 0_u64);
        holder[size] = row;
        while holder[column] != NONE {
            reached |= 1 << column;
            let (from, mut nearest) = (holder[column], NONE);
            for other in (0..size).filter(|other| reached >> other & 1 == 0) {
                let reduced = costs[from * size + other] - row_price[from] - column_price[other];
                if reduced < slack[other] {
                    (slack[other], came_from[other]) = (reduced, column);
                }
                if nearest == NONE || slack[other] < slack[nearest] {
                    nearest = other;
                }
            }
            let gap = slack[nearest];
            for other in 0..=size {
                if reached >> other & 1 == 1 {
                    row_price[holder[other]] += gap;
                    column_price[other] -= gap;
                } else {
                    slack[other] -= gap;
                }
            }
            column = nearest;
        }
        while column != size {
            holder[column] = holder[came_from[column]];
            column = came_from[column];
        }
    }
    (0..size).for_each(|column| columns[holder[column]] = column);
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    fn cheapest(costs: &[f64], size: usize, row: usize, taken: u32) -> f64 {
        let free = (0..size).filter(|column| taken >> column & 1 == 0);
        free.map(|column| {
            costs[row * size + column] + cheapest(costs, size, row + 1, taken | 1 << column)
        })
        .reduce(f64::min)
        .unwrap_or(0.0)
    }

    #[test]
    fn it_matches_a_search_of_all_permutations() {
        let mut rng = hmm_core::random::stream(1, &[]);
        for size in (1..=6).cycle().take(300) {
            let costs: Vec<f64> =
                (0..size * size).map(|_| f64::from(rng.random_range(0..9))).collect();
            let mut columns = vec![0; size];
            super::solve(&costs, &mut columns);
            let total: f64 =
                columns.iter().enumerate().map(|(row, column)| costs[row * size + column]).sum();
            assert_eq!(total, cheapest(&costs, size, 0, 0));
            columns.sort_unstable();
            assert!(columns.into_iter().eq(0..size));
        }
    }
}
