//! Knows the kernels that can deadlock when BPF copies user memory in an interrupt.
//!
//! With `CONFIG_HARDENED_USERCOPY` they check the destination under `vmap_area_lock`, which the
//! interrupted code may hold.

/// Major, minor and patch, as upstream numbers them.
type Version = (u32, u32, u32);

/// Why no stack may be copied in an interrupt, if that is so on this kernel.
pub fn hazard() -> Option<String> {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let version = upstream_version(&read("/proc/version"), &read("/proc/version_signature"))?;
    let (major, minor, patch) = version;
    can_deadlock(version).then(|| {
        format!(
            "Linux {major}.{minor}.{patch} can freeze when a stack is copied in an interrupt, so none is taken on a \
             CPU or at a wake; upgrade to 6.1.36, 6.3.10 or a later fix"
        )
    })
}

fn can_deadlock(version: Version) -> bool {
    ((5, 19, 0)..(6, 1, 36)).contains(&version) || ((6, 2, 0)..(6, 3, 10)).contains(&version)
}

/// Debian and Ubuntu keep the patch number of the release at 0, and give the true one elsewhere.
fn upstream_version(proc_version: &str, ubuntu_signature: &str) -> Option<Version> {
    // Before the build number, `Debian` is followed by the compiler's version.
    let build = proc_version.rsplit_once('#').map(|(_, build)| build);
    let debian = build.and_then(|build| build.split_whitespace().skip_while(|word| *word != "Debian").nth(1));
    let ubuntu = ubuntu_signature.split_whitespace().nth(2);
    let release = proc_version.split_whitespace().nth(2);
    [ubuntu, debian, release].into_iter().flatten().find_map(parse)
}

fn parse(text: &str) -> Option<Version> {
    let digits = text.split(|letter: char| letter != '.' && !letter.is_ascii_digit()).next()?;
    let mut numbers = digits.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_upstream_version_decides_and_not_the_distributions() {
        let debian = "(gcc-12 (Debian 12.2.0-14) 12.2.0) #1 SMP PREEMPT_DYNAMIC Debian";
        for (release, build, signature, is_affected) in [
            ("6.1.0-9-amd64", &*format!("{debian} 6.1.27-1 (2023-05-08)"), "", true),
            ("6.1.0-10-amd64", &format!("{debian} 6.1.37-1 (2023-07-03)"), "", false),
            ("6.1.0-0.deb11.7-amd64", &format!("{debian} 6.1.20-2~bpo11+1 (2023-04-23)"), "", true),
            ("6.1.20", "(gcc (Debian 12.2.0-14) 12.2.0) #3 SMP Tue Jan  2", "", true),
            ("6.1.0-1020-oem", "#20-Ubuntu SMP", "Ubuntu 6.1.0-1020.20-oem 6.1.42\n", false),
            ("6.2.0-39-generic", "#40-Ubuntu SMP", "Ubuntu 6.2.0-39.40-generic 6.2.16\n", true),
            ("5.18.19", "#1 SMP", "", false),
            ("5.19.0-rc1", "#1 SMP", "", true),
            ("6.1.35-59.amzn2023.x86_64", "#1 SMP", "", true),
            ("6.1.36", "#1 SMP", "", false),
            ("6.3.9-arch1-1", "#1 SMP", "", true),
            ("6.3.10-200.fc38.x86_64", "#1 SMP", "", false),
            ("6.4-rc7", "#1 SMP", "", false),
        ] {
            let version = upstream_version(&format!("Linux version {release} (a@b) {build}"), signature);
            assert_eq!(version.map(can_deadlock), Some(is_affected), "{release}");
        }
    }
}
