//! Reading any bytes as a stat cache, for the fuzzer.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::cache::Cache;
use super::cache_file;
use super::item::Item;
use super::record::Record;

/// Writes `input` to `file`, and reads all that a scan would.
pub fn read_any_cache(file: &Path, input: &[u8]) -> Result<()> {
    // A fuzzer cannot guess a checksum. So the input is the body of the first batch, and then follows it as it is.
    let mut bytes = vec![0; cache_file::BATCH_HEAD_SIZE];
    bytes.extend(input);
    cache_file::seal(&mut bytes);
    bytes.extend(input);
    fs::write(file, bytes)?;

    let cache = Cache::load(file.to_owned());
    cache.root_tree();
    cache.ignored_paths();
    for (path, record) in cache.records() {
        cache.get(path);
        record.uniform_files();
        let items: Vec<Item> = record.items().collect();
        assert!(record.to_stat().count() <= record.0.len());

        let written = Record::encode(&record.summary(), &items);
        assert_eq!(Record(&written).items().count(), items.len());
    }
    ensure!(!cache.is_empty(), "it reads as empty");
    Ok(())
}
