mod engines;

use crisol_cli::Program;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn program() -> Program {
    let more = vec![
        #[cfg(feature = "cluster")]
        crisol_bench::command(),
    ];
    Program::new(engines::registry, more)
}

fn main() -> std::process::ExitCode {
    program().main()
}

#[cfg(test)]
mod tests;
