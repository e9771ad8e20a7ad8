fn main() -> std::process::ExitCode {
    crisol_nodes::main()
}
