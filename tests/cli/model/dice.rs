//! Random choices that are the same for a seed on every machine, and with every version of every crate.

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct Dice {
    seed: u64,
    rolls: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, rolls: 0 }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.rolls += 1;
        let roll = xxh3_64_with_seed(&self.rolls.to_le_bytes(), self.seed);
        (roll % limit as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// A word that no earlier call has given.
    pub fn token(&mut self) -> String {
        self.rolls += 1;
        format!("w{}x", self.rolls)
    }
}
