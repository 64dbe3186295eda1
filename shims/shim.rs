//! Linked as `nvcc` and the other tools in `<home>/bin`, and copied to each prefix's `bin/nvcc`.

fn main() -> std::process::ExitCode {
    cudaup::cli::shim_main()
}
