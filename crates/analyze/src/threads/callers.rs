//! A stack as a reader would name it: kernel time goes to the system call and the function that made it.

use super::rules::Meaning;
use super::stacks::Stacks;
use std::borrow::Cow;

/// How the kernel's entry points for system calls start, on x86-64 and on arm64.
const SYSTEM_CALLS: [&str; 6] = ["__x64_sys_", "__arm64_sys_", "__se_sys_", "__do_sys_", "__sys_", "ksys_"];

impl<'a> Stacks<'a> {
    /// The program's own named functions, outermost first, and then any entry to the kernel.
    pub fn call_path(&self, stack: u64) -> Vec<Cow<'a, str>> {
        let mut path = Vec::from_iter(self.kernel_entry(stack).map(Cow::from));
        let (in_kernel, mut previous) = (!path.is_empty(), None);
        for (frame, _) in self.numbered_frames(stack).filter(|(_, traits)| !traits.in_kernel) {
            let module = self.module(frame).file_name();
            // The system call stands for the C library's wrapper of it, and every thread starts in that library.
            if module.starts_with("libc.") && (in_kernel || previous.is_some_and(|it| it != module)) {
                continue;
            }
            match self.function(frame) {
                Some(function) => path.push(function.into()),
                // A library that has no names is worth one step.
                None if module.contains(".so") && previous != Some(module) => {
                    path.push(format!("[{module}]").into())
                }
                None => {}
            }
            previous = Some(module);
        }
        path.reverse();
        path
    }

    /// Such as `sendto syscall in vio_write`. None if the sample was not in the kernel.
    pub fn kernel_entry(&self, stack: u64) -> Option<String> {
        let (kernel, user): (Vec<_>, Vec<_>) = self.numbered_frames(stack).partition(|(_, it)| it.in_kernel);
        kernel.first()?;
        let system_call = kernel.iter().rev().find_map(|(frame, _)| {
            let function = self.function(*frame)?;
            SYSTEM_CALLS.iter().find_map(|prefix| function.strip_prefix(prefix))
        });
        let named = || user.iter().filter_map(|(frame, traits)| Some((self.function(*frame)?, traits)));
        // Where the kernel's entry point has no name of its own, the C library's wrapper has.
        let wrapper = user.first().filter(|(_, traits)| traits.means(Meaning::Primitive));
        let in_system_call = kernel.iter().any(|(frame, _)| {
            self.function(*frame)
                .is_some_and(|name| name.starts_with("do_syscall") || name == "invoke_syscall")
        });
        let wrapper = wrapper.filter(|_| in_system_call).and_then(|(frame, _)| self.function(*frame));
        let what = match system_call.or(wrapper) {
            Some(call) => format!("{call} syscall"),
            None if kernel.iter().any(|(_, traits)| traits.means(Meaning::KernelFault)) => {
                "page faults".into()
            }
            None => "kernel".into(),
        };
        let caller = named().find(|(_, traits)| !traits.means(Meaning::Primitive)).or(named().next());
        Some(caller.map_or(what.clone(), |(caller, _)| format!("{what} in {caller}")))
    }
}
