//! How much memory the process may use.

use std::fs;
use std::path::Path;

/// The bytes of physical memory, or the limit of the process's control group if that is lower.
pub fn available_memory() -> usize {
    // SAFETY: `sysconf` only reads system settings.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let physical = usize::try_from(pages).map_or(usize::MAX, |pages| pages * heap::PAGE_SIZE);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let read = |file: &Path| fs::read_to_string(file).ok();
    physical.min(group_limit(&groups, read).unwrap_or(usize::MAX))
}

/// The most address space that the process may reserve (`ulimit -v`).
pub(crate) fn address_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// The lowest memory limit of the groups in a `/proc/self/cgroup` and of their ancestors (see `cgroups(7)`). A container
/// often sees its own group as the root, which is why missing files are passed over.
fn group_limit(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let files = Path::new(group).ancestors().map(|group| Path::new(mount).join(group).join(file));
        files.filter_map(|file| read(&file)?.trim().parse().ok()).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<usize> {
        group_limit(groups, |path| files.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.to_owned()))
    }

    #[test]
    fn an_ancestors_lower_limit_applies() {
        let files = [
            ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("/sys/fs/cgroup/a/memory.max", "1000\n"),
            ("/sys/fs/cgroup/memory.max", "5000\n"),
        ];
        assert_eq!(limit("0::/a/b\n", &files), Some(1000));
        assert_eq!(limit("0::/\n", &files), Some(5000));
        assert_eq!(limit("0::/a/b\n", &files[..1]), None);
    }

    #[test]
    fn version_one_is_read_at_the_containers_root() {
        let files = [("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n")];
        assert_eq!(limit("5:cpu,cpuacct:/docker/f00\n4:memory:/docker/f00\n", &files), Some(4096));
    }
}
