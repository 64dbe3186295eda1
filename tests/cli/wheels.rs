//! Wheels as a source, and their headers as byte ranges.

use std::io::Cursor;
use std::ops::Range;

use testkit::archive::noise;
use testkit::release::{PLATFORM, from_nvidia};
use testkit::{Files, Reply, Sandbox, files_below, sha256};

use crate::text_of;

const LIBRARY_SIZE: usize = 3_000_000;
const LIBRARY: &str =
    if cfg!(windows) { "bin/cusparse64_12.dll" } else { "lib64/libcusparse.so.12" };
const STUB: &str =
    if cfg!(windows) { "lib/x64/cusparse.lib" } else { "lib64/stubs/libcusparse.so" };

/// A real wheel's name, for which the names of the functions are known.
const WHEEL: &str = if cfg!(windows) {
    "nvidia-cusparse-cu12/nvidia_cusparse_cu12-12.3.1.170-py3-none-win_amd64.whl"
} else {
    "nvidia-cusparse-cu12/nvidia_cusparse_cu12-12.3.1.170-py3-none-manylinux2014_aarch64.whl"
};

/// Puts the wheel on the mirror. Returns its manifest entry, and those of its headers and its licence.
fn upload(sandbox: &Sandbox, path: &str, name: &str, holds: &str) -> (String, String) {
    let bytes = Files::new()
        .file(&format!("nvidia/{name}/include/{name}.h"), "header")
        .file(&format!("nvidia/{name}/include/filler.h"), noise(1, 400_000))
        .file(
            &format!("nvidia/{name}/{}", LIBRARY.replace("cusparse", name).replace("lib64", "lib")),
            noise(2, LIBRARY_SIZE),
        )
        .file("wheel.dist-info/License.txt", "terms")
        .zip();
    testkit::write(&sandbox.mirror.join("wheels").join(path), &bytes);
    let mut zip = zip::ZipArchive::new(Cursor::new(&bytes)).unwrap();
    let mut start =
        |index| usize::try_from(zip.by_index_raw(index).unwrap().header_start()).unwrap();
    let (headers, licence) = (0..start(2), start(3));
    let entry = |holds: &str, offset: &str, range: Range<usize>| {
        format!(
            "{{ holds = [{holds}], source = 'wheels', path = '{path}', {offset}size = {}, checksum = '{}' }},\n",
            range.len(),
            sha256(&bytes[range])
        )
    };
    let part = |range: Range<usize>| {
        entry(&format!("'{name}-headers'"), &format!("offset = {}, ", range.start), range)
    };
    let end = usize::try_from(zip.central_directory_start()).unwrap();
    (entry(holds, "", 0..bytes.len()), part(headers) + &part(licence..end))
}

/// CUDA 12.4.1, whose cuSPARSE is only in a wheel.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut artifacts = from_nvidia("12.4.1");
    artifacts.retain(|it| it.holds != ["cusparse"] && it.holds != ["cusolver"]);
    let (whole, parts) =
        upload(&sandbox, WHEEL, "cusparse", "'cusparse-runtime', 'cusparse-headers'");
    let others = sandbox.upload(&artifacts);
    let manifest = format!("[artifacts]\n{PLATFORM} = [\n{whole}{parts}{}", &others[2..]);
    testkit::write(&sandbox.home.join("catalog/releases/12.4.1.toml"), manifest);
    sandbox.write(".cuda-version", "12.4.1\nprofile = build\n");
    sandbox
}

#[track_caller]
fn assert_has_headers_alone(sandbox: &Sandbox) {
    let prefix = sandbox.prefix("");
    assert_eq!(text_of(prefix.join("include/cusparse.h")), "header");
    assert_eq!(text_of(prefix.join("licenses/cusparse/License.txt")), "terms");
    assert!(
        String::from_utf8_lossy(&std::fs::read(prefix.join(STUB)).unwrap())
            .contains("cusparseCreate")
    );
    assert!(!prefix.join(LIBRARY).exists());
    sandbox.ok("cudaup verify");
}

#[test]
fn headers_come_without_their_library_which_can_follow() {
    let sandbox = sandbox();
    sandbox.ok("cudaup install --profile minimal 12.4.1");
    sandbox.server.take_bytes_sent();
    sandbox.ok("cudaup component add cusparse-headers");
    assert!(sandbox.server.take_bytes_sent() < 500_000);
    sandbox.ok("cudaup install");
    assert_has_headers_alone(&sandbox);

    sandbox.ok("cudaup component add cusparse");
    assert_eq!(sandbox.prefix("").join(LIBRARY).metadata().unwrap().len(), LIBRARY_SIZE as u64);
    assert_eq!(text_of(sandbox.prefix("").join("include/cusparse.h")), "header");
    sandbox.ok("cudaup verify");
}

#[test]
fn a_part_arrives_from_servers_that_ignore_shorten_or_cut_its_range() {
    for reply in
        [Reply::IgnoreRange, Reply::NoLength, Reply::ShortRange(100_000), Reply::CutAfter(300_000)]
    {
        let sandbox = sandbox();
        sandbox.server.script(move |request| {
            if request.path.starts_with("wheels") { reply.clone() } else { Reply::Normal }
        });
        sandbox.ok("cudaup install");
        assert_has_headers_alone(&sandbox);
    }
}

#[test]
fn a_changed_part_is_refused() {
    let sandbox = sandbox();
    let wheel = sandbox.mirror.join("wheels").join(WHEEL);
    let mut bytes = std::fs::read(&wheel).unwrap();
    bytes[200_000] ^= 1;
    testkit::write(&wheel, bytes);
    sandbox.run("cudaup install").fails("checksum");
    assert!(sandbox.installed().is_empty());
}

#[test]
fn a_locked_part_is_served_by_a_mirror_of_parts_or_by_the_wheel_at_hand() {
    let online = sandbox();
    online.ok("cudaup lock");
    online.ok("cudaup mirror copy");
    let copy = online.work.join("copy");
    let size = |name: &String| copy.join("wheels").join(name).metadata().unwrap().len();
    assert!(files_below(&copy.join("wheels")).iter().map(size).sum::<u64>() < 500_000);

    let server = testkit::Server::serve(&copy);
    for mirror in [Some(copy.clone().into_os_string()), Some(server.url().into()), None] {
        let mut inside = sandbox();
        inside.write("cuda.lock", text_of(online.work.join("cuda.lock")));
        std::fs::rename(inside.mirror.join("wheels").join(WHEEL), inside.work.join("at-hand.whl"))
            .unwrap();
        let from = if mirror.is_some() { "" } else { "--from at-hand.whl" };
        if let Some(mirror) = mirror {
            inside.set("CUDAUP_MIRROR", mirror);
        }
        inside.ok(&format!("cudaup install --locked {from}"));
        assert_has_headers_alone(&inside);
    }
}

#[test]
fn a_package_index_serves_as_the_mirror_of_wheels() {
    let mut sandbox = sandbox();
    let (project, file) = WHEEL.split_once('/').unwrap();
    std::fs::rename(sandbox.mirror.join("wheels"), sandbox.mirror.join("files")).unwrap();
    let page = format!("<a href=\"../../files/{WHEEL}#sha256=0\">{file}</a>");
    testkit::write(&sandbox.mirror.join("simple").join(project).join("index.html"), page);
    sandbox.set("CUDAUP_WHEELS_MIRROR", format!("{}/simple", sandbox.server.url()));
    sandbox.ok("cudaup install");
    assert_has_headers_alone(&sandbox);
}

#[test]
fn an_addon_has_headers_of_its_own() {
    let sandbox = sandbox();
    let (whole, parts) =
        upload(&sandbox, "cudnn/cudnn-9.1.0.70-py3-none-any.whl", "cudnn", "'cudnn'");
    let build = |artifacts: &str| {
        format!(
            "[[build]]\nversion = '9.1.0.70'\ncuda = {{ since = '12' }}\nplatform = '{PLATFORM}'\nartifacts = [{artifacts}]\n"
        )
    };
    testkit::write(&sandbox.home.join("catalog/addons/cudnn.toml"), build(&whole) + &build(&parts));
    sandbox.ok("cudaup install -c cudnn-headers");
    let (prefix, library) = (sandbox.prefix(""), LIBRARY.replace("cusparse", "cudnn"));
    assert!(prefix.join("include/cudnn.h").exists() && !prefix.join(&library).exists());
    sandbox.ok("cudaup component add cudnn");
    assert!(prefix.join("include/cudnn.h").exists() && prefix.join(&library).exists());
}
