//! The input picks a saved run and one of its files, and lists edits to that file.
//!
//! A damaged run must be refused. With its checksums mended, it must be refused or be usable.

#![no_main]

use std::sync::LazyLock;
use std::{fs, io};

use hmm_api::{Context, DataOptions, Destination, Length, Run, Sampler, Settings, Spec};
use tempfile::TempDir;

const FILES: [&str; 3] = ["run.json", "data.msgpack", "record.msgpack"];

static PLACE: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static RUNS: LazyLock<[[Vec<u8>; 3]; 2]> = LazyLock::new(|| {
    let long = DataOptions {
        values: ["x", "c", "n:poisson"].map(Into::into).into(),
        id: Some("id".into()),
        time: Some("t".into()),
        ..DataOptions::default()
    };
    let wide = DataOptions { wide: "1..5".parse().ok(), header: true, ..DataOptions::default() };
    let table = "id,t,x,c,n\na,2024-01,0.5,p,1\na,2024-02,1.7,q,0\na,2024-04,NA,r,7\n\
                 é,2024-01,0.1,p,2\né,2024-02,2.3,q,3\n";
    [saved(table, long), saved("1,2,3,5\nno,yes,no,no\nyes,yes,NA,\n", wide)]
});

fn saved(table: &str, data: DataOptions) -> [Vec<u8>; 3] {
    let (length, sampler) = (Some(Length { warmup: 4, draws: 8 }), Sampler::Textbook);
    let settings = Settings { states: 2..=2, chains: 1, length, sampler, ..Settings::default() };
    let (spec, place) = (Spec { data, settings, ..Spec::default() }, PLACE.path());
    hmm_api::fit_into(table.as_bytes(), &spec, Destination::Replacing(place), &Context::default())
        .unwrap();
    FILES.map(|name| fs::read(PLACE.path().join(name)).unwrap())
}

fn edit(bytes: &mut Vec<u8>, [low, high, kind, byte]: [u8; 4]) {
    let at = usize::from(u16::from_le_bytes([low, high])) % (bytes.len() + 1);
    match kind % 8 {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, byte),
        _ if at == bytes.len() => {}
        2 => drop(bytes.remove(at)),
        _ => bytes[at] = byte,
    }
}

/// Replaces the checksum that ends a file, and returns it.
fn reseal(parent: u32, file: &mut [u8]) -> Option<u32> {
    let (body, sum) = file.split_last_chunk_mut()?;
    let mut hasher = crc32fast::Hasher::new_with_initial(parent);
    hasher.update(body);
    *sum = hasher.finalize().to_le_bytes();
    Some(u32::from_le_bytes(*sum))
}

fn mend([manifest, data, record]: &mut [Vec<u8>; 3]) {
    let mut json: serde_json::Value = serde_json::from_slice(manifest).unwrap();
    json["data_checksum"] = reseal(0, data).into();
    *manifest = json.to_string().into();
    reseal(crc32fast::hash(manifest), record);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [run, file, edits @ ..] = input else { return };
    let intact = &RUNS[usize::from(run % 2)];
    let (mut files, mended) = (intact.clone(), usize::from(file % 6) >= FILES.len());
    let edited = &mut files[if mended { 1 } else { usize::from(file % 6) }];
    edits.as_chunks().0.iter().for_each(|&one| edit(edited, one));
    if mended {
        mend(&mut files);
    }
    for (name, bytes) in FILES.iter().zip(&files) {
        fs::write(PLACE.path().join(name), bytes).unwrap();
    }
    let context = &Context::default();
    let opened = Run::open(PLACE.path(), context);
    assert!(mended || opened.is_ok() == (files == *intact));
    let Ok(run) = opened else { return };
    run.data().describe();
    run.data().cite(0);
    run.decode(None, None, &mut io::sink(), context).ok();
    run.forecast(2, &mut io::sink(), context).ok();
});
