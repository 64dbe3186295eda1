use std::os::unix::fs::symlink;

use super::program;
use crate::with_installed;

#[test]
fn system_passes_over_everything_that_leads_back_to_cudaup() {
    let (mut sandbox, other) = (with_installed(&["12.4.1"]), with_installed(&["12.9.2"]));
    symlink(other.home.join("bin/nvcc"), sandbox.tools.join("nvcc")).unwrap();
    sandbox.add_script("wrapper", r#"exec "$CUDAUP_HOME/bin/nvcc" "$@""#);
    std::fs::create_dir(sandbox.work.join("wrapper")).unwrap();
    symlink(sandbox.tools.join("wrapper"), sandbox.work.join("wrapper/nvcc")).unwrap();
    sandbox.extend_path([
        other.home.join("bin"),
        other.prefix("12.9").join("bin"),
        sandbox.work.join("wrapper"),
    ]);
    sandbox.run("nvcc +system k.cu").fails("there is no other nvcc on PATH");

    // As in Cargo's folder, where a user may also keep a real one.
    let real = sandbox.write("cargo/cudaup-shim", "shim").with_file_name("nvcc");
    sandbox.add_program(&real);
    sandbox.extend_path([sandbox.work.join("cargo")]);
    assert_eq!(program(sandbox.run("nvcc +system k.cu")), real);
}
