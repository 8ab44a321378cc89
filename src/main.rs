fn main() -> std::process::ExitCode {
    git_checkpoint::run_command_line()
}
