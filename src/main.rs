fn main() -> std::process::ExitCode {
    loopwright::run_as_sandbox_process().unwrap_or_else(loopwright::main)
}
