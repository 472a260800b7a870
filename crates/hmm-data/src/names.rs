//! Many short texts in one buffer.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

/// A list of texts with no allocation for each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len());
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        self.text.get(index.checked_sub(1).map_or(0, |before| self.ends[before])..end)
    }

    pub fn at(&self, index: usize) -> &str {
        self.get(index).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.at(index))
    }
}

/// Numbers distinct texts in order of appearance.
#[derive(Default)]
pub(super) struct Interner {
    pub names: Names,
    table: HashTable<u32>,
}

impl Interner {
    pub fn find(&self, name: &str) -> Option<u32> {
        let same = |&index: &u32| self.names.at(index as usize) == name;
        self.table.find(FxBuildHasher.hash_one(name), same).copied()
    }

    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let index = self.names.len() as u32;
            self.names.push(name);
            let hash = |&index: &u32| FxBuildHasher.hash_one(self.names.at(index as usize));
            self.table.insert_unique(hash(&index), index, hash);
            index
        })
    }
}
