fn main() {
    // Relocating DataFusion's tables at each start would add a third to a search's time. Libraries,
    // heap and stack keep their random addresses.
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
