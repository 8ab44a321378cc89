//! Compressing the texts of the index, so that it stays smaller than the transcripts.

use std::io::Write;

use anyhow::Result;
use gix::zlib::stream::{deflate, inflate};
use gix::zlib::{Compression, Decompress};

/// Level 1 has fixed codes, and leaves the index larger than the transcripts.
const LEVEL: i32 = 2;

pub fn compress(data: &[u8]) -> Result<Vec<u8>> {
    let level = Compression::new(LEVEL).unwrap_or(Compression::DEFAULT);
    let mut writer = deflate::Write::new(Vec::new(), level);
    writer.write_all(data)?;
    writer.flush()?;
    Ok(writer.into_inner())
}

pub fn decompress(mut compressed: &[u8]) -> Result<Vec<u8>> {
    let mut state = Decompress::new();
    let mut data = Vec::new();
    let mut buffer = [0; 32 << 10];
    loop {
        let length = inflate::read(&mut compressed, &mut state, &mut buffer)?;
        data.extend_from_slice(&buffer[..length]);
        if length < buffer.len() {
            return Ok(data);
        }
    }
}
