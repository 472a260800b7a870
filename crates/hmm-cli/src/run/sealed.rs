//! Binary files that show damage: postcard, then a CRC-32.
//!
//! A file's checksum starts from that of the file it belongs with, so files of different runs
//! cannot be mixed either.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A CRC-32.
pub type Checksum = u32;

/// The checksum of `bytes` that belong with `parent`.
pub fn checksum(parent: Checksum, bytes: &[u8]) -> Checksum {
    let mut hasher = crc32fast::Hasher::new_with_initial(parent);
    hasher.update(bytes);
    hasher.finalize()
}

/// The file that holds `value`, and its checksum.
pub fn seal(parent: Checksum, value: &impl Serialize) -> (Vec<u8>, Checksum) {
    let mut bytes = postcard::to_stdvec(value).expect("every sequence knows its length");
    let sum = checksum(parent, &bytes);
    bytes.extend(sum.to_le_bytes());
    (bytes, sum)
}

/// The value in a file and the file's checksum, or what is wrong with it.
pub fn unseal<T: DeserializeOwned>(
    parent: Checksum,
    bytes: &[u8],
) -> Result<(T, Checksum), &'static str> {
    let (body, sum) = bytes.split_last_chunk().ok_or("is damaged: it is cut short")?;
    let sum = Checksum::from_le_bytes(*sum);
    if checksum(parent, body) != sum {
        return Err("does not match its checksum: a file of the run is damaged or was changed");
    }
    match postcard::take_from_bytes(body) {
        Ok((value, [])) => Ok((value, sum)),
        _ => Err("was written by another version of hmm"),
    }
}
