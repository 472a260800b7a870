//! Other tools' estimates, for the cases whose likelihood has a higher maximum than theirs.

use hmm_core::{Covariate, Model, Parameters, Role, simplex};

use crate::Result;

struct Estimates {
    case: &'static str,
    initial: &'static [f64],
    /// For each move, row by row, the intercept and the slopes of its log odds against staying.
    moves: &'static [&'static [f64]],
    /// In a model's order, but with a mean as it is after a value of 0.
    emissions: &'static [&'static [f64]],
}

/// The stock returns have days on which no price changed, so their likelihood has no bound.
const ALL: &[Estimates] = &[
    Estimates {
        case: "elk_k3",
        initial: &[7.00352e-07, 0.273681, 0.726318],
        moves: &[
            &[-3.4221, 0.524741],
            &[-1.41432, -0.736803],
            &[-2.86612, 0.695128],
            &[-8.13938, -6.30656],
            &[-0.100291, 0.767225],
            &[-2.08541, -0.151345],
        ],
        emissions: &[
            &[0.147394, 0.146504, 0.00324213, -2.65694, 0.347994],
            &[0.670029, 0.534151, 1.0174e-11, 3.06494, 0.756776],
            &[4.87126, 4.61611, 8.83328e-10, -0.032317, 0.400621],
        ],
    },
    Estimates {
        case: "elk_k2_lognormal",
        initial: &[7.06297e-07, 0.999999],
        moves: &[&[-1.93904, -0.375305], &[-1.78591, 1.67601]],
        emissions: &[
            &[-2.1096, 1.56424, 0.00303836, -2.72331, 0.553431],
            &[-0.309136, 1.45804, 1.13407e-09, 2.6913, 0.203588],
        ],
    },
    Estimates {
        case: "haggis_covariates",
        initial: &[0.50235, 0.49765],
        moves: &[
            &[-1.57181, -0.062478, 0.227407, -0.00745349],
            &[0.0568796, 0.0216499, -0.365963, 0.00962447],
        ],
        emissions: &[
            &[0.999656, 0.496808, -3.11378, 1.02377],
            &[5.03102, 3.03349, -0.307087, 9.33859],
        ],
    },
    Estimates {
        case: "filardo_ar1",
        initial: &[0.5, 0.5],
        moves: &[&[-0.154914, -0.604184], &[-1.7489, 1.22351]],
        emissions: &[&[0.898804, 0.804394, -0.252114], &[-0.0435169, 0.615583, 0.603492]],
    },
    Estimates {
        case: "eustock.csv",
        initial: &[0.5, 0.5],
        moves: &[&[-4.76805], &[-4.19769]],
        emissions: &[&[0.0870484, 0.639905, 8.93479], &[0.0437683, 1.1945, 7.09995]],
    },
    Estimates {
        case: "eustock_k3",
        initial: &[0.0, 1.0, 0.0],
        moves: &[&[-3.14054], &[-2.47493], &[-2.58728], &[-0.779685], &[-3.06131], &[-3.42251]],
        emissions: &[
            &[
                -0.0100117, 1.54224, -0.0614831, 1.40883, -0.0363684, 1.39306, -0.0813057,
                0.993408, 0.757545, 0.833249, 0.724095, 0.731976, 0.6596, 0.77082,
            ],
            &[
                0.0640936, 0.937394, 0.276699, 0.651165, 0.215799, 1.55626, 0.478108, 1.06538,
                0.474715, 0.51651, 0.345142, 0.438887, 0.402209, 0.365419,
            ],
            &[
                0.0982212, 0.711357, 0.117617, 0.636669, 0.0550527, 0.852623, 0.0378572, 0.613599,
                0.638776, 0.699711, 0.571168, 0.620216, 0.55385, 0.634411,
            ],
        ],
    },
];

/// The estimates of a case as parameters of `model`, whose covariates and lags are centred.
pub fn of(case: &str, model: &Model) -> Result<Option<Parameters>> {
    let Some(own) = ALL.iter().find(|own| own.case == case) else { return Ok(None) };
    let (states, terms) = (own.initial.len(), model.terms());
    let moves = (0..states).flat_map(|from| (0..states).map(move |to| (from, to)));
    let coefficients = own.moves.iter().map(|own| own.to_vec());
    let mut moves: Vec<_> = moves.filter(|(from, to)| from != to).zip(coefficients).collect();
    // The tools square a column about 0, and we about its mean.
    for (square, covariate) in terms.transition.iter().enumerate() {
        let is_base = |base: &Covariate| covariate.name.strip_suffix("^2") == Some(&base.name);
        let Some(base) = terms.transition.iter().position(is_base) else { continue };
        let origin = terms.transition[base].centre;
        for (_, coefficients) in &mut moves {
            coefficients[0] -= coefficients[1 + square] * origin * origin;
            coefficients[1 + base] += coefficients[1 + square] * 2.0 * origin;
        }
    }
    let mut rows = vec![vec![0.0; states]; states];
    for &((from, to), ref coefficients) in &moves {
        let shifts = terms
            .transition
            .iter()
            .zip(&coefficients[1..])
            .map(|(covariate, slope)| covariate.centre * slope);
        rows[from][to] = coefficients[0] + shifts.sum::<f64>();
    }
    rows.iter_mut().for_each(|row| _ = simplex::normalize_logs(row));
    let mut parameters = Parameters::new(model, own.initial, &rows, own.emissions)?;
    for ((from, to), coefficients) in moves {
        parameters.pair_mut(from, to).copy_from_slice(&coefficients[1..]);
    }
    let variables = model.variables(states);
    for lag in variables.iter().filter(|variable| matches!(variable.role, Role::Lag(_))) {
        for (mean, slope) in variables[0].elements.iter().zip(&lag.elements) {
            parameters.values_mut()[mean.place] +=
                parameters.values()[slope.place] * terms.channels[0].centre;
        }
    }
    Ok(Some(parameters))
}
