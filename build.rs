use std::process::Command;

/// The first version whose loader knows packed relocations. An earlier one would crash on them.
const GLIBC_MIN: [u32; 2] = [2, 36];

fn main() {
    // The program is loaded at a random address, so each start relocates DataFusion's tables.
    // Packed, their relocations are a fiftieth of the size.
    let [target, host] = ["TARGET", "HOST"].map(|name| std::env::var(name).unwrap_or_default());
    if target == host && target.ends_with("-linux-gnu") && glibc() >= Some(GLIBC_MIN) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    println!("cargo::rerun-if-changed=build.rs");
}

/// This machine's version.
fn glibc() -> Option<[u32; 2]> {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut parts = str::from_utf8(&printed).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some([parts.next()?.parse().ok()?, parts.next()?.parse().ok()?])
}
