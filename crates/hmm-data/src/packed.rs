//! How a dataset saves its panel: labels and small counts take a byte each, not eight.

use std::borrow::Cow;

use hmm_core::{Channel, Panel};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::number;

const MISSING: u8 = u8::MAX;

#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    lengths: Vec<usize>,
    weights: Cow<'a, [u64]>,
    /// The values and the trials of each.
    channels: Vec<[Numbers<'a>; 2]>,
    #[serde(default)]
    covariates: Vec<Numbers<'a>>,
}

#[derive(Serialize, Deserialize)]
enum Numbers<'a> {
    Small(Vec<u8>),
    Any(Cow<'a, [f64]>),
}

impl<'a> Numbers<'a> {
    fn pack(numbers: &'a [f64]) -> Self {
        if number::are_codes(numbers, MISSING.into()) {
            Self::Small(numbers.iter().map(|x| x.min(MISSING.into()) as u8).collect())
        } else {
            Self::Any(numbers.into())
        }
    }

    fn unpack(self) -> Vec<f64> {
        let number = |byte| if byte == MISSING { f64::NAN } else { f64::from(byte) };
        match self {
            Self::Small(bytes) => bytes.into_iter().map(number).collect(),
            Self::Any(numbers) => numbers.into_owned(),
        }
    }
}

pub(super) fn serialize<S: Serializer>(panel: &Panel, serializer: S) -> Result<S::Ok, S::Error> {
    let cells = panel.channels().iter().map(Channel::all);
    let packed = Packed {
        lengths: panel.spans().map(|(span, _)| span.len()).collect(),
        weights: panel.weights().into(),
        channels: cells.map(|cells| [cells.values, cells.trials].map(Numbers::pack)).collect(),
        covariates: panel.covariates().iter().map(|column| Numbers::pack(column)).collect(),
    };
    packed.serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Panel, D::Error> {
    let Packed { lengths, weights, channels, covariates } = Packed::deserialize(deserializer)?;
    let channel = |numbers: [Numbers; 2]| match numbers.map(Numbers::unpack) {
        [values, trials] if trials.is_empty() => Ok(Channel::new(values)),
        [values, trials] => Channel::with_trials(values, trials),
    };
    (channels.into_iter().map(channel).collect::<Result<_, _>>())
        .and_then(|channels| Panel::new(&lengths, channels)?.with_weights(weights.into_owned()))
        .and_then(|panel| {
            panel.with_covariates(covariates.into_iter().map(Numbers::unpack).collect())
        })
        .map_err(serde::de::Error::custom)
}
