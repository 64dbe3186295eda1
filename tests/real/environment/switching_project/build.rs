fn main() {
    println!("cargo::rerun-if-changed=device.cu");
    cc::Build::new().cuda(true).cudart("static").files(["main.c", "device.cu"]).compile("both");
}
