//! Archives are input: hostile or broken ones harm nothing, even under a right checksum.

use testkit::release::{Artifact, from_nvidia};
use testkit::{Files, Ran, Sandbox, files_below};

/// Installs a release whose `cccl` is `bytes`.
fn install_with(sandbox: &Sandbox, bytes: Vec<u8>) -> Ran {
    let mut artifacts = from_nvidia("12.4.1");
    artifacts.retain(|artifact| artifact.holds != ["cccl"]);
    artifacts.push(Artifact::new("cccl", "nvidia", "cccl.archive", bytes));
    sandbox.publish_artifacts("12.4.1", &artifacts);
    sandbox.run("cudaup install 12.4 --profile minimal")
}

/// A tar header that the tar crate would refuse to write.
fn raw_entry(name: &str, kind: tar::EntryType, target: &str, mode: u32, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn every_format_unpacks() {
    let files =
        Files::new().file("top/include/thrust/a.h", "text").file("top/include/thrust/empty.h", "");
    for bytes in [
        files.tar(),
        files.tar_gz(),
        files.tar_bz2(),
        files.tar_xz(),
        files.tar_zst(),
        files.zip(),
        testkit::installer::exe(&files),
        testkit::installer::lzma_exe(&files),
    ] {
        let sandbox = Sandbox::new();
        install_with(&sandbox, bytes).ok();
        let thrust = sandbox.prefix("12.4").join("include/thrust");
        assert_eq!(
            [crate::text_of(thrust.join("a.h")), crate::text_of(thrust.join("empty.h"))],
            ["text", ""]
        );
    }
}

#[test]
fn paths_that_leave_the_folder_are_refused() {
    let sandbox = Sandbox::new();
    for name in ["../../../escaped", "/escaped", "a/../../escaped", "..\\..\\escaped", "c:escaped"]
    {
        install_with(&sandbox, raw_entry(name, tar::EntryType::Regular, "", 0o644, 0))
            .fails("leads outside its folder");
        install_with(&sandbox, raw_entry("include/x", tar::EntryType::Link, name, 0o644, 0))
            .fails("leads outside its folder");
    }
    install_with(&sandbox, Files::new().file("../escaped", "").zip())
        .fails("leads outside its folder");
    assert!(files_below(sandbox.root()).iter().all(|file| !file.contains("escaped")));
    assert!(sandbox.installed().is_empty());
}

#[test]
fn nothing_is_written_through_a_link() {
    let sandbox = Sandbox::new();
    let files = Files::new()
        .link("top/include/absolute", sandbox.work.to_str().unwrap())
        .file("top/include/absolute/escaped", "x")
        .link("top/include/climbing", "../../../../work")
        .file("top/include/climbing/escaped", "x")
        .link("top/include/here", ".")
        .link("top/include/chained", "here/here/here/../../../../../work")
        .link("top/include/circle", "circle");
    install_with(&sandbox, files.tar()).ok();
    assert!(files_below(&sandbox.work).is_empty());
    let prefix = dunce::canonicalize(sandbox.prefix("12.4")).unwrap();
    assert!(
        files_below(&prefix)
            .iter()
            .all(|file| dunce::canonicalize(prefix.join(file)).unwrap().starts_with(&prefix))
    );
    sandbox.ok("cudaup verify");
}

#[cfg(unix)]
#[test]
fn setuid_bits_and_devices_are_dropped() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    let entries = [
        raw_entry("bin/suid", tar::EntryType::Regular, "", 0o6777, 0),
        raw_entry("bin/device", tar::EntryType::Char, "", 0o666, 0),
        raw_entry("bin/pipe", tar::EntryType::Fifo, "", 0o666, 0),
    ];
    install_with(&sandbox, entries.concat()).ok();
    let bin = sandbox.prefix("12.4").join("bin");
    assert_eq!(bin.join("suid").metadata().unwrap().permissions().mode() & 0o7322, 0o100);
    assert!(!bin.join("device").exists() && !bin.join("pipe").exists());
}

#[test]
fn limits_refuse_before_the_data_is_decoded() {
    let sandbox = Sandbox::new();
    let declared = |size| raw_entry("include/huge", tar::EntryType::Regular, "", 0o644, size);
    install_with(&sandbox, declared(1 << 40)).fails("limit of 64 GiB");
    install_with(&sandbox, declared(1 << 30)).fails("100 times its size");
    install_with(&sandbox, declared(1000)).fails("ends in the middle of include/huge");
    let long_name = [
        raw_entry("././@LongLink", tar::EntryType::GNULongName, "", 0, 1 << 32),
        vec![b'a'; 2 << 20],
    ]
    .concat();
    install_with(&sandbox, long_name).fails("limit of 1 MiB");
    let folders = raw_entry("include/", tar::EntryType::Directory, "", 0o755, 0).repeat(250_001);
    install_with(&sandbox, zstd::encode_all(&folders[..], 1).unwrap())
        .fails("limit of 250000 entries");
    // A zstd frame that asks for a window of 2 GiB.
    install_with(&sandbox, vec![0x28, 0xb5, 0x2f, 0xfd, 0, 21 << 3, 9, 0, 0, 0])
        .fails("too much memory");

    // An xz block that asks for a dictionary of 4 GiB: the filter's one property byte, then the header's CRC.
    let mut xz = Files::new().file("a", "a").tar_xz();
    xz[16] = 40;
    let crc = crc32fast::hash(&xz[12..20]);
    xz[20..24].copy_from_slice(&crc.to_le_bytes());
    install_with(&sandbox, xz).fails("memory limit");
    install_with(&sandbox, b"<html>not an archive</html>".repeat(100))
        .fails("cannot unpack cccl.archive");
}
