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
    #[cfg(feature = "pdf")]
    if let Some(exit) = crisol_pdf::serve_if_asked() {
        return exit;
    }
    program().main()
}

#[cfg(test)]
mod tests;
