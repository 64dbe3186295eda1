fn main() -> std::process::ExitCode {
    cudaup::cli::main()
}
