//! `cudaup component`

use testkit::Sandbox;

use crate::{runtime_file, text_of, with_installed};

#[test]
fn components_come_and_go_in_the_same_prefix() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile minimal");
    let prefix = sandbox.prefix("12.4");
    let before = testkit::files_below(&prefix);

    sandbox
        .ok("cudaup component add cuda-cusolver-dev-12-4")
        .says("Added cublas, cusolver, cusparse");
    assert!(prefix.join(runtime_file("cusparse", "12.4.1")).exists());
    sandbox.ok("cudaup component list --installed").prints("cusparse-headers");
    sandbox.run("cudaup component remove cusparse").fails("still needed by cusolver");
    sandbox.ok("cudaup component remove cusolver cusparse cublas");
    assert_eq!(testkit::files_below(&prefix), before);
    sandbox.run("cudaup component remove cusparse").fails("does not have cusparse installed");
}

#[cfg(unix)]
#[test]
fn headers_alone_link_but_put_no_stub_where_the_loader_looks() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile build");
    let library = sandbox.prefix("12.4").join("lib64/libcusparse.so");
    assert!(text_of(&library).ends_with("INPUT(stubs/libcusparse.so)\n"));
    sandbox.ok("cudaup component add cusparse");
    assert_eq!(text_of(&library), "library 12.4.1");
    sandbox.ok("cudaup verify");
}

#[test]
fn a_file_in_the_way_is_set_aside() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile minimal");
    let header = sandbox.prefix("12.4").join("include/cublas.h");
    testkit::write(&header, "mine");
    sandbox.ok("cudaup component add cublas").says("cublas.h.saved-1");
    assert_eq!(
        (text_of(&header), text_of(header.with_added_extension("saved-1"))),
        ("cublas 12.4.1".into(), "mine".into())
    );
}

#[test]
fn an_addon_takes_the_newest_version_or_the_one_named() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.publish_cudnn();
    let header = sandbox.prefix("12.4").join("include/cudnn.h");
    sandbox.ok("cudaup component add cudnn");
    assert_eq!(text_of(&header), "cudnn 9.1.0");
    sandbox.ok("cudaup component add cudnn@8.9");
    sandbox.run("cudaup component remove cudnn@9").fails("does not have cudnn@9");
    assert_eq!(text_of(&header), "cudnn 8.9.7");
    sandbox.ok("cudaup verify");
    sandbox.ok("cudaup component remove cudnn@8");
}

#[test]
fn two_projects_pin_one_release_with_different_cudnns() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.publish_cudnn();
    sandbox.server.take_requests();
    for (project, version) in [("old", "8.9"), ("new", "9")] {
        sandbox.write(&format!("{project}/.cuda-version"), format!("12.4\ncudnn = {version}\n"));
        sandbox.run_in(project, "nvcc --version").fails("run `cudaup install`");
        sandbox.run_in(project, "cudaup install").ok();
    }
    let fetched: Vec<_> = sandbox.server.take_requests().into_iter().map(|it| it.path).collect();
    // On Windows, cuDNN 8 brings zlib.
    assert!(fetched.iter().all(|it| it.contains("cudnn") || it.contains("zlib")), "{fetched:?}");
    sandbox.ok("cudaup component add cudnn@9");
    sandbox.run_in("old", "cudaup component add cudnn@9").fails("decides this project's cudnn");
    let header = |project| {
        text_of(format!(
            "{}/include/cudnn.h",
            sandbox.run_in(project, "cudaup prefix").ok().stdout.trim_end()
        ))
    };
    assert_eq!((header("old"), header("new")), ("cudnn 8.9.7".into(), "cudnn 9.1.0".into()));
}
